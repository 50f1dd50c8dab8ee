// The heat maps of the drop-in perfmap.

import { categoryColour } from "../charts/colours";
import { type Dot, cpuBars, durationDots } from "../charts/dots";
import type { Column } from "../data/page";
import type { Run } from "../data/run";
import { type Row, type Table, groupBy, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { type Child, el } from "../ui/dom";
import { button, card, columns, legend } from "../ui/parts";
import { tableCard } from "../ui/table";
import { windowHead } from "./perfmap";
import type { View } from "./view";

const SWITCH = "sched__sched_switch";
const TASKS_AT_A_TIME = 24;
const PLOTS: Record<string, Record<string, string>> = {
	"runs and sleeps": { [SWITCH]: "run", sched__sched_stat_sleep: "sleep" },
	KVM: { kvm_exit: "in the guest", kvm_entry: "in the host" },
};

/** Each point of a series is three numbers: the time since the last, its duration and its CPU. */
function readPoints(run: Run): Table {
	const rows: Row[] = [];
	for (const { task, event, numbers } of run.rows("series")) {
		const values = textOf(numbers).split(",").map(Number);
		for (let i = 0, usecs = 0; i < values.length; i += 3) {
			usecs += values[i];
			const cpu = values[i + 2] < 0 ? null : values[i + 2];
			rows.push({ task, event, usecs, duration: values[i + 1], cpu });
		}
	}
	const types = { task: "text", event: "text", usecs: "count", duration: "count", cpu: "id" };
	const all = Object.entries(types).map(
		([name, type]) => ({ name, type, rank: 1, heading: null }) as Column,
	);
	return {
		name: "points",
		title: "Points, in µs",
		whenEmpty: null,
		total: rows.length,
		columns: all,
		rows,
	};
}

function dotsOf(rows: Row[], event: string, name: string, colour: string): Dot[] {
	return rows
		.filter((row) => row.event === event)
		.map((row) => ({
			end: sizeOf(row.usecs) * 1000,
			duration: sizeOf(row.duration) * 1000,
			cpu: row.cpu === null ? -1 : sizeOf(row.cpu),
			name,
			colour,
		}));
}

function taskCards(task: string, rows: Row[], range: [number, number]): Child {
	const cards = Object.entries(PLOTS).map(([subject, events]) => {
		const series = Object.entries(events)
			.map(([event, name], i) => dotsOf(rows, event, name, categoryColour(i)))
			.filter((dots) => dots.length);
		const title = `${task}: ${subject}`;
		return (
			series.length > 0 &&
			card(
				{ title },
				durationDots(title, series.flat(), range),
				legend(series.map(([dot]) => [dot.name, dot.colour])),
			)
		);
	});
	return columns("even", ...cards);
}

function draw(run: Run): Child {
	const points = readPoints(run);
	const [{ from_ms: from, window_ms: length }] = run.rows("window");
	// The window is cut to whole milliseconds, and its last points may lie beyond that.
	const range: [number, number] = [sizeOf(from) * 1e6, (sizeOf(from) + sizeOf(length) + 1) * 1e6];
	const tasks = [...groupBy(points.rows, (row) => format.text(row.task))];
	const runs = tasks
		.map(([task, rows], i) => dotsOf(rows, SWITCH, task, categoryColour(i)))
		.filter((dots) => dots.length);
	const some = (first: number): Child => {
		const rest = el("div", "");
		const end = first + TASKS_AT_A_TIME;
		const more = (): void =>
			rest.replaceWith(...Array.from(el("div", "", some(end)).childNodes));
		if (end < tasks.length) rest.append(button("Show more", "Show more tasks", more));
		const cards = tasks.slice(first, end).map(([task, rows]) => taskCards(task, rows, range));
		return [cards, end < tasks.length && rest];
	};
	return [
		windowHead(run),
		runs.length > 0 &&
			card(
				{ title: "Core locality", hint: "Each run of each task, on its CPU." },
				cpuBars("Core locality", runs.flat(), range),
				legend(runs.map(([dot]) => [dot.name, dot.colour])),
			),
		some(0),
		tableCard(points),
	];
}

export const perfmapHeat: View = {
	id: "points",
	title: "Heat maps",
	hasData: ({ run }) => Boolean(run.table("series")),
	draw: ({ run }) => draw(run),
};
