// Where the samples fell: the flame graph, each CPU's shares, and the table.

import * as address from "../address";
import { type Part, bars } from "../charts/bars";
import { type Frame, type Stack, ancestry, flameGraph, frameTree } from "../charts/flame";
import type { Run } from "../data/run";
import { type Row, type Table, groupBy, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import { type Child, el, fill } from "../ui/dom";
import { button, card, chosen, matcherOf, menu, searchBox } from "../ui/parts";
import { csvButton, cutNotice, subset, tableCard } from "../ui/table";
import type { View } from "./view";

// A CPU's bar shows its largest symbols; the rest would be thinner than a pixel.
const PARTS_PER_CPU = 40;

function rowsOf(table: Table | undefined, event: string): Row[] {
	return table?.rows.filter((row) => textOf(row.event) === event) ?? [];
}

function focusIn(root: Frame): Frame {
	const path = address.get("frame")?.split(";") ?? [];
	return path.reduce<Frame | undefined>((frame, name) => frame?.children.get(name), root) ?? root;
}

function flameCard(run: Run, event: string): Child {
	const table = run.table("stacks");
	const stacks: Stack[] = rowsOf(table, event).map((row) => ({
		frames: textOf(row.stack).split(";"),
		weight: sizeOf(row.weight),
		samples: sizeOf(row.samples),
	}));
	const root = frameTree(stacks);
	if (!table || !root.weight) return null;
	const focus = focusIn(root);
	const zoom = (frame: Frame): void =>
		address.go({
			frame: ancestry(frame)
				.slice(1)
				.map(({ name }) => name)
				.join(";"),
		});
	const graph = el("div", "");
	const found = el("output", "found");
	const draw = (): void => {
		const matches = matcherOf("find");
		const weight = stacks.reduce(
			(sum, stack) => sum + (matches && stack.frames.some(matches) ? stack.weight : 0),
			0,
		);
		fill(found, matches && `in ${format.share(weight / root.weight)} of the graph`);
		fill(graph, flameGraph(focus, matches, zoom));
	};
	draw();
	const tools = [
		found,
		searchBox("find", "Find a symbol", draw),
		focus !== root && button("Zoom out", "Show every stack", () => zoom(root)),
		csvButton(table),
	];
	const hint =
		"Callers are above their callees, and a frame is as wide as its share. Click one to zoom.";
	return card({ title: "Flame graph", hint, tools }, graph, el("footer", "", cutNotice(table)));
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
	const rest = parts.splice(PARTS_PER_CPU).reduce((sum, part) => sum + part.size, 0);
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
			bars(list, {
				named: true,
				ruler: (part) => (part ? `${format.share(part)} of all` : "0"),
			}),
			el("footer", "", cutNotice(table)),
		)
	);
}

export const profile: View = {
	id: "profile",
	title: "Profile",
	hasData: ({ run }) => Boolean(run.table("profile")),
	draw: ({ run }) => {
		const table = run.table("profile");
		const events = [...new Set(run.rows("profile").map((row) => textOf(row.event)))];
		const event = chosen("event", events);
		return [
			events.length > 1 &&
				el(
					"div",
					"view-bar",
					menu(
						"event",
						"Event",
						events.map((name) => [name, format.text(name)]),
					),
				),
			flameCard(run, event),
			cpuSharesCard(run, event),
			table &&
				tableCard(events.length > 1 ? subset(table, rowsOf(table, event)) : table, {
					title: `Symbols, by ${format.text(event)}`,
					show: ["symbol", "binary", "share", "total_share", "samples", "time_ns"],
				}),
			tableCard(run.table("binaries"), { pageSize: 8 }),
		];
	},
};
