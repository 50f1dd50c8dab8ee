// Where the samples fell: the flame graph, each CPU's shares, and the table.

import * as address from "../address";
import { type Part, bars } from "../charts/bars";
import type { Run } from "../data/run";
import { type Row, type Table, groupBy, sizeOf, sum, textOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import { type Child, el } from "../ui/dom";
import { revealTop } from "../ui/focus";
import { card, choice, chosen, menu, warningList } from "../ui/parts";
import { csvButton, cutNotice, subset, tableCard } from "../ui/table";
import { flameCard } from "./flame";
import type { View } from "./view";

const OFF_CPU = "off-cpu";
// A CPU's bar shows its largest symbols; the rest would be thinner than a pixel.
const PARTS_PER_CPU = 40;

function rowsOf(table: Table | undefined, event: string): Row[] {
	return table?.rows.filter((row) => textOf(row.event) === event) ?? [];
}

function symbolParts(rows: Row[]): Part[] {
	const parts = rows.map(
		(row): Part => ({
			name:
				row.symbol === null
					? `unnamed in ${format.text(row.binary)}`
					: format.text(row.symbol),
			size: sizeOf(row.share),
			facts: [
				["in", format.text(row.binary)],
				["samples", format.count(row.samples)],
				["of all CPUs' samples", format.share(row.share)],
			],
		}),
	);
	const rest = sum(parts.splice(PARTS_PER_CPU), (part) => part.size);
	return [...parts, { name: "others", size: rest, colour: themed("other"), facts: [] }];
}

function cpuSharesCard(run: Run, event: string): Child {
	const table = run.table("profile_cpus");
	const byCpu = groupBy(
		rowsOf(table, event).filter((row) => row.cpu !== null),
		(row) => sizeOf(row.cpu),
	);
	const list = [...byCpu]
		.sort(([a], [b]) => a - b)
		.map(([cpu, rows]) => ({ label: `CPU ${cpu}`, parts: symbolParts(rows) }));
	return (
		table &&
		list.length > 0 &&
		card(
			{
				title: "Each CPU's samples",
				hint: "By the symbol that was running.",
				tools: csvButton(table),
			},
			bars("cpu-symbols", list, {
				named: true,
				ruler: (part) => (part ? `${format.share(part)} of all` : "0"),
			}),
			el("footer", "", cutNotice(table)),
		)
	);
}

function symbolsCard(table: Table, event: string, hasStacks: boolean): Child {
	const rows = rowsOf(table, event);
	const showCallers = (row: Row) => (): void => {
		address.go({
			symbol: textOf(row.symbol).replace(/;/g, ":"),
			shape: "callers",
			frame: null,
		});
		revealTop();
	};
	return tableCard(rows.length < table.rows.length ? subset(table, rows) : table, {
		id: "profile",
		title: `Symbols, by ${event === OFF_CPU ? "time off the CPU" : format.text(event)}`,
		hint: hasStacks && "Click one for its callers and callees.",
		show: ["symbol", "share", "total_share", "samples", "time_ns", "binary"],
		isOpen: (row) => row.symbol !== null && row.symbol === address.get("symbol"),
		open: (row) => (hasStacks && row.symbol !== null ? showCallers(row) : undefined),
	});
}

/** What ends the names of a mode's tables. */
function suffixOf(mode: string): string {
	return mode === OFF_CPU ? "_off_cpu" : "";
}

/** Stacks that were taken only at switches tell nothing of time on the CPU. */
function modesOf(run: Run): [mode: string, label: string][] {
	const offCpu: [string, string] = [OFF_CPU, "Time off the CPU"];
	const modes: [string, string][] = run
		.rows("profile")
		.every((row) => row.event === "sched_switch")
		? [offCpu, ["samples", "Switches"]]
		: [["samples", "Samples"], offCpu];
	return modes.filter(([mode]) => run.table(`profile${suffixOf(mode)}`));
}

export const profile: View = {
	id: "profile",
	title: "Profile",
	hasData: ({ run }) => modesOf(run).length > 0,
	draw: ({ run }) => {
		const modes = modesOf(run);
		const mode = chosen(
			"mode",
			modes.map(([each]) => each),
		);
		const suffix = suffixOf(mode);
		const [table, stacks] = [run.table(`profile${suffix}`), run.table(`stacks${suffix}`)];
		const events = [...new Set(table?.rows.map((row) => textOf(row.event)))];
		const event = chosen("event", events);
		const bar = [
			choice("mode", modes, { frame: null, symbol: null }),
			events.length > 1 &&
				menu(
					"event",
					"Event",
					events.map((name) => [name, format.text(name)]),
				),
		];
		return [
			bar.some(Boolean) && el("div", "view-bar", bar),
			stacks &&
				rowsOf(stacks, event).length > 0 &&
				flameCard(stacks, rowsOf(stacks, event), mode === OFF_CPU),
			warningList(run.rows(`warnings${suffix}`).map((row) => textOf(row.text))),
			!suffix && cpuSharesCard(run, event),
			table && symbolsCard(table, event, Boolean(stacks)),
			!suffix && tableCard(run.table("totals")),
			tableCard(run.table(`binaries${suffix}`), { pageSize: 8 }),
		];
	},
};
