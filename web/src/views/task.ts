// One task: its states, its waits, who caused them, and where it ran.

import * as address from "../address";
import { bars } from "../charts/bars";
import { rowRange } from "../charts/heat";
import { histogram } from "../charts/histogram";
import { unpackCells } from "../data/packed";
import type { Run, Task } from "../data/run";
import { type Row, identityOf, sizeOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import { taskColour } from "../timeline/looks";
import { placesChart } from "../timeline/places";
import { linkToInterval } from "../timeline/stalls";
import { placesOf } from "../timeline/tracks";
import type { Child } from "../ui/dom";
import { button, card, columns, empty, link, swatch, tiles } from "../ui/parts";
import { csvButton, subset } from "../ui/table";
import { linkToTask } from "./links";

const TIMES = [
	["running", "run_ns", "running"],
	["waiting", "wait_ns", "waiting"],
	["still waiting at the end", "open_wait_ns", "waiting"],
	["asleep", "sleep_ns", "asleep"],
	["blocked", "blocked_ns", "blocked"],
	["unknown", "unknown_ns", "unknown"],
];

export function noRoomFor({ row }: Task): HTMLElement {
	return empty(
		`The page had no room for this. Write a report with --task ${format.text(row.tid ?? row.name)}.`,
	);
}

function summaryCard(run: Run, task: Task): Child {
	const { row } = task;
	const parts = TIMES.map(([name, column, colour]) => ({
		name: `${name} ${format.duration(row[column])}`,
		size: sizeOf(row[column]),
		colour: themed(colour),
		facts: [],
	}));
	const worst = linkToInterval(run, {
		...row,
		start_ns: row.wait_max_at_ns,
		duration_ns: row.wait_max_ns,
	});
	const tools = [
		worst && link(worst, "Its longest wait →"),
		run.series?.timeline && link(address.linkTo("timeline", { task: task.key }), "Timeline →"),
		link(address.linkTo("heat", { task: task.key }), "Heat maps →"),
		button("Close", "Back to all tasks", () => address.go({ task: null })),
	];
	const noting = (column: string, words: string): string | undefined =>
		row[column] === null ? undefined : words;
	return card(
		{ title: [swatch(taskColour(task)), format.task(row)], tools },
		tiles([
			{
				label: "Ran",
				value: format.duration(row.run_ns),
				note: noting("run_share", `${format.share(row.run_share)} of one CPU`),
			},
			{
				label: "Waited for a CPU",
				value: format.duration(row.wait_ns),
				note: noting("waits", `in ${format.counted(row.waits, "wait")}`),
			},
			{
				label: "Longest wait",
				value: format.duration(row.wait_max_ns),
				note: noting("wait_max_ns", `from ${format.time(row.wait_max_at_ns)}`),
			},
			{
				label: "Switches",
				value: format.count(row.switch_ins),
				note: noting("preempted", `${format.count(row.preempted)} preempted`),
			},
			{ label: "Migrations", value: format.count(row.migrations) },
		]),
		row.waits !== null && bars([{ label: "Its time", parts }], { full: "own" }),
	);
}

function waitsChart(run: Run, task: Task): Child {
	const { row } = task;
	const heat = run.series?.heat;
	if (row.waits === null) return empty("This trace cannot tell waits.");
	if (!heat || row.waits === 0)
		return empty("No wait of this task both starts and ends in the trace.");
	const buckets = unpackCells(heat.waits[task.number], heat.edges.length).map((cell) => {
		const [low, high] = rowRange(heat, cell.row);
		return { low, high, count: cell.value };
	});
	if (!buckets.length) return noRoomFor(task);
	return histogram(
		buckets,
		[
			["median", row.wait_p50_ns],
			["p99", row.wait_p99_ns],
			["max", row.wait_max_ns],
		],
		"waits",
	);
}

function antagonistsCard(run: Run, task: Task): Child {
	const table = run.table("contention");
	const rows = table?.rows.filter((row) => identityOf(row) === identityOf(task.row)) ?? [];
	const namesakes = run.namesakes(task);
	const head = {
		title: "Its antagonists",
		hint:
			namesakes > 1
				? `Of all ${format.count(namesakes)} tasks that had this tid and name.`
				: "Who held the CPU while it waited. A full bar is all of its waiting.",
	};
	if (task.row.waits === null || !run.answer("contention")) return null;
	if (!table || !rows.length) {
		return card(
			head,
			table && table.total > table.rows.length
				? noRoomFor(task)
				: empty("It waited behind no other task."),
		);
	}
	const waited = sizeOf(task.row.wait_ns) + sizeOf(task.row.open_wait_ns);
	const list = rows.map((row) => {
		const culprit: Row = { tid: row.culprit_tid, name: row.culprit };
		const name = format.task(culprit);
		return {
			label: name,
			href: linkToTask(run, culprit),
			figure: format.duration(row.duration_ns),
			parts: [
				{
					name,
					size: sizeOf(row.duration_ns),
					colour: taskColour(run.taskOf(culprit)),
					facts: [],
				},
			],
		};
	});
	return card(
		{ ...head, tools: csvButton(subset(table, rows)) },
		bars(list, { full: namesakes > 1 ? undefined : waited, legend: [], first: 8 }),
	);
}

export function placesCard(run: Run, task: Task): Child {
	const { series } = run;
	const places = placesOf(run, task);
	if (!series?.timeline || places?.length === 0) return null;
	const hint =
		series.timeline.step > 0 &&
		`In bins of ${format.duration(series.heat.step)}; a bar's height is the task's share of the CPU.`;
	return card(
		{ title: "The CPUs that it ran on", hint },
		!places
			? noRoomFor(task)
			: placesChart(run, series.span, places, ({ start, end, cpu }) =>
					address.follow(
						address.linkTo("timeline", {
							task: task.key,
							mark: `${start}_${end}`,
							cpu,
						}),
					),
				),
	);
}

export function taskDetail(run: Run, task: Task): Child {
	if (task.row.run_ns === undefined)
		return card({ title: format.task(task.row) }, noRoomFor(task));
	return [
		summaryCard(run, task),
		columns(
			"even",
			card(
				{
					title: "Its waits for a CPU",
					hint: "From a wakeup or a preemption until it ran.",
				},
				waitsChart(run, task),
			),
			antagonistsCard(run, task),
		),
		placesCard(run, task),
	];
}
