// The core map: tasks against CPUs.

import * as address from "../address";
import { type GridCell, type GridRow, grid } from "../charts/grid";
import { rampKey } from "../charts/heat";
import type { Run } from "../data/run";
import { type Row, groupBy, identityOf, largest, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { linkToTask } from "../selection";
import { taskColour } from "../timeline/looks";
import { type Child, el, fill } from "../ui/dom";
import { button, card, choice, chosen, empty } from "../ui/parts";
import { finderOf, searchBox, taskNames } from "../ui/search";
import { csvButton, cutNotice } from "../ui/table";
import type { View } from "./view";

// A canvas cannot be of any height, so the map turns pages.
const PAGE = 30;

class CoreMap {
	readonly cpus: Row[];
	readonly bySwitches = chosen("by", ["time", "switches"]) === "switches";
	readonly most: number;
	private readonly columnOf: Map<unknown, number>;

	constructor(private readonly run: Run) {
		this.cpus = run.rows("cpus");
		this.columnOf = new Map(this.cpus.map((row, i) => [row.cpu, i]));
		this.most = largest(run.rows("task_cpus"), (row) => this.sizeOf(row));
	}

	private sizeOf(row: Row): number {
		return sizeOf(this.bySwitches ? row.switch_ins : row.run_share);
	}

	private cell(title: string, row: Row, shaded: boolean): GridCell {
		const link = linkToTask(this.run, this.run.taskOf(row));
		return {
			level: shaded ? this.sizeOf(row) / (this.most || 1) : null,
			text: this.bySwitches ? format.count(row.switch_ins) : format.share(row.run_share),
			target: () => ({
				tip: {
					title,
					facts: [
						["ran", format.duration(row.run_ns)],
						["of one CPU", format.share(row.run_share)],
						["switches", format.count(row.switch_ins)],
					],
					action: link && "see the task",
				},
				open: link ? () => address.follow(link) : undefined,
			}),
		};
	}

	taskRow(places: Row[]): GridRow {
		const task = this.run.taskOf(places[0]);
		const label = format.task(places[0]);
		const cells: GridCell[] = [];
		for (const place of places) {
			const column = this.columnOf.get(place.cpu);
			if (column !== undefined)
				cells[column] = this.cell(`${label} on CPU ${textOf(place.cpu)}`, place, true);
		}
		return {
			label,
			colour: taskColour(task),
			cells,
			total: task && this.cell(label, task.row, false),
		};
	}

	totalsRow(): GridRow {
		const rows = this.cpus.map(({ cpu, busy_ns, busy_share, switches }) => ({
			cpu,
			run_ns: busy_ns,
			run_share: busy_share,
			switch_ins: switches,
		}));
		const full = this.bySwitches ? largest(rows, (row) => this.sizeOf(row)) : 1;
		const cells = rows.map((row) => ({
			...this.cell(`All tasks on CPU ${textOf(row.cpu)}`, row, false),
			filled: this.sizeOf(row) / (full || 1),
		}));
		return { label: this.bySwitches ? "all switches" : "all tasks", cells };
	}
}

export function coreMapCard(run: Run, title: string, id: string, pageSize = PAGE): Child {
	const table = run.table("task_cpus");
	if (!table || !run.table("cpus")) return null;
	const map = new CoreMap(run);
	const all = [...groupBy(table.rows, identityOf).values()];
	const weight = (places: Row[]): number => sizeOf(run.taskOf(places[0])?.row.switch_ins);
	if (map.bySwitches) all.sort((a, b) => weight(b) - weight(a));
	const headings = map.cpus.map((row) => (map.cpus.length > 12 ? "" : "CPU ") + textOf(row.cpu));
	const body = el("div", "");
	const turnTo = (first: number): void => {
		address.note({ [`${id}.first`]: first || null });
		draw(first);
	};
	const draw = (first: number): void => {
		const found = all.filter(finderOf(`${id}.find`, all, ([row]) => taskNames(row)) ?? Boolean);
		const rows = found.slice(first, first + pageSize).map((places) => map.taskRow(places));
		fill(
			body,
			rows.length
				? grid(title, headings, "all CPUs", [map.totalsRow(), ...rows])
				: empty("No task matches."),
			el(
				"footer",
				"",
				rampKey(
					"0",
					map.bySwitches
						? format.counted(map.most, "switch", "switches")
						: `${format.share(map.most)} of the CPU`,
				),
				found.length > pageSize &&
					el(
						"span",
						"",
						`Tasks ${first + 1} to ${first + rows.length} of ${format.count(found.length)}`,
					),
				first > 0 &&
					button("Previous", "Busier tasks", () => turnTo(Math.max(first - pageSize, 0))),
				first + pageSize < found.length &&
					button("Next", "Less busy tasks", () => turnTo(first + pageSize)),
				cutNotice(table),
			),
		);
	};
	draw(Math.max(address.getNumber(`${id}.first`) ?? 0, 0));
	const tools = [
		searchBox(`${id}.find`, "Find a task", () => turnTo(0)),
		choice("by", [
			["time", "Run time"],
			["switches", "Switches"],
		]),
		csvButton(table),
	];
	const hint = map.bySwitches
		? "How often each task was switched in on each CPU."
		: "Each task's share of each CPU's time.";
	return card({ title, hint, tools }, body);
}

export const cores: View = {
	id: "cores",
	title: "Core map",
	hasData: ({ run }) => Boolean(run.table("task_cpus") && run.table("cpus")),
	draw: ({ run }) => coreMapCard(run, "Core map", "cores"),
};
