// The timeline's rows, from the top: tasks' lanes with their calls, throttled cgroups, and CPUs.

import type { Target } from "../charts/canvas";
import type { Run, Task } from "../data/run";
import * as format from "../format";
import type { Interval, Selection } from "../selection";
import { type Lane, labelOf, stateAround, throttledPeriods } from "./lanes";
import { callLook, callTip, cpuTip, holderOf, laneLook, laneTip, periodTip } from "./looks";
import type { Look } from "./strip";
import { type CpuTrack, type Piece, cpuTracks } from "./tracks";
import type { Viewport } from "./viewport";

export interface Scene {
	selection: Selection;
	lanes: Lane[];
	viewport: Viewport;
	/** Of the CPUs' rows. */
	look: Look;
	/** What a click on a task's slice does, and on an interval in its lane. */
	openTask: (task: Task) => Omit<Target, "tip"> & { action: string };
	openInterval: (task: Task, interval: Interval) => ReturnType<Scene["openTask"]>;
	/** The height that the CPUs' rows aim to share. */
	room: number;
	/** Where the CPUs do not fit that height, shows the marked one alone. */
	onlyMarkedOfMany?: boolean;
	/** Which CPUs have rows, if not all. */
	shows?: (cpu: number) => boolean;
}

interface Content {
	title: string;
	/** It belongs to what is selected. */
	strong: boolean;
	pieces: Piece[];
	/** If not the scene's. */
	look?: Look;
	target: (piece: Piece) => Target;
	/** A CPU's row, whose `pieces` are its bins. */
	track?: CpuTrack;
	lane?: Lane;
	/** Its pieces also shade the rows above it. */
	bands?: boolean;
}

export interface TimelineRow extends Content {
	top: number;
	bottom: number;
}

// A canvas cannot be of any height.
export const MOST_CPU_ROWS = 4096;
export const AXIS = 26;
const LANE = 28;
const THIN_ROW = 16;
const GAP = 12;
const LABEL_PITCH = 14;
export const MOST_CGROUPS = 6;

function targetOf(tip: Target["tip"], how?: ReturnType<Scene["openTask"]>): Target {
	return { tip: { ...tip, action: how?.action }, open: how?.open };
}

function cpuRow(scene: Scene, track: CpuTrack, title: string): Content {
	const { run, interval } = scene.selection;
	const target = (piece: Piece): Target => {
		const task = holderOf(run, piece.holds);
		return targetOf(cpuTip(run, piece), task && scene.openTask(task));
	};
	return { title, strong: track.cpu === interval?.cpu, pieces: track.bins, track, target };
}

function laneRow(scene: Scene, lane: Lane): Content {
	const { run } = scene.selection;
	const { task, pieces } = lane;
	const target = (piece: Piece): Target => {
		const range = stateAround(run, lane, piece);
		const label = format.text(labelOf(run, piece).state);
		const how = scene.openInterval(task, { range, cpu: null, label });
		return targetOf(laneTip(run, piece, range), how);
	};
	const title = format.text(task.row.name ?? task.row.tid);
	return { title, strong: true, pieces, look: laneLook(run), target, lane };
}

function callRow(scene: Scene, task: Task, pieces: Piece[]): Content {
	const { run } = scene.selection;
	const look = callLook(run);
	const target = (call: Piece): Target => {
		const interval: Interval = {
			range: [call.start, call.end],
			cpu: null,
			label: look.name(call),
		};
		return targetOf(callTip(run, call), scene.openInterval(task, interval));
	};
	const title = `${format.text(run.rows("call_names")[pieces[0].holds]?.kind)}s`;
	return { title, strong: false, pieces, look, target };
}

function cgroupRows(run: Run): Content[] {
	return throttledPeriods(run)
		.slice(0, MOST_CGROUPS)
		.map(([{ detail }, pieces]) => ({
			title: format.text(detail ?? "a cgroup"),
			strong: false,
			pieces,
			look: { ...laneLook(run), name: () => "throttled" },
			target: (period) => ({ tip: periodTip(run, period) }),
			bands: true,
		}));
}

/** Among many CPUs, that of the marked interval is shown again, large, under the lanes. */
export function layOut(scene: Scene): TimelineRow[] {
	const { run, interval } = scene.selection;
	const tracks = cpuTracks(run)
		.filter(({ cpu }) => scene.shows?.(cpu) ?? true)
		.slice(0, MOST_CPU_ROWS);
	const pitch = Math.min(Math.max(Math.floor(scene.room / tracks.length), 2), 46);
	const stride = 2 ** Math.max(0, Math.ceil(Math.log2(LABEL_PITCH / pitch)));
	const rows: TimelineRow[] = [];
	let top = AXIS;
	const add = (content: Content, height: number, gap: number): void => {
		rows.push({ ...content, top, bottom: top + height });
		top += height + gap;
	};
	for (const lane of scene.lanes) {
		add(laneRow(scene, lane), LANE, 1);
		for (const calls of lane.calls) add(callRow(scene, lane.task, calls), THIN_ROW, 1);
		top += GAP - 1;
	}
	for (const content of cgroupRows(run)) add(content, THIN_ROW, GAP);
	const own = cpuTracks(run).find(({ cpu }) => cpu === interval?.cpu);
	if (own && (pitch < 20 || !tracks.includes(own)))
		add(cpuRow(scene, own, `CPU ${own.cpu}`), LANE, GAP);
	if (scene.onlyMarkedOfMany && pitch < 7) return rows;
	const gap = pitch > 24 ? 4 : pitch > 4 ? 1 : 0;
	tracks.forEach((track, i) =>
		add(cpuRow(scene, track, i % stride ? "" : `CPU ${track.cpu}`), pitch - gap, gap),
	);
	return rows;
}
