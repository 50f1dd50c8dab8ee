// Every task's use of the CPUs, and one task in depth.

import * as address from "../address";
import { type Point, scatter } from "../charts/scatter";
import type { Run, Task } from "../data/run";
import { sizeOf } from "../data/table";
import * as format from "../format";
import { linkTo, selected } from "../selection";
import { taskColour } from "../timeline/looks";
import type { Child } from "../ui/dom";
import { revealTop } from "../ui/focus";
import { card } from "../ui/parts";
import { tableCard } from "../ui/table";
import { taskDetail } from "./task";
import type { View } from "./view";

function choose(run: Run, task: Task | undefined): void {
	address.follow(linkTo("tasks", { run, task }));
	revealTop();
}

function pointOf(run: Run, task: Task, chosen: boolean): Point {
	const { row } = task;
	return {
		x: sizeOf(row.switch_ins),
		y: sizeOf(row.run_share),
		name: format.text(row.name ?? row.tid),
		colour: taskColour(task),
		chosen,
		target: () => ({
			tip: {
				title: format.task(row),
				colour: taskColour(task),
				facts: [
					["of one CPU", format.share(row.run_share)],
					["ran", format.duration(row.run_ns)],
					["switches", format.count(row.switch_ins)],
					["waited", format.duration(row.wait_ns)],
				],
				action: "see its details",
			},
			open: () => choose(run, task),
		}),
	};
}

function usageCard(run: Run, chosen: Task | undefined): Child {
	const points = run.tasks
		.map((task) => pointOf(run, task, task === chosen))
		.filter(({ x, y }) => x > 0 && y > 0);
	const percent = (value: number): string => `${Number((value * 100).toPrecision(1))}%`;
	return (
		points.length > 0 &&
		card(
			{
				title: "CPU use against context switches",
				hint: "Top left computes without a pause; bottom right wakes often to do little.",
			},
			scatter(
				points,
				{ title: "context switches", text: format.count },
				{ title: "share of one CPU (log scale)", text: percent },
			),
		)
	);
}

export const tasks: View = {
	id: "tasks",
	title: "Tasks",
	hasData: ({ run }) => Boolean(run.table("tasks")),
	draw: ({ run }) => {
		const chosen = selected(run).task;
		return [
			chosen ? taskDetail(run, chosen) : usageCard(run, chosen),
			tableCard(run.table("tasks"), {
				hint: "Click a task for its waits, its antagonists and its CPUs.",
				colour: (row) => taskColour(run.taskOf(row)),
				isOpen: (row) => row === chosen?.row,
				open: (row) => () => choose(run, run.taskOf(row)),
			}),
			chosen && usageCard(run, chosen),
		];
	},
};
