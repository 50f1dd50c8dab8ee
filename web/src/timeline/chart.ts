// Paints the timeline's rows under a time axis, and finds what is in them.

import { type Area, paintAcross, timeScale } from "../charts/axes";
import { Canvas, type Pen, type Shapes, box, label } from "../charts/canvas";
import type { Stop } from "../charts/cursor";
import { type Brush, penBrush, rasterise } from "../charts/raster";
import { themed } from "../theme";
import { piecesWithin } from "./lanes";
import { paintOverlays } from "./overlays";
import { AXIS, type Scene, type TimelineRow, layOut } from "./rows";
import { LABEL_HEIGHT, paintStrip } from "./strip";
import { type CpuTrack, type Range, pieceAt } from "./tracks";
import { type Viewport, gutterOf } from "./viewport";

// Narrower than this, the slices around a stall would show less than the bins do.
const LEAST_DETAIL_PIXELS = 12;
const STOP_PITCH = 8;

/** Where a CPU's row shows slices in place of bins. */
export function exactRanges(track: CpuTrack, viewport: Viewport, pixels: number): Range[] {
	const [from, to] = viewport.range;
	return track.exact.filter(
		([start, end]) =>
			end > from &&
			start < to &&
			((end - start) / viewport.width) * pixels >= LEAST_DETAIL_PIXELS,
	);
}

function paintRow(pen: Pen, brush: Brush, whole: Area, row: TimelineRow, scene: Scene): void {
	const { top, bottom, track, look = scene.look } = row;
	const { viewport } = scene;
	const area = { ...whole, top, bottom };
	const pixels = area.right - area.left;
	const xOf = (time: number): number =>
		area.left + Math.min(Math.max((time - viewport.range[0]) / viewport.width, 0), 1) * pixels;
	label(pen, row.title, area.left - 8, (top + bottom) / 2, {
		align: "right",
		room: area.left - 8,
		colour: themed(row.strong ? "ink" : "muted"),
	});
	box(pen, themed("track"), area.left, top, pixels, bottom - top);
	paintStrip({ pen, brush }, area, viewport.range, row.pieces, look);
	if (!track) return;
	for (const range of exactRanges(track, viewport, pixels)) {
		const [left, right] = range.map(xOf);
		brush(themed("track"), left, top, right - left, bottom - top);
		paintStrip({ pen, brush }, area, viewport.range, track.slices, look, range);
	}
}

function paintRows(pen: Pen, area: Area, rows: TimelineRow[], scene: Scene): void {
	const isThin = ({ top, bottom }: TimelineRow): boolean => bottom - top < LABEL_HEIGHT;
	for (const row of rows) if (!isThin(row)) paintRow(pen, penBrush(pen), area, row, scene);
	if (rows.some(isThin))
		rasterise(pen, area.right, area.bottom, (brush) =>
			rows.filter(isThin).forEach((row) => paintRow(pen, brush, area, row, scene)),
		);
}

function shapesOf(area: Area, rows: TimelineRow[], { viewport }: Scene): Shapes {
	const pixels = area.right - area.left;
	const scale = pixels / viewport.width;
	const exactIn = ({ track }: TimelineRow): Range[] =>
		track ? exactRanges(track, viewport, pixels) : [];
	const find: Shapes["find"] = (x, y) => {
		const row = rows.find(({ top, bottom }) => y >= top && y < bottom);
		if (!row || x < area.left) return undefined;
		const time = viewport.range[0] + (x - area.left) / scale;
		const exact = exactIn(row).some(([from, to]) => time >= from && time <= to);
		const piece = pieceAt(row.track && exact ? row.track.slices : row.pieces, time, 2 / scale);
		return piece && row.target(piece);
	};
	const stopsOf = (row: TimelineRow): Stop[] => {
		const stops = new Map<number, Stop>();
		for (const pieces of [row.pieces, row.track?.slices ?? []]) {
			for (const { start, end } of piecesWithin(pieces, viewport.range)) {
				const x = area.left + ((start + end) / 2 - viewport.range[0]) * scale;
				stops.set(Math.floor(x / STOP_PITCH), [x, (row.top + row.bottom) / 2]);
			}
		}
		return [...stops.values()];
	};
	return { find, stops: () => rows.flatMap(stopsOf) };
}

export function timelineChart(scene: Scene): Canvas {
	const rows = layOut(scene);
	const bottom = (rows[rows.length - 1]?.bottom ?? AXIS) + 5;
	return new Canvas("Timeline of tasks by cause, and of CPUs by task", bottom, (pen, width) => {
		const area = { left: gutterOf(width), top: AXIS - 4, right: width, bottom };
		paintAcross(pen, area, timeScale(scene.viewport.range, [area.left, area.right]), 10);
		paintRows(pen, area, rows, scene);
		paintOverlays(pen, area, rows, scene);
		return shapesOf(area, rows, scene);
	});
}
