// Heat maps of all tasks, or of one.

import * as address from "../address";
import { heatKey, heatMap, rowWords } from "../charts/heat";
import { type HeatCell, unpackDurations } from "../data/packed";
import type { DurationKind, HeatData, HeatLayers, Series } from "../data/page";
import type { Run, Task } from "../data/run";
import { textOf } from "../data/table";
import * as format from "../format";
import { type Selection, linkTo, selected } from "../selection";
import { type Child, el } from "../ui/dom";
import { card, chosen, empty, menu } from "../ui/parts";
import { noRoomFor, placesCard } from "./task";
import type { View } from "./view";

type Kind = [kind: DurationKind, title: string, noun: string, hint: string];

const KINDS: Kind[] = [
	["wait", "Waits for a CPU", "wait", "From a wakeup or a preemption until the task ran."],
	["run", "Run slices", "slice", "From a switch in to the next switch out."],
	["sleep", "Sleeps", "sleep", "Asleep or blocked, until the wakeup."],
	["guest", "Time in the guest", "guest run", "From a KVM entry to the next exit."],
];
const HOST_TIME: Kind = [
	"host",
	"Time in the host",
	"exit",
	"What the host took to handle each KVM exit, without halts and waits for a CPU.",
];
const WHOLE_EXITS: Kind = [
	"host",
	"Time outside the guest",
	"exit",
	"From a KVM exit to the next entry. Without switches, the trace cannot tell host time from halts.",
];

function picker(run: Run, { heat }: Series, task: Task | undefined): HTMLElement {
	const tasks = run.tasks.filter((each) => heat.tasks[each.number] || each === task);
	const options = tasks.map(({ key, row }): [string, string] => [key, format.task(row)]);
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

/** A cell's longest interval, or else its column. */
function selectionOf(
	{ run, task }: Selection,
	heat: HeatData,
	cell: HeatCell,
	noun: string,
): Selection {
	const { longest, column } = cell;
	if (longest) {
		const range: [number, number] = [longest.start, longest.end];
		return { run, task: run.tasks[longest.task], interval: { range, cpu: null, label: noun } };
	}
	const label = `end of ${format.counted(cell.value, noun)} of ${rowWords(heat, cell.row)}`;
	return {
		run,
		task,
		interval: { range: [column * heat.step, (column + 1) * heat.step], cpu: null, label },
	};
}

function reasonsIn(names: string[], layers: HeatLayers): [value: string, label: string][] {
	return names
		.filter((_, i) => layers[`host:${i}`])
		.sort()
		.map((reason) => [reason, format.text(reason)]);
}

function mapCard(
	selection: Selection,
	series: Series,
	layers: HeatLayers,
	[kind, title, noun, hint]: Kind,
): Child {
	const { heat } = series;
	const names = selection.run.rows("heat_reasons").map((row) => textOf(row.reason));
	const reasons = kind === "host" ? reasonsIn(names, layers) : [];
	const reason = chosen("reason", ["", ...reasons.map(([value]) => value)]);
	const cells = unpackDurations(heat, layers, reason ? `host:${names.indexOf(reason)}` : kind);
	const open = (cell: HeatCell): void =>
		address.follow(
			linkTo(
				"timeline",
				selectionOf(selection, heat, cell, reason ? `${reason} ${noun}` : noun),
			),
		);
	const tools = [
		reasons.length > 1 && menu("reason", "Reason", [["", "All reasons"], ...reasons]),
		heatKey(cells),
	];
	return (
		cells.length > 0 &&
		card(
			{ title, hint, tools },
			heatMap(selection.run, series, cells, `${noun}s`, series.timeline ? open : undefined),
		)
	);
}

function draw(run: Run, series: Series): Child {
	const { task } = selected(run);
	const layers = task ? series.heat.tasks[task.number] : series.heat.all;
	const exits = run.rows("vcpus").some((row) => row.host_ns !== null) ? HOST_TIME : WHOLE_EXITS;
	const cards = [...KINDS, exits]
		.map((kind) => mapCard({ run, task }, series, layers ?? {}, kind))
		.filter(Boolean);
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
