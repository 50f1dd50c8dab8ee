// The CPUs' rows under a time axis, with one task's lane and one marked interval.

import { type Area, paintAcross, timeScale } from "../charts/axes";
import { Canvas, type Finder, type Pen, type Target, box, label } from "../charts/canvas";
import { type Brush, penBrush, rasterise } from "../charts/raster";
import type { Run, Task } from "../data/run";
import * as format from "../format";
import { themed } from "../theme";
import { cpuTip, holderOf, laneLook, laneTip } from "./looks";
import { LABEL_HEIGHT, type Look, type Tools, paintStrip } from "./strip";
import { type CpuTrack, type Piece, type Range, cpuTracks, laneOf, pieceAt } from "./tracks";
import type { Viewport } from "./viewport";

export const GUTTER = 104;

export interface Marked {
	range: Range;
	cpu: number | null;
}

export interface Scene {
	run: Run;
	viewport: Viewport;
	look: Look;
	task?: Task;
	marked?: Marked;
	/** What a click on a task's slice does. */
	open: (task: Task) => void;
	action: string;
	/** The height that the CPUs' rows aim to share. */
	room: number;
	/** Where the CPUs do not fit that height, shows the marked one alone. */
	onlyMarkedOfMany?: boolean;
	/** Which CPUs have rows, if not all. */
	shows?: (cpu: number) => boolean;
}

interface Line {
	top: number;
	bottom: number;
	title: string;
	strong: boolean;
	track?: CpuTrack;
}

// A canvas cannot be of any height.
export const MOST_ROWS = 4096;
const AXIS = 26;
const PINNED_ROW = 28;
const LABEL_PITCH = 14;
// Narrower than this, the slices around a stall would show less than the bins do.
const LEAST_DETAIL_PIXELS = 12;

/** Among many CPUs, that of the marked interval is shown again, large, under the task's lane. */
function layOut({ run, task, marked, room, onlyMarkedOfMany, shows }: Scene): Line[] {
	const tracks = cpuTracks(run)
		.filter(({ cpu }) => shows?.(cpu) ?? true)
		.slice(0, MOST_ROWS);
	const pitch = Math.min(Math.max(Math.floor(room / tracks.length), 2), 46);
	const stride = 2 ** Math.max(0, Math.ceil(Math.log2(LABEL_PITCH / pitch)));
	const lines: Line[] = [];
	let top = AXIS;
	const add = (
		height: number,
		gap: number,
		title: string,
		strong: boolean,
		track?: CpuTrack,
	): void => {
		lines.push({ top, bottom: top + height, title, strong, track });
		top += height + gap;
	};
	const own = cpuTracks(run).find(({ cpu }) => cpu === marked?.cpu);
	if (task) add(PINNED_ROW, 12, format.text(task.row.name ?? task.row.tid), true);
	if (own && (pitch < 20 || !tracks.includes(own)))
		add(PINNED_ROW, 12, `CPU ${own.cpu}`, true, own);
	if (onlyMarkedOfMany && pitch < 7) return lines;
	const gap = pitch > 24 ? 4 : pitch > 4 ? 1 : 0;
	tracks.forEach((track, i) =>
		add(pitch - gap, gap, i % stride ? "" : `CPU ${track.cpu}`, track === own, track),
	);
	return lines;
}

function exactRanges(track: CpuTrack, viewport: Viewport, pixels: number): Range[] {
	const [from, to] = viewport.range;
	return track.exact.filter(
		([start, end]) =>
			end > from &&
			start < to &&
			((end - start) / viewport.width) * pixels >= LEAST_DETAIL_PIXELS,
	);
}

function paintTrack(tools: Tools, area: Area, { viewport, look }: Scene, track: CpuTrack): void {
	const [pixels, height] = [area.right - area.left, area.bottom - area.top];
	const xOf = (time: number): number =>
		area.left + Math.min(Math.max((time - viewport.range[0]) / viewport.width, 0), 1) * pixels;
	paintStrip(tools, area, viewport.range, track.bins, look);
	for (const range of exactRanges(track, viewport, pixels)) {
		const [left, right] = range.map(xOf);
		tools.brush(themed("track"), left, area.top, right - left, height);
		paintStrip(tools, area, viewport.range, track.slices, look, range);
	}
}

function paintLines(pen: Pen, area: Area, lines: Line[], lane: Piece[], scene: Scene): void {
	const paint = (brush: Brush, { top, bottom, title, strong, track }: Line): void => {
		const row = { ...area, top, bottom };
		const colour = themed(strong ? "ink" : "muted");
		label(pen, title, GUTTER - 12, (top + bottom) / 2, {
			align: "right",
			room: GUTTER - 12,
			colour,
		});
		box(pen, themed("track"), row.left, top, row.right - row.left, bottom - top);
		if (track) paintTrack({ pen, brush }, row, scene, track);
		else
			paintStrip(
				{ pen, brush },
				row,
				scene.viewport.range,
				lane,
				laneLook(scene.run, scene.task),
			);
	};
	const thin = lines.filter(({ top, bottom }) => bottom - top < LABEL_HEIGHT);
	for (const line of lines)
		if (line.bottom - line.top >= LABEL_HEIGHT) paint(penBrush(pen), line);
	if (thin.length)
		rasterise(pen, area.right, area.bottom, (brush) =>
			thin.forEach((line) => paint(brush, line)),
		);
}

function paintMarks(pen: Pen, area: Area, lines: Line[], { viewport, marked }: Scene): void {
	const { at } = timeScale(viewport.range, [area.left, area.right]);
	const edges = (range: Range): number[] =>
		range.map((time) =>
			Math.round(Math.min(Math.max(at(time), area.left - 9), area.right + 9)),
		);
	pen.save();
	pen.beginPath();
	pen.rect(area.left, 0, area.right - area.left, area.bottom);
	pen.clip();
	if (marked) {
		const [left, right] = edges(marked.range);
		pen.strokeStyle = themed("ink");
		pen.setLineDash([3, 3]);
		pen.strokeRect(left + 0.5, area.top - 2.5, right - left, area.bottom + 9);
		pen.setLineDash([]);
		pen.lineWidth = 2;
		for (const { top, bottom } of lines.filter((line) => line.strong && line.track)) {
			pen.strokeRect(left, top - 1, right - left, bottom - top + 2);
		}
	}
	if (viewport.selection) {
		const [left, right] = edges(viewport.selection);
		box(pen, themed("selection"), left, area.top, right - left, area.bottom);
		label(
			pen,
			format.duration(viewport.selection[1] - viewport.selection[0]),
			(left + right) / 2,
			area.top + 10,
			{ align: "center", colour: themed("ink") },
		);
	}
	pen.restore();
}

function finder(area: Area, lines: Line[], lane: Piece[], scene: Scene): Finder {
	const { run, viewport } = scene;
	const pixels = area.right - area.left;
	return (x, y): Target | undefined => {
		const line = lines.find(({ top, bottom }) => y >= top && y < bottom);
		if (!line || x < area.left) return undefined;
		const time = viewport.range[0] + ((x - area.left) / pixels) * viewport.width;
		const { track } = line;
		const exact =
			track &&
			exactRanges(track, viewport, pixels).some(([from, to]) => time >= from && time <= to);
		const piece = pieceAt(
			!track ? lane : exact ? track.slices : track.bins,
			time,
			(2 * viewport.width) / pixels,
		);
		if (!piece) return undefined;
		if (!track) return { tip: laneTip(run, piece) };
		const task = holderOf(run, piece.holds);
		return {
			tip: { ...cpuTip(run, piece), action: task && scene.action },
			open: task && (() => scene.open(task)),
		};
	};
}

export function timelineChart(scene: Scene): Canvas {
	const { run, viewport, task } = scene;
	const lines = layOut(scene);
	const lane = task ? laneOf(run, task) : [];
	const bottom = (lines[lines.length - 1]?.bottom ?? AXIS) + 5;
	return new Canvas("Timeline of the CPUs, coloured by task", bottom, (pen, width) => {
		const area = { left: GUTTER, top: AXIS - 4, right: width, bottom };
		paintAcross(pen, area, timeScale(viewport.range, [area.left, area.right]), 10);
		paintLines(pen, area, lines, lane, scene);
		paintMarks(pen, area, lines, scene);
		return finder(area, lines, lane, scene);
	});
}
