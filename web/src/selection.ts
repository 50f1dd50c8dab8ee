// What the page points at: a run, a task, and an interval. Every link to one of them is made here,
// and every view reads them here, so a link means the same wherever it stands.

import * as address from "./address";
import type { Run, Task } from "./data/run";
import { type Row, groupBy, numberOf, sizeOf } from "./data/table";
import * as format from "./format";
import { labelOf, laneOf, piecesWithin } from "./timeline/lanes";
import { type Range, lengthOf } from "./timeline/tracks";

export interface Interval {
	range: Range;
	cpu: number | null;
	/** What it is: "pwrite64", "longest wait". */
	label: string;
}

export interface Selection {
	run: Run;
	task?: Task;
	/** Further tasks whose lanes stand beside its own. */
	others?: Task[];
	interval?: Interval;
	/** Rows of `stalls` and `findings`. Each implies its task, interval and others. */
	stall?: Row;
	finding?: Row;
}

// More would push the CPUs off the screen.
const MOST_IMPLIED_LANES = 4;
const LEAST_CULPRIT_SHARE = 0.1;
const NO_LANES = "none";

/** Of a row that has `start_ns` and `duration_ns`. */
export function intervalOf(run: Run, row: Row, label: string): Interval | undefined {
	const start = run.offset(row.start_ns);
	return start === null
		? undefined
		: { range: [start, start + sizeOf(row.duration_ns)], cpu: numberOf(row.cpu), label };
}

/** The stall that `why` has explained, if a task's interval is one. */
function stallAt(
	run: Run,
	task: Task | undefined,
	interval: Interval | undefined,
): Row | undefined {
	return run
		.rows("stalls")
		.find(
			(stall) =>
				task &&
				run.taskOf(stall) === task &&
				intervalOf(run, stall, "")?.range.join() === interval?.range.join(),
		);
}

/** Those to whom a task's lane gives a good part of an interval, and theirs in turn. */
function culpritsInLanes(run: Run, victim: Task, range: Range): Task[] {
	const found = new Set([victim]);
	const pending = [victim];
	for (
		let task = pending.shift();
		task && found.size <= MOST_IMPLIED_LANES;
		task = pending.shift()
	) {
		const pieces = piecesWithin(laneOf(run, task).pieces, range);
		for (const [culprit, own] of groupBy(pieces, (piece) => piece.other)) {
			if (
				!culprit ||
				found.has(culprit) ||
				lengthOf(own) < (range[1] - range[0]) * LEAST_CULPRIT_SHARE
			)
				continue;
			found.add(culprit);
			// One who had the CPU passed nothing on.
			if (labelOf(run, own[0]).cause !== "task") pending.push(culprit);
		}
	}
	return [...found];
}

/** Those who passed a delay on come first, and the culprit of a finding last. */
function involved({ run, task, interval, stall, finding }: Selection): Task[] {
	const causes = run
		.partsOf("stall_causes", stall)
		.filter((cause) => sizeOf(cause.share) >= LEAST_CULPRIT_SHARE);
	const tasks = new Set([
		...(task && interval ? culpritsInLanes(run, task, interval.range) : []),
		...causes.flatMap((row) => run.taskOf(row) ?? []),
	]);
	const named = finding && run.culpritOf(finding);
	const first = [...tasks]
		.filter((each) => each !== task && each !== named)
		.slice(0, MOST_IMPLIED_LANES);
	return named ? [...first, named] : first;
}

/** Fills in what its parts imply. */
export function completed(given: Selection): Selection {
	const { run, finding } = given;
	const row = finding ?? given.stall;
	const label = format.words(finding?.kind ?? row?.state);
	const owner = row ? run.taskOf(row) : given.task;
	const interval = given.interval ?? (row && intervalOf(run, row, label));
	const stall = given.stall ?? stallAt(run, owner, interval);
	const task = given.task ?? owner;
	const others = (given.others ?? involved({ run, task, interval, stall, finding })).filter(
		(each) => each !== task,
	);
	return { run, task, others, interval, stall, finding };
}

/** What the address selects. */
export function selected(run: Run): Selection {
	const rowOf = (table: string, key: string): Row | undefined =>
		run.rows(table)[address.getNumber(key) ?? -1];
	const [from, to] = (address.get("mark") ?? "").split("_").map(Number);
	const label = format.text(address.get("what") ?? "interval");
	return completed({
		run,
		task: run.task(address.get("task")),
		others: address
			.get("lanes")
			?.split(",")
			.flatMap((key) => run.task(key) ?? []),
		interval:
			to >= from ? { range: [from, to], cpu: address.getNumber("cpu"), label } : undefined,
		stall: rowOf("stalls", "stall"),
		finding: rowOf("findings", "finding"),
	});
}

function lanesKey(others: Task[] | undefined): string | undefined {
	return others && (others.map(({ key }) => key).join() || NO_LANES);
}

export function linkTo(view: string, selection: Selection, more: address.Changes = {}): string {
	const { run, task, others, interval, stall, finding } = selection;
	return address.linkTo(view, {
		run: run.index || null,
		task: task?.key,
		lanes: lanesKey(others),
		mark: interval?.range.join("_"),
		cpu: interval?.cpu,
		what: interval?.label,
		stall: stall && run.rows("stalls").indexOf(stall),
		finding: finding && run.rows("findings").indexOf(finding),
		...more,
	});
}

/** Changes the lanes within the present zoom. A marked interval goes when its task does. */
export function selectLanes(present: Selection, tasks: Task[], [from, to]: Range): void {
	const { run, task, interval } = present;
	const stays = interval && (!task || tasks.includes(task));
	const selection = stays
		? { ...present, others: tasks.filter((each) => each !== task) }
		: { run, task: tasks[0], others: tasks.slice(1) };
	const kept = { find: address.get("find"), cpus: address.get("cpus") };
	address.follow(
		linkTo("timeline", selection, { ...kept, from: Math.round(from), to: Math.round(to) }),
	);
}

export function linkToTask(run: Run, task: Task | undefined): string | undefined {
	return task && run.table("tasks") && linkTo("tasks", { run, task });
}

/** To the timeline, for a row that has `start_ns` and `duration_ns`, and perhaps a task. */
export function linkToInterval(run: Run, row: Row, label: string): string | undefined {
	const interval = run.series?.timeline ? intervalOf(run, row, label) : undefined;
	return interval && linkTo("timeline", { run, task: run.taskOf(row), interval });
}

/** The same view of another run, and of the task that has the selected one's name there. */
export function linkToRun(view: string, from: Run, run: Run): string {
	const { task } = selected(from);
	return linkTo(view, { run, task: task && run.counterpart(task.row) });
}
