// Frequencies, idle states, and each task's cycles.

import { type Bar, type Part, bars } from "../charts/bars";
import { rampColour } from "../charts/colours";
import type { Run } from "../data/run";
import { type Row, groupBy, identityOf, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { linkToTask } from "../selection";
import { themed } from "../theme";
import type { Child } from "../ui/dom";
import { card, columns } from "../ui/parts";
import { csvButton, tableCard } from "../ui/table";
import { taskRows } from "./links";
import type { View } from "./view";

/** Each CPU's time at each value of `column`, which is shaded by its order. */
function residencyCard(run: Run, name: string, column: string, label: (row: Row) => string): Child {
	const table = run.table(name);
	if (!table) return null;
	const rows = [...table.rows].sort((a, b) => sizeOf(a[column]) - sizeOf(b[column]));
	const levels = new Map(
		[...new Set(rows.flatMap((row) => row[column] ?? []))].map((value, i) => [value, i]),
	);
	const part = (row: Row): Part => ({
		name: label(row),
		size: sizeOf(row.share),
		colour:
			row[column] === null
				? themed("unknown")
				: rampColour(
						0.1 +
							(0.7 * (levels.get(sizeOf(row[column])) ?? 0)) /
								Math.max(levels.size - 1, 1),
					),
		facts: [
			["time", format.duration(row.duration_ns)],
			["share", format.share(row.share)],
		],
	});
	const list = [...groupBy(rows, (row) => sizeOf(row.cpu))]
		.sort(([a], [b]) => a - b)
		.map(([cpu, own]) => ({ label: `CPU ${cpu}`, parts: own.map(part) }));
	return card(
		{ title: table.title, tools: csvButton(table) },
		bars(name, list, { full: 1, ruler: (part) => `${part * 100}%`, legend: rows.map(part) }),
	);
}

function cycleBars(run: Run): Bar[] {
	const clocked = run.rows("load").filter((row) => row.mcycles !== null);
	return [...groupBy(clocked, identityOf).values()].map((rows) => ({
		label: format.task(rows[0]),
		href: linkToTask(run, run.taskOf(rows[0])),
		parts: rows.map((row) => ({
			name: `CPU ${textOf(row.cpu)}`,
			size: sizeOf(row.mcycles),
			facts: [
				["megacycles", format.real(row.mcycles)],
				["active", format.duration(row.active_ns)],
				["at MHz", format.real(row.active_mhz)],
			],
		})),
	}));
}

export const load: View = {
	id: "load",
	title: "Frequency and load",
	hasData: ({ run }) => ["load", "frequencies", "idle_states"].some((name) => run.table(name)),
	draw: ({ run }) => {
		const cycles = cycleBars(run);
		return [
			columns(
				"even",
				residencyCard(run, "frequencies", "khz", (row) =>
					row.mhz === null ? "unknown" : `${format.real(row.mhz)} MHz`,
				),
				residencyCard(
					run,
					"idle_states",
					"state",
					(row) => `state ${format.text(row.state)}`,
				),
			),
			cycles.length > 0 &&
				card(
					{
						title: "Each task's cycles",
						hint: "Time on a CPU, multiplied by that CPU's frequency.",
					},
					bars("cycles", cycles, {
						named: true,
						first: 10,
						ruler: (size) => `${format.real(size)} megacycles`,
					}),
				),
			tableCard(run.table("load"), { ...taskRows(run), colour: undefined }),
		];
	},
};
