// The list of stalls, and the explanation of whatever interval is marked.

import * as address from "../address";
import { causeColour, causeWords } from "../causes";
import { type Bar, bars } from "../charts/bars";
import type { Run, Task } from "../data/run";
import { type Row, type Table, groupBy, sizeOf, sum } from "../data/table";
import * as format from "../format";
import { type Interval, type Selection, linkTo, linkToTask } from "../selection";
import { type Lane, labelOf, piecesWithin } from "../timeline/lanes";
import { type Child, el } from "../ui/dom";
import { revealTop } from "../ui/focus";
import { button, card, command, prose } from "../ui/parts";
import { csvButton, subset, tableCard } from "../ui/table";
import { taskColour } from "../timeline/looks";

export function openStall(run: Run, stall: Row): void {
	address.follow(linkTo("timeline", { run, stall }));
	revealTop();
}

export function stallsCard({ run, stall }: Selection): Child {
	return tableCard(run.table("stalls"), {
		hint: "The ten longest waits and blocked times, then other tasks' longest, and those of the findings.",
		show: ["name", "tid", "duration_ns", "state", "start_ns"],
		plain: true,
		colour: (row) => taskColour(run.taskOf(row)),
		isOpen: (row) => row === stall,
		open: (row) => () => openStall(run, row),
	});
}

/** The part of a table that is about one stall. */
function partOf(run: Run, name: string, stall: Row): Table | undefined {
	const table = run.table(name);
	const rows = run.partsOf(name, stall);
	return table && rows.length ? subset(table, rows) : undefined;
}

interface Share {
	cause: Row[string];
	words: string;
	culprit?: Task;
	ns: number;
}

function causeBars(run: Run, shares: Share[], whole: number): HTMLElement {
	const list = shares.map(
		({ cause, words, culprit, ns }): Bar => ({
			label: words,
			href: linkToTask(run, culprit),
			figure: `${format.duration(ns)} · ${format.share(ns / whole)}`,
			parts: [
				{
					name: words,
					size: ns,
					colour: cause === "task" ? taskColour(culprit) : causeColour(cause),
					facts: [["nanoseconds", format.count(ns)]],
				},
			],
		}),
	);
	return bars("causes", list, { full: whole, legend: [], first: 8 });
}

function shareOfCause(run: Run, row: Row): Share {
	const isTask = row.kind === "task" || row.tid !== null;
	const words = isTask
		? causeWords(row.kind, format.task(row), row.detail)
		: causeWords(row.kind, undefined, row.detail ?? row.name);
	return {
		cause: row.kind,
		words: row.cpu === null ? words : `${words} on CPU ${format.text(row.cpu)}`,
		culprit: isTask ? run.taskOf(row) : undefined,
		ns: sizeOf(row.duration_ns),
	};
}

function chainSteps(chain: Table): Child {
	const step = (row: Row): HTMLElement =>
		el(
			"li",
			{ css: { marginLeft: `${Math.min(sizeOf(row.depth), 12) * 18}px` } },
			el("b", "", row.tid === null ? format.text(row.name) : format.task(row)),
			row.state !== null && ` ${format.text(row.state)}`,
			row.detail !== null && ` in ${format.text(row.detail)}`,
			row.duration_ns !== null && el("span", "hint", ` ${format.duration(row.duration_ns)}`),
		);
	return [
		el("h3", "", "The chain of wakers", csvButton(chain)),
		el("ul", "chain", chain.rows.map(step)),
	];
}

function stallCard(run: Run, stall: Row, isChosen: boolean): Child {
	const causes = partOf(run, "stall_causes", stall);
	const chain = partOf(run, "stall_chain", stall);
	return card(
		{
			title: prose(
				`Why ${format.task(stall)} was ${format.text(stall.state)} for ${format.duration(stall.duration_ns)}`,
			),
			hint: isChosen
				? `From ${format.time(stall.start_ns)}.`
				: "Its longest stall on this page.",
			tools:
				!isChosen &&
				button("Zoom to it", "Show this stall (n)", () => openStall(run, stall)),
		},
		run
			.partsOf("stall_text", stall)
			.map((row) => el("p", "story", prose(format.text(row.text)))),
		causes && [
			el("h3", "", "Where the time went", csvButton(causes)),
			causeBars(
				run,
				causes.rows.map((row) => shareOfCause(run, row)),
				sizeOf(stall.duration_ns),
			),
		],
		chain && chain.rows.length > 1 && stall.state !== "waiting" && chainSteps(chain),
	);
}

/** Largest first. */
function sharesOfLane(run: Run, lane: Lane, { range }: Interval): Share[] {
	const shares = piecesWithin(lane.pieces, range).map((piece): Share => {
		const { cause, detail } = labelOf(run, piece);
		const { other: culprit, start, end } = piece;
		const words = causeWords(cause, culprit && format.task(culprit.row), detail);
		return { cause, words, culprit, ns: end - start };
	});
	return [...groupBy(shares, ({ words, culprit }) => `${words}${culprit?.key ?? ""}`).values()]
		.map((same) => ({ ...same[0], ns: sum(same, ({ ns }) => ns) }))
		.sort((a, b) => b.ns - a.ns);
}

/** `why` explains the stall around a moment. Without a task, `summary` looks at the interval. */
function commandFor(run: Run, task: Task | undefined, [from, to]: Interval["range"]): string {
	const at = (offset: number): string => `@${format.time(run.clock(offset))}`;
	return task && task.row.tid !== null
		? `coresift why ${run.operands} --task ${format.text(task.row.tid)} --at ${at((from + to) / 2)}`
		: `coresift summary ${run.operands} --from ${at(from)} --to ${at(to)}`;
}

/** For an interval that `why` has not explained, the task's lane may tell where its time went. */
function intervalCard({ run, task }: Selection, interval: Interval, lane: Lane | undefined): Child {
	const [from, to] = interval.range;
	const shares = lane ? sharesOfLane(run, lane, interval) : [];
	const missing = to - from - sum(shares, ({ ns }) => ns);
	if (shares.length && missing > 0)
		shares.push({ cause: "unknown", words: "not on this page", ns: missing });
	return card(
		{
			title: `${task ? `${format.task(task.row)}: ` : ""}${interval.label}, ${format.duration(to - from)}`,
			hint: `From ${format.time(run.clock(from))}, between the dashed lines.`,
		},
		shares.length > 0 && [
			el("h3", "", "Where the time went"),
			causeBars(run, shares, to - from),
		],
		el("h3", "", "To have it explained"),
		command(format.text(commandFor(run, task, interval.range))),
	);
}

/** While no interval is selected, it explains the longest stall: of the task, if one is. */
export function explanationCard(selection: Selection, lanes: Lane[]): Child {
	const { run, stall, interval, task } = selection;
	if (stall) return stallCard(run, stall, true);
	if (interval)
		return intervalCard(
			selection,
			interval,
			lanes.find((lane) => lane.task === task),
		);
	const longest = run.rows("stalls").find((row) => !task || run.taskOf(row) === task);
	return longest && stallCard(run, longest, false);
}
