// Single intervals against time: as dots by their duration, or as bars on their CPUs.

import { largest } from "../data/table";
import * as format from "../format";
import { durationScale, linearScale, paintAxes, plotArea, timeScale } from "./axes";
import { Canvas, type Target, box } from "./canvas";

export interface Dot {
	/** When the interval ended, and how long it was, in nanoseconds. */
	end: number;
	duration: number;
	cpu: number;
	name: string;
	colour: string;
}

type Range = [from: number, to: number];

const HEIGHT = 260;
const TALLEST = 900;
const REACH = 8;
// A logarithmic axis has no zero, so shorter intervals are drawn here.
const SHORTEST = 1000;

function nearest(dots: Dot[], distance: (dot: Dot) => number): Target | undefined {
	let found: Dot | undefined;
	let least = REACH;
	for (const dot of dots) {
		const own = distance(dot);
		if (own < least) [found, least] = [dot, own];
	}
	return (
		found && {
			tip: {
				title: found.name,
				colour: found.colour,
				facts: [
					["ended at", `${(found.end / 1e6).toFixed(3)} ms`],
					["duration", format.duration(found.duration)],
					["CPU", found.cpu < 0 ? format.UNKNOWN : String(found.cpu)],
				],
			},
		}
	);
}

export function durationDots(description: string, dots: Dot[], range: Range): HTMLElement {
	const longest = Math.max(largest(dots, (dot) => dot.duration) * 1.5, SHORTEST * 10);
	return new Canvas(description, HEIGHT, (pen, width, height) => {
		const area = plotArea(width, height);
		const x = timeScale(range, [area.left, area.right]);
		const y = durationScale([SHORTEST, longest], [area.bottom - 3, area.top], 24);
		paintAxes(pen, area, [x, "time"], [y, "duration (log scale)"]);
		pen.globalAlpha = dots.length > 2000 ? 0.35 : 0.75;
		for (const dot of dots)
			box(pen, dot.colour, x.at(dot.end) - 2, y.at(dot.duration) - 2, 4, 4);
		pen.globalAlpha = 1;
		return {
			find: (px, py) =>
				nearest(dots, (dot) => Math.hypot(x.at(dot.end) - px, y.at(dot.duration) - py)),
			stops: () => dots.map((dot) => [x.at(dot.end), y.at(dot.duration)]),
		};
	}).element;
}

export function cpuBars(description: string, dots: Dot[], range: Range): HTMLElement {
	const placed = dots.filter((dot) => dot.cpu >= 0);
	const count = largest(placed, (dot) => dot.cpu) + 1;
	return new Canvas(description, Math.min(60 + count * 24, TALLEST), (pen, width, height) => {
		const area = plotArea(width, height);
		const x = timeScale(range, [area.left, area.right]);
		const y = linearScale([-0.5, count - 0.5], [area.top, area.bottom], 16, (cpu) => `${cpu}`);
		const thickness = Math.max((0.7 * (area.bottom - area.top)) / count, 1);
		const start = (dot: Dot): number => Math.max(x.at(dot.end - dot.duration), area.left);
		paintAxes(pen, area, [x, "time"], [y, "CPU"]);
		for (const dot of placed) {
			const length = Math.max(x.at(dot.end) - start(dot), 0.5);
			box(pen, dot.colour, start(dot), y.at(dot.cpu) - thickness / 2, length, thickness);
		}
		return {
			find: (px, py) =>
				nearest(placed, (dot) =>
					Math.hypot(
						Math.max(start(dot) - px, px - x.at(dot.end), 0),
						y.at(dot.cpu) - py,
					),
				),
			stops: () => placed.map((dot) => [x.at(dot.end), y.at(dot.cpu)]),
		};
	}).element;
}
