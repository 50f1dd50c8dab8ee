// Heat maps of all tasks, or of one.

import * as address from "../address";
import { heatKey, heatMap } from "../charts/heat";
import { unpackCells } from "../data/packed";
import type { DurationKind, Series } from "../data/page";
import type { Run, Task } from "../data/run";
import * as format from "../format";
import { type Child, el } from "../ui/dom";
import { card, empty, menu } from "../ui/parts";
import { noRoomFor, placesCard } from "./task";
import type { View } from "./view";

const KINDS: [kind: DurationKind, title: string, noun: string, hint: string][] = [
	["wait", "Waits for a CPU", "waits", "From a wakeup or a preemption until the task ran."],
	["run", "Run slices", "slices", "From a switch in to the next switch out."],
	["sleep", "Sleeps", "sleeps", "Asleep or blocked, until the wakeup."],
	["guest", "Time in the guest", "guest runs", "From a KVM entry to the next exit."],
	["host", "Time in the host", "exits", "From a KVM exit to the next entry, halts included."],
];

function picker(run: Run, { heat }: Series, chosen: Task | undefined): HTMLElement {
	const tasks = run.tasks.filter((task) => heat.tasks[task.number] || task === chosen);
	const options = tasks.map((task): [string, string] => [task.key, format.task(task.row)]);
	return el(
		"div",
		"view-bar",
		menu("task", "Task", [["", "All tasks"], ...options]),
		el(
			"span",
			"hint",
			`Each cell counts what ended within ${format.duration(heat.step)}. `,
			tasks.length < run.tasks.length &&
				`The ${format.count(tasks.length)} foremost tasks have maps of their own.`,
		),
	);
}

function draw(run: Run, series: Series): Child {
	const task = run.task(address.get("task"));
	const layers = task ? series.heat.tasks[task.number] : series.heat.all;
	const open = (from: number, to: number): void =>
		address.follow(address.linkTo("timeline", { task: task?.key, from, to }));
	const cards = KINDS.flatMap(([kind, title, noun, hint]) => {
		const cells = unpackCells(layers?.[kind], series.heat.edges.length);
		if (!cells.length) return [];
		return card(
			{ title, hint, tools: heatKey(cells) },
			heatMap(series, cells, noun, series.timeline ? open : undefined),
		);
	});
	return [
		picker(run, series, task),
		cards.length
			? cards
			: card(
					{ title: "Heat maps" },
					task && !layers
						? noRoomFor(task)
						: empty("Nothing of this task both starts and ends in the trace."),
				),
		task && placesCard(run, task),
	];
}

export const heat: View = {
	id: "heat",
	title: "Heat maps",
	hasData: ({ run }) => Object.values(run.series?.heat.all ?? {}).some(Boolean),
	draw: ({ run }) => run.series && draw(run, run.series),
};
