// The timeline with its controls, and the worst stalls beneath it.

import * as address from "../address";
import type { Series } from "../data/page";
import type { Run, Task } from "../data/run";
import * as format from "../format";
import { themed } from "../theme";
import { GUTTER, MOST_ROWS, type Scene, timelineChart } from "../timeline/chart";
import { cpuLook, stateColour, taskColour, taskMatches } from "../timeline/looks";
import { minimap } from "../timeline/minimap";
import { chosenMark } from "../timeline/stalls";
import { OTHER, STATES, cpuTracks } from "../timeline/tracks";
import { Viewport, around } from "../timeline/viewport";
import { type Child, el, fill } from "../ui/dom";
import { button, card, columns, legend, link, matcherOf, searchBox, swatch } from "../ui/parts";
import { explanationCard, openStall, stallsCard } from "./stalls";
import type { Stage, View } from "./view";

const LISTED_TASKS = 7;
const FEW_CPUS = 16;

function chip(task: Task, chosen: boolean): HTMLElement {
	return el(
		"button",
		{
			type: "button",
			className: "chip",
			title: "Follow this task",
			attributes: { "aria-pressed": String(chosen) },
			onclick: () => address.go({ task: chosen ? null : task.key }),
		},
		swatch(taskColour(task)),
		format.task(task.row),
	);
}

function taskKey(run: Run, chosen: Task | undefined): Child {
	const matches = matcherOf("find");
	const found = matches ? run.tasks.filter((task) => taskMatches(task, matches)) : run.tasks;
	const listed = found.slice(0, LISTED_TASKS);
	return [
		matches && el("b", "found", `${format.counted(found.length, "task")} found`),
		listed.map((task) => chip(task, task === chosen)),
		found.length > listed.length &&
			el("span", "hint", `and ${format.count(found.length - listed.length)} more`),
	];
}

function laneKey(run: Run, task: Task | undefined): Child {
	const states = (task ? STATES : ["unknown"]).map((state): [Child, string] => [
		state,
		stateColour(task, state),
	]);
	if (
		cpuTracks(run).some(({ slices, bins }) =>
			[slices, bins].some((pieces) => pieces.some(({ holds }) => holds === OTHER)),
		)
	)
		states.push(["other tasks", themed("other")]);
	return el(
		"div",
		"lane-key",
		legend([
			...states,
			[
				task && run.series?.timeline?.step
					? "idle, or a state that the page lacks"
					: "idle",
				themed("track"),
			],
		]),
		task &&
			run.table("tasks") &&
			link(
				address.linkTo("tasks", { task: task.key }),
				`More about ${format.task(task.row)} →`,
			),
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
				"Scroll to zoom, drag to pan, Shift-drag to select, click a task to follow it.",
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
		placeholder: count > MOST_ROWS ? `the first ${MOST_ROWS}` : "all, or 0,8-15",
		value: address.get("cpus") ?? "",
		// After the blur that causes it, during which the box cannot be replaced.
		onchange: () => setTimeout(() => address.go({ cpus: box.value })),
	});
	return count > FEW_CPUS && el("label", "", "CPUs", box);
}

function stepThroughStalls(run: Run, by: number): boolean {
	const count = run.rows("stalls").length;
	const present = address.getNumber("stall") ?? (by > 0 ? -1 : 0);
	if (count) openStall((present + by + count) % count);
	return true;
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

function draw(stage: Stage, series: Series): Child {
	const { run } = stage;
	const { stall, marked } = chosenMark(run);
	const task = run.task(address.get("task")) ?? (stall && run.taskOf(stall));
	const viewport = new Viewport(series.span, marked ? around(marked.range) : [0, series.span]);
	const scene: Scene = {
		run,
		viewport,
		task,
		marked,
		look: cpuLook(run, matcherOf("find")),
		open: ({ key }) => address.go({ task: key }),
		action: "Click to follow this task",
		room: 512,
		shows: chosenCpus(),
	};
	const chart = timelineChart(scene);
	const map = minimap(run, viewport, openStall);
	const key = el("div", "chips", taskKey(run, task));
	const shown = el("output", "shown");
	const find = (): void => {
		scene.look = cpuLook(run, matcherOf("find"));
		fill(key, taskKey(run, task));
		chart.repaint();
	};

	viewport.changed = () => {
		fill(
			shown,
			`${format.duration(viewport.width)} from ${format.time(run.clock(viewport.range[0]))}`,
		);
		chart.repaint();
		map.repaint();
	};
	viewport.changed();
	viewport.steerBy(chart.element, GUTTER);
	chart.element.id = "timeline";
	stage.onKey = (name) =>
		name === "n" || name === "p"
			? stepThroughStalls(run, name === "n" ? 1 : -1)
			: viewport.press(name);

	const tools = [cpusBox(run), searchBox("find", "Find a task", find), zoomButtons(viewport)];
	return [
		card(
			{ title: ["Timeline", shown], hint: precision(series), tools },
			map.element,
			chart.element,
			key,
			laneKey(run, task),
		),
		columns(
			"wide-left",
			(stall ?? !marked) && explanationCard(run, stall),
			stallsCard(run, stall),
		),
	];
}

export const timeline: View = {
	id: "timeline",
	title: "Timeline",
	hasData: ({ run }) => Boolean(run.series?.timeline),
	draw: (stage) => stage.run.series && draw(stage, stage.run.series),
};
