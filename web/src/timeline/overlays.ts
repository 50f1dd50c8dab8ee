// What is painted over the timeline's rows: throttled periods, wakes, and what is marked.

import { type Area, timeScale } from "../charts/axes";
import { type Pen, box, label } from "../charts/canvas";
import * as format from "../format";
import { themed } from "../theme";
import { piecesWithin } from "./lanes";
import type { Scene, TimelineRow } from "./rows";
import type { Range } from "./tracks";

// More would hide the lanes. Zooming in brings them back.
const MOST_ARROWS = 60;
const ARROW_HEAD = 4;
const OUT_OF_SIGHT = 9;

type Edges = (range: Range) => number[];

function paintBands(pen: Pen, area: Area, rows: TimelineRow[], range: Range, edges: Edges): void {
	pen.globalAlpha = 0.16;
	for (const { pieces, top } of rows.filter((row) => row.bands)) {
		for (const { start, end } of piecesWithin(pieces, range)) {
			const [left, right] = edges([start, end]);
			box(pen, themed("throttled"), left, area.top, right - left, top - area.top);
		}
	}
	pen.globalAlpha = 1;
}

/** From the middle of the waker's lane to the edge of the lane that it woke. */
function paintArrow(pen: Pen, x: number, from: TimelineRow, to: TimelineRow): void {
	const start = (from.top + from.bottom) / 2;
	const [tip, back] = to.top > from.top ? [to.top + 3, -2] : [to.bottom - 3, 2];
	box(pen, themed("ink"), x - 0.5, start, 1.5, tip + back - start);
	box(pen, themed("ink"), x - 2, start - 2, 4.5, 4);
	pen.beginPath();
	pen.moveTo(x, tip);
	pen.lineTo(x - ARROW_HEAD, tip + back * ARROW_HEAD);
	pen.lineTo(x + ARROW_HEAD, tip + back * ARROW_HEAD);
	pen.fill();
}

function paintWakes(pen: Pen, rows: TimelineRow[], [from, to]: Range, edges: Edges): void {
	const lanes = rows.filter((row) => row.lane);
	for (const woken of lanes) {
		const arrows = (woken.lane?.wakes ?? []).flatMap(({ time, waker }) => {
			const source = lanes.find(({ lane }) => lane?.task === waker);
			return source && source !== woken && time >= from && time <= to ? { time, source } : [];
		});
		if (arrows.length > MOST_ARROWS) continue;
		for (const { time, source } of arrows)
			paintArrow(pen, edges([time, time])[0], source, woken);
	}
}

function paintMark(pen: Pen, area: Area, rows: TimelineRow[], scene: Scene, edges: Edges): void {
	const { interval, task } = scene.selection;
	if (!interval) return;
	const [left, right] = edges(interval.range);
	pen.strokeStyle = themed("ink");
	pen.setLineDash([3, 3]);
	pen.strokeRect(left + 0.5, area.top - 2.5, right - left, area.bottom + OUT_OF_SIGHT);
	pen.setLineDash([]);
	pen.lineWidth = 2;
	for (const { top, bottom, strong, track, lane } of rows)
		if (lane ? lane.task === task : strong && track)
			pen.strokeRect(left, top - 1, right - left, bottom - top + 2);
}

export function paintOverlays(pen: Pen, area: Area, rows: TimelineRow[], scene: Scene): void {
	const { range, selection: dragged } = scene.viewport;
	const { at } = timeScale(range, [area.left, area.right]);
	const [least, most] = [area.left - OUT_OF_SIGHT, area.right + OUT_OF_SIGHT];
	const edges: Edges = (times) =>
		times.map((time) => Math.round(Math.min(Math.max(at(time), least), most)));
	pen.save();
	pen.beginPath();
	pen.rect(area.left, 0, area.right - area.left, area.bottom);
	pen.clip();
	paintBands(pen, area, rows, range, edges);
	paintWakes(pen, rows, range, edges);
	paintMark(pen, area, rows, scene, edges);
	if (dragged) {
		const [left, right] = edges(dragged);
		box(pen, themed("selection"), left, area.top, right - left, area.bottom);
		label(pen, format.duration(dragged[1] - dragged[0]), (left + right) / 2, area.top + 10, {
			align: "center",
			colour: themed("ink"),
		});
	}
	pen.restore();
}
