// The timeline with its controls, and the worst stalls beneath it.

import * as address from "../address";
import { causeColour, causeOrder, causeWords } from "../causes";
import type { Series } from "../data/page";
import type { Run, Task } from "../data/run";
import * as format from "../format";
import { type Selection, linkTo, linkToTask, selectLanes, selected } from "../selection";
import { themed } from "../theme";
import { timelineChart } from "../timeline/chart";
import { DEEPEST_CALLS, type Lane, labelOf, laneOf, throttledPeriods } from "../timeline/lanes";
import { cpuLook, taskColour } from "../timeline/looks";
import { minimap } from "../timeline/minimap";
import { MOST_CGROUPS, MOST_CPU_ROWS, type Scene } from "../timeline/rows";
import { bestPiece, foundTasks, goTo, isInView } from "../timeline/search";
import { type CpuTrack, OTHER, cpuTracks } from "../timeline/tracks";
import { Viewport, around } from "../timeline/viewport";
import { type Child, el, fill } from "../ui/dom";
import { button, card, columns, legend, link, swatch } from "../ui/parts";
import { searchBox } from "../ui/search";
import { findingBanner } from "./findings";
import { explanationCard, openStall, stallsCard } from "./stalls";
import type { Stage, View } from "./view";

const LISTED_TASKS = 7;
const FEW_CPUS = 16;

function tasksOf(lanes: Lane[]): Task[] {
	return lanes.map(({ task }) => task);
}

function chip(task: Task, { selection, lanes, viewport }: Scene): HTMLElement {
	const shown = tasksOf(lanes);
	const isShown = shown.includes(task);
	return el(
		"button",
		{
			type: "button",
			id: `chip-${task.key}`,
			className: "chip",
			title: isShown ? "Remove its lane" : "Add its lane",
			attributes: { "aria-pressed": String(isShown) },
			onclick: () =>
				selectLanes(
					selection,
					isShown ? shown.filter((each) => each !== task) : [...shown, task],
					viewport.range,
				),
		},
		swatch(taskColour(task)),
		format.task(task.row),
	);
}

function taskChips(scene: Scene, found: Task[] | null): Child {
	const shown = tasksOf(scene.lanes);
	const all = found ?? [...new Set([...shown, ...scene.selection.run.tasks])];
	const listed = all.slice(0, Math.max(LISTED_TASKS, shown.length));
	return [
		found && el("b", "found", `${format.counted(found.length, "task")} found`),
		listed.map((task) => chip(task, scene)),
		all.length > listed.length &&
			el("span", "hint", `and ${format.count(all.length - listed.length)} more`),
	];
}

/** Why the picture shows none of the tasks that a search has found. */
function absence(tracks: CpuTrack[], found: Task[] | null, viewport: Viewport): Child {
	if (!found?.length || isInView(tracks, found, viewport)) return null;
	const piece = bestPiece(tracks, found);
	if (piece)
		return [
			"None of them is in this range. ",
			button("Go to one", "Show a slice of theirs", () => goTo(viewport, piece)),
		];
	return tracks.some(({ bins }) => bins.length)
		? "None of them was the busiest task of a bin, so the CPUs' rows cannot show them. Click a name for its lane."
		: "None of them ran on these CPUs.";
}

function laneKey({ run, task }: Selection, lanes: Lane[]): Child {
	const causes = new Set(
		lanes.flatMap(({ pieces }) => pieces.map((piece) => labelOf(run, piece).cause)),
	);
	const entries = [...causes.add("unknown")]
		.sort((a, b) => causeOrder(a) - causeOrder(b))
		.map((cause): [Child, string] => [causeWords(cause), causeColour(cause)]);
	if (
		cpuTracks(run).some(({ slices, bins }) =>
			[slices, bins].some((pieces) => pieces.some(({ holds }) => holds === OTHER)),
		)
	)
		entries.push(["other tasks", themed("other")]);
	const more = linkToTask(run, task);
	return el(
		"div",
		"lane-key",
		legend([...entries, ["idle", themed("track")]]),
		lanes.length > 1 && el("span", "hint", "An arrow is a wakeup."),
		task && more && link(more, `More about ${format.task(task.row)} →`),
	);
}

function laneGaps(lanes: Lane[]): Child {
	return lanes
		.filter(({ whole }) => !whole)
		.map(({ task: { row }, pieces }) =>
			el(
				"p",
				"cut",
				row.task_id === null
					? `${format.task(row)} stands for several tasks, so it has no lane.`
					: `The page had room for ${pieces.length ? "only a part" : "none"} of the lane of ${format.task(row)}. ` +
							`A report with --task ${format.text(row.tid)}, or on a shorter window, has more.`,
			),
		);
}

function deeperCalls(lanes: Lane[]): Child {
	return lanes
		.filter((lane) => lane.deeperCalls)
		.map((lane) =>
			el(
				"p",
				"cut",
				`The lane of ${format.task(lane.task.row)} leaves out ${format.counted(lane.deeperCalls, "call")} ` +
					`nested more than ${DEEPEST_CALLS} deep. The Latency view counts them.`,
			),
		);
}

function furtherCgroups(run: Run): Child {
	const count = throttledPeriods(run).length;
	return (
		count > MOST_CGROUPS &&
		el(
			"p",
			"cut",
			`Of ${format.count(count)} throttled cgroups, the ${MOST_CGROUPS} that were held back longest have a row. ` +
				"A report with --cgroup shows another.",
		)
	);
}

function precision({ timeline }: Series): Child {
	return timeline?.step
		? [
				el("span", "badge binned", `Binned by ${format.duration(timeline.step)}`),
				"Each bin shows its load and its busiest task. Slices are exact around the stalls, and in a report on a shorter window.",
			]
		: [
				el("span", "badge", "Every slice"),
				"Scroll to zoom, drag to pan, Shift-drag to select, click a task for its lane.",
			];
}

/** From a list such as "0,8-15". */
function chosenCpus(): Scene["shows"] {
	const ranges = [...(address.get("cpus") ?? "").matchAll(/(\d+)(?:-(\d+))?/g)].map(
		([, from, to]) => [Number(from), Number(to ?? from)],
	);
	return ranges.length
		? (cpu) => ranges.some(([from, to]) => cpu >= from && cpu <= to)
		: undefined;
}

function cpusBox(run: Run): Child {
	const count = run.series?.timeline?.cpus.length ?? 0;
	const box: HTMLInputElement = el("input", {
		id: "cpus",
		placeholder: count > MOST_CPU_ROWS ? `the first ${MOST_CPU_ROWS}` : "all, or 0,8-15",
		value: address.get("cpus") ?? "",
		// After the blur that causes it, during which the box cannot be replaced.
		onchange: () => setTimeout(() => address.go({ cpus: box.value })),
	});
	return count > FEW_CPUS && el("label", "", "CPUs", box);
}

function stepThroughStalls({ run, stall }: Selection, by: number): boolean {
	const stalls = run.rows("stalls");
	const present = stall ? stalls.indexOf(stall) : by > 0 ? -1 : 0;
	if (stalls.length) openStall(run, stalls[(present + by + stalls.length) % stalls.length]);
	return true;
}

function stallButtons(selection: Selection): Child {
	const step = (id: string, label: string, key: string, by: number): HTMLElement =>
		Object.assign(
			button(label, `Go to the ${id} stall (${key})`, () => stepThroughStalls(selection, by)),
			{ id: `${id}-stall` },
		);
	return (
		selection.run.table("stalls") &&
		el(
			"div",
			"choice",
			step("previous", "‹ Previous", "p", -1),
			step("next", "Next stall ›", "n", 1),
		)
	);
}

function zoomButtons(viewport: Viewport): HTMLElement {
	return el(
		"div",
		"choice",
		button("−", "Zoom out (s)", () => viewport.press("s")),
		button("+", "Zoom in (w)", () => viewport.press("w")),
		button("Fit", "Show the whole trace (f)", () => viewport.reset()),
	);
}

function sceneOf(selection: Selection, span: number): Scene {
	const { run, task, others = [], interval } = selection;
	const shown = task ? [task, ...others] : others;
	const viewport = new Viewport(span, interval ? around(interval.range) : [0, span]);
	return {
		selection,
		lanes: shown.map((each) => laneOf(run, each)),
		viewport,
		look: cpuLook(run, foundTasks(run)),
		openTask: (clicked) => ({
			action: "add its lane",
			open: () => selectLanes(selection, [...new Set([...shown, clicked])], viewport.range),
		}),
		openInterval: (owner, marked) => ({
			action: "mark it, and see where its time went",
			open: () => {
				const [from, to] = viewport.range.map(Math.round);
				address.follow(
					linkTo(
						"timeline",
						{ run, task: owner, others: shown, interval: marked },
						{ from, to },
					),
				);
			},
		}),
		room: 512,
		shows: chosenCpus(),
	};
}

function draw(stage: Stage, series: Series): Child {
	const { run } = stage;
	const scene = sceneOf(selected(run), series.span);
	const { selection, lanes, viewport } = scene;
	const tracks = cpuTracks(run).filter(({ cpu }) => scene.shows?.(cpu) ?? true);
	const chart = timelineChart(scene);
	const map = minimap(run, viewport, (stall) => openStall(run, stall));
	let found = foundTasks(run);
	const chips = el("div", "chips", taskChips(scene, found));
	const [shown, absent] = [el("output", "shown"), el("p", "cut absent")];
	const find = (): void => {
		found = foundTasks(run);
		scene.look = cpuLook(run, found);
		fill(chips, taskChips(scene, found));
		const piece = found && !isInView(tracks, found, viewport) && bestPiece(tracks, found);
		if (piece) goTo(viewport, piece);
		else viewport.changed();
	};

	viewport.changed = () => {
		fill(
			shown,
			`${format.duration(viewport.width)} from ${format.time(run.clock(viewport.range[0]))}`,
		);
		fill(absent, absence(tracks, found, viewport));
		chart.repaint();
		map.repaint();
	};
	viewport.changed();
	viewport.steerBy(chart.element);
	chart.element.id = "timeline";
	stage.onKey = (name) =>
		name === "n" || name === "p"
			? stepThroughStalls(selection, name === "n" ? 1 : -1)
			: viewport.press(name);

	const tools = [
		cpusBox(run),
		searchBox("find", "Find a task", find),
		stallButtons(selection),
		zoomButtons(viewport),
	];
	return [
		selection.finding && findingBanner(run, selection.finding),
		card(
			{ title: ["Timeline", shown], hint: precision(series), tools },
			map.element,
			chart.element,
			chips,
			absent,
			laneGaps(lanes),
			deeperCalls(lanes),
			furtherCgroups(run),
			series.timeline?.lacksThrottled &&
				el("p", "cut", "The page had room only for the first throttled periods."),
			laneKey(selection, lanes),
		),
		columns("wide-left", explanationCard(selection, lanes), stallsCard(selection)),
	];
}

export const timeline: View = {
	id: "timeline",
	title: "Timeline",
	hasData: ({ run }) => Boolean(run.series?.timeline),
	draw: (stage) => stage.run.series && draw(stage, stage.run.series),
};
