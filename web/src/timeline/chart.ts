// The CPUs' rows under a time axis, with one task's lane and one marked interval.

import { type Area, paintAcross, timeScale } from "../charts/axes";
import { Canvas, type Finder, type Pen, type Target, box, label } from "../charts/canvas";
import type { Run, Task } from "../data/run";
import * as format from "../format";
import { themed } from "../theme";
import { cpuTip, holderOf, laneLook, laneTip } from "./looks";
import { type Look, paintStrip } from "./strip";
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
}

interface Line {
	top: number;
	bottom: number;
	title: string;
	strong: boolean;
	track?: CpuTrack;
}

const AXIS = 26;
const PINNED_ROW = 28;
const LABEL_PITCH = 14;
// Narrower than this, the slices around a stall would show less than the bins do.
const LEAST_DETAIL_PIXELS = 12;

/** Among many CPUs, that of the marked interval is shown again, large, under the task's lane. */
function layOut({ run, task, marked, room, onlyMarkedOfMany }: Scene): Line[] {
	const tracks = cpuTracks(run);
	const pitch = Math.min(Math.max(Math.floor(room / tracks.length), 3), 46);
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
	const own = tracks.find(({ cpu }) => cpu === marked?.cpu);
	if (task) add(PINNED_ROW, 12, format.text(task.row.name ?? task.row.tid), true);
	if (own && pitch < 20) add(PINNED_ROW, 12, `CPU ${own.cpu}`, true, own);
	if (onlyMarkedOfMany && pitch * tracks.length > room) return lines;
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

function paintTrack(pen: Pen, area: Area, { viewport, look }: Scene, track: CpuTrack): void {
	const pixels = area.right - area.left;
	const xOf = (time: number): number =>
		area.left + Math.min(Math.max((time - viewport.range[0]) / viewport.width, 0), 1) * pixels;
	paintStrip(pen, area, viewport.range, track.bins, look);
	for (const range of exactRanges(track, viewport, pixels)) {
		box(
			pen,
			themed("track"),
			xOf(range[0]),
			area.top,
			xOf(range[1]) - xOf(range[0]),
			area.bottom - area.top,
		);
		paintStrip(pen, area, viewport.range, track.slices, look, range);
	}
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
		for (const line of lines) {
			const row = { ...area, top: line.top, bottom: line.bottom };
			label(pen, line.title, GUTTER - 12, (line.top + line.bottom) / 2, {
				align: "right",
				room: GUTTER - 12,
				colour: themed(line.strong ? "ink" : "muted"),
			});
			box(
				pen,
				themed("track"),
				row.left,
				row.top,
				row.right - row.left,
				row.bottom - row.top,
			);
			if (line.track) paintTrack(pen, row, scene, line.track);
			else paintStrip(pen, row, viewport.range, lane, laneLook(task));
		}
		paintMarks(pen, area, lines, scene);
		return finder(area, lines, lane, scene);
	});
}
