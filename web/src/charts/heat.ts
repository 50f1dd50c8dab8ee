// Durations against the time at which they ended.

import type { HeatCell } from "../data/packed";
import type { HeatData, Series } from "../data/page";
import type { Run } from "../data/run";
import { largest } from "../data/table";
import * as format from "../format";
import { el } from "../ui/dom";
import type { Tip } from "../ui/tooltip";
import { durationScale, paintAxes, plotArea, timeScale } from "./axes";
import { Canvas, type Shapes, box } from "./canvas";
import { rampColour, rampGradient } from "./colours";
import type { Stop } from "./cursor";

const HEIGHT = 270;
const LEAST_ROWS = 16;
// The faintest colour would hide a lone outlier, which is what one looks for.
const LEAST_LEVEL = 0.2;

/** The durations that a row holds. The last has no end, and is drawn as high as the others. */
export function rowRange({ edges }: HeatData, row: number): [number, number] {
	return [edges[row], edges[row + 1] ?? (edges[row] * edges[row]) / edges[row - 1]];
}

export function rampKey(least: string, most: string, from = 0): HTMLElement {
	return el("span", "ramp", least, el("i", { css: { background: rampGradient(from) } }), most);
}

export function heatKey(cells: HeatCell[]): HTMLElement {
	const most = largest(cells, (cell) => cell.value);
	return rampKey("1", `${format.count(Math.max(most, 2))} in a cell`, LEAST_LEVEL);
}

/** "1.00 ms to 1.33 ms" */
export function rowWords(heat: HeatData, row: number): string {
	const [low, high] = rowRange(heat, row).map(format.duration);
	return row < heat.edges.length - 1 ? `${low} to ${high}` : `${low} or more`;
}

function cellTip(run: Run, heat: HeatData, cell: HeatCell, noun: string): Tip {
	const clock = (offset: number): string => format.time(run.clock(offset));
	const facts: Tip["facts"] = [
		[noun, format.count(cell.value)],
		["ended after", clock(cell.column * heat.step)],
		["and before", clock((cell.column + 1) * heat.step)],
	];
	if (cell.longest)
		facts.push(
			["the longest", format.task(run.tasks[cell.longest.task]?.row ?? {})],
			["from", clock(cell.longest.start)],
		);
	return { title: rowWords(heat, cell.row), facts };
}

export function heatMap(
	run: Run,
	{ heat, span }: Series,
	cells: HeatCell[],
	noun: string,
	open?: (cell: HeatCell) => void,
): HTMLElement {
	const most = Math.max(
		largest(cells, (cell) => cell.value),
		2,
	);
	const last = heat.edges.length - 1;
	const lowest = last - largest(cells, (cell) => last - cell.row);
	const highest = largest(cells, (cell) => cell.row);
	const margin = Math.max(1, Math.ceil((LEAST_ROWS - (highest - lowest)) / 2));
	const range: [number, number] = [
		Math.max(heat.edges[Math.max(lowest - margin, 0)], heat.edges[1] * 0.75),
		rowRange(heat, Math.min(highest + margin, last))[1],
	];
	return new Canvas(`Heat map of ${noun}`, HEIGHT, (pen, width, height) => {
		const area = plotArea(width, height);
		const x = timeScale([0, span], [area.left, area.right]);
		const y = durationScale(range, [area.bottom, area.top], 24);
		const placeOf = ({ column, row }: HeatCell): number[] => {
			const [low, high] = rowRange(heat, row);
			const [from, to] = [column * heat.step, Math.min((column + 1) * heat.step, span)];
			return [x.at(from), y.at(high), x.at(to), y.at(low)].map(Math.round);
		};
		paintAxes(pen, area, [x, "time at which it ended"], [y, "duration (log scale)"]);
		for (const cell of cells) {
			const [left, top, right, bottom] = placeOf(cell);
			const level = LEAST_LEVEL + ((1 - LEAST_LEVEL) * Math.log(cell.value)) / Math.log(most);
			box(pen, rampColour(level), left, top, Math.max(right - left, 1), bottom - top);
		}
		const find: Shapes["find"] = (px, py) => {
			const under = (slack: number): HeatCell | undefined =>
				cells.find((cell) => {
					const [left, top, right, bottom] = placeOf(cell);
					return (
						px >= left - slack &&
						px < right + slack &&
						py >= top - slack &&
						py < bottom + slack
					);
				});
			const cell = under(0) ?? under(4);
			if (!cell) return undefined;
			const action = cell.longest
				? "see the longest on the timeline"
				: "see that time on the timeline";
			return {
				tip: { ...cellTip(run, heat, cell, noun), action: open && action },
				open: open && (() => open(cell)),
			};
		};
		// The longest durations, which are what one looks for, come first.
		const stops = (): Stop[] =>
			[...cells]
				.sort((a, b) => b.row - a.row)
				.map(placeOf)
				.map(([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2]);
		return { find, stops };
	}).element;
}
