// One task: its states, its waits, who caused them, and where it ran.

import * as address from "../address";
import { type Bar, type Part, bars } from "../charts/bars";
import { rowRange } from "../charts/heat";
import { histogram } from "../charts/histogram";
import { unpackCells } from "../data/packed";
import type { Run, Task } from "../data/run";
import { type Row, groupBy, identityOf, sizeOf, sum, wholeRows } from "../data/table";
import * as format from "../format";
import { linkTo, linkToInterval, linkToTask } from "../selection";
import { themed } from "../theme";
import { taskColour } from "../timeline/looks";
import { placesChart } from "../timeline/places";
import { placesOf } from "../timeline/tracks";
import { type Child, el } from "../ui/dom";
import { button, card, columns, command, empty, link, swatch, tiles } from "../ui/parts";
import { csvButton, subset, tableCard } from "../ui/table";
import { breakdownRows, causeParts, culpritName } from "./breakdown";

const STATES = [
	["running", "run_ns", "running"],
	["waiting", "wait_ns", "waiting"],
	["still waiting at the end", "open_wait_ns", "waiting"],
	["asleep", "sleep_ns", "asleep"],
	["blocked", "blocked_ns", "blocked"],
	["unknown", "unknown_ns", "unknown"],
];

/** Its rows of `breakdown`: all of them, or none. */
function causesOf(run: Run, task: Task): Row[] {
	const table = run.table("breakdown");
	return table ? wholeRows(table, identityOf).filter((row) => run.taskOf(row) === task) : [];
}

/** By cause, if the page has that. */
function timeParts(run: Run, task: Task): Part[] {
	const causes = causeParts(causesOf(run, task));
	return causes.length
		? causes.map((part) => ({ ...part, name: `${part.name} ${format.duration(part.size)}` }))
		: STATES.map(([name, column, colour]) => ({
				name: `${name} ${format.duration(task.row[column])}`,
				size: sizeOf(task.row[column]),
				colour: themed(colour),
				facts: [],
			}));
}

export function noRoomFor({ row }: Task): HTMLElement {
	return empty(
		`The page had no room for this. Write a report with --task ${format.text(row.tid ?? row.name)}.`,
	);
}

function summaryCard(run: Run, task: Task): Child {
	const { row } = task;
	const parts = timeParts(run, task);
	const worst = linkToInterval(
		run,
		{
			...row,
			start_ns: row.wait_max_at_ns,
			duration_ns: row.wait_max_ns,
		},
		"longest wait",
	);
	const tools = [
		worst && link(worst, "Its longest wait →"),
		run.series?.timeline && link(linkTo("timeline", { run, task }), "Timeline →"),
		link(linkTo("heat", { run, task }), "Heat maps →"),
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
		row.waits !== null && bars("states", [{ label: "Its time", parts }], { full: "own" }),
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

/** Of the rows that share a culprit's name. */
function antagonistBar(run: Run, rows: Row[], bound: string): Bar {
	const [{ culprit: name, culprit_tid: tid }] = rows;
	const count = new Set(rows.map((row) => row.culprit_task_id)).size;
	const label =
		count > 1
			? `${format.text(name)} (${format.count(count)} tasks)`
			: format.task({ name, tid });
	const size = sum(rows, (row) => sizeOf(row.duration_ns));
	const culprit = run.culpritOf(rows[0]);
	return {
		label,
		href:
			count > 1
				? linkTo("tasks", { run }, { "tasks.find": format.text(name) })
				: linkToTask(run, culprit),
		figure: bound + format.duration(size),
		parts: [
			{
				name: label,
				size,
				colour: taskColour(culprit),
				facts: [["nanoseconds", bound + format.count(size)]],
			},
		],
	};
}

/** `breakdown` has them all, but names only so many. `contention` lists only the largest. */
function antagonistsCard(run: Run, task: Task): Child {
	const causes = causesOf(run, task);
	const table = run.answer(causes.length ? "breakdown" : "contention");
	if (task.row.waits === null || !table) return null;
	const rows = causes.length
		? causes.filter((row) => row.cause === "task")
		: table.rows.filter((row) => run.taskOf(row) === task);
	const head = {
		title: "Its antagonists",
		hint: "Who held the CPU while it waited. A full bar is all of its waiting.",
	};
	if (!rows.length)
		return card(
			head,
			causes.length || table.total === table.rows.length
				? empty("It waited behind no other task.")
				: noRoomFor(task),
		);
	const unnamed = sum(rows, (row) => (culpritName(row) ? 0 : sizeOf(row.duration_ns)));
	const isBound = unnamed > 0 || !causes.length;
	const list = [...groupBy(rows.filter(culpritName), (row) => row.culprit).values()]
		.map((same) => antagonistBar(run, same, isBound ? "at least " : ""))
		.sort((a, b) => b.parts[0].size - a.parts[0].size);
	const waited = sizeOf(task.row.wait_ns) + sizeOf(task.row.open_wait_ns);
	const rest = waited - sum(rows, (row) => sizeOf(row.duration_ns));
	return card(
		{ ...head, tools: csvButton(subset(table, rows), "CSV", "antagonists") },
		bars("antagonists", list, { full: waited, legend: [], first: 8 }),
		el(
			"footer",
			"",
			causes.length > 0 &&
				rest > 0 &&
				`The other ${format.duration(rest)} of its waiting had other causes.`,
			isBound &&
				el(
					"span",
					"cut",
					unnamed
						? `It met too many tasks to name them all: ${format.duration(unnamed)} are in no bar.`
						: "The page has only the largest.",
					" For exact times: ",
					command(
						`coresift why ${run.operands} --task ${format.text(task.row.tid ?? task.row.name)} --by-name --table antagonists`,
					),
				),
		),
	);
}

function causesCard(run: Run, task: Task): Child {
	const table = run.table("breakdown");
	const rows = causesOf(run, task);
	return (
		table &&
		rows.length > 0 &&
		tableCard(subset(table, rows), { ...breakdownRows(run, []), id: "causes", pageSize: 8 })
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
			: placesChart(run, series.span, places, ({ start, end, cpu, busy }) =>
					address.follow(
						linkTo("timeline", {
							run,
							task,
							interval: {
								range: [start, end],
								cpu: cpu ?? null,
								label: busy === undefined ? "slice" : "bin",
							},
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
		causesCard(run, task),
		placesCard(run, task),
	];
}
