// Durations against the time at which they ended.

import type { HeatCell } from "../data/packed";
import type { HeatData, Series } from "../data/page";
import { largest } from "../data/table";
import * as format from "../format";
import { el } from "../ui/dom";
import { durationScale, paintAxes, plotArea, timeScale } from "./axes";
import { Canvas, box } from "./canvas";
import { rampColour, rampGradient } from "./colours";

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

export function heatMap(
	{ heat, span }: Series,
	cells: HeatCell[],
	noun: string,
	open?: (from: number, to: number) => void,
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
		return (px, py) => {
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
			const [low, high] = rowRange(heat, cell.row);
			const [from, to] = [cell.column * heat.step, (cell.column + 1) * heat.step];
			return {
				tip: {
					title: `${format.duration(low)} ${cell.row < last ? `to ${format.duration(high)}` : "or more"}`,
					facts: [
						[noun, format.count(cell.value)],
						["ended", `${format.duration(from)} to ${format.duration(to)}`],
					],
					action: open && "Click to see it on the timeline",
				},
				open: open && (() => open(from - high, to)),
			};
		};
	}).element;
}
