// Unpacks the timeline's tracks: what each CPU held.

import { signed, unpack, unpackCells } from "../data/packed";
import type { TimelineData } from "../data/page";
import type { Run, Task } from "../data/run";
import { groupBy, sum } from "../data/table";

/** What a piece of a CPU's track holds: one of these, or TASK plus a task's number. */
export const UNKNOWN = 0;
export const OTHER = 1;
export const TASK = 2;

export interface Piece {
	start: number;
	end: number;
	holds: number;
	/** A bin has these: the parts of it that are busy and unknown. It mostly held `holds`. */
	busy?: number;
	unknown?: number;
	cpu?: number;
	/** In a lane: the culprit, or the waker. */
	other?: Task;
}

export type Range = [from: number, to: number];

export interface CpuTrack {
	cpu: number;
	slices: Piece[];
	bins: Piece[];
	/** Where the slices are complete. */
	exact: Range[];
}

/** A lane's pieces each name one of `tasks` too. */
export function readPieces(
	packed: string,
	{ cpu, tasks }: { cpu?: number; tasks?: Task[] } = {},
): Piece[] {
	const numbers = unpack(packed);
	const pieces: Piece[] = [];
	for (let i = 0, end = 0; i < numbers.length; i += tasks ? 4 : 3) {
		const start = end + signed(numbers[i]);
		end = start + numbers[i + 1];
		pieces.push({ start, end, holds: numbers[i + 2], cpu, other: tasks?.[numbers[i + 3] - 1] });
	}
	return pieces;
}

function readTrack(data: TimelineData["cpus"][0], step: number, span: number): CpuTrack {
	const bins: Piece[] = [];
	const exact: Range[] = step ? [] : [[0, span]];
	const [packed, detail] = [unpack(data.bins), unpack(data.detail)];
	for (let i = 0, start = 0; i < packed.length; i += 3, start += step) {
		const end = Math.min(start + step, span);
		bins.push({
			start,
			end,
			holds: packed[i + 2],
			busy: packed[i] / 100,
			unknown: packed[i + 1] / 100,
			cpu: data.cpu,
		});
	}
	for (let i = 0; i < detail.length; i += 2) exact.push([detail[i], detail[i] + detail[i + 1]]);
	return { cpu: data.cpu, slices: readPieces(data.slices, { cpu: data.cpu }), bins, exact };
}

const unpacked = new WeakMap<Run, CpuTrack[]>();

export function cpuTracks(run: Run): CpuTrack[] {
	const { series } = run;
	const timeline = series?.timeline;
	if (!series || !timeline) return [];
	const tracks =
		unpacked.get(run) ?? timeline.cpus.map((cpu) => readTrack(cpu, timeline.step, series.span));
	unpacked.set(run, tracks);
	return tracks;
}

/** Where one task ran, by CPU. Null if the page had no room for that. */
export function placesOf(run: Run, task: Task): [cpu: number, pieces: Piece[]][] | null {
	const { series } = run;
	const holds = TASK + task.number;
	if (!series?.timeline) return null;
	if (!series.timeline.step) {
		return cpuTracks(run)
			.map(({ cpu, slices }): [number, Piece[]] => [
				cpu,
				slices.filter((slice) => slice.holds === holds),
			])
			.filter(([, slices]) => slices.length);
	}
	const { tasks, cpus, step } = series.heat;
	const layers = tasks[task.number];
	if (!layers) return null;
	const bins = unpackCells(layers.places, cpus).map(({ column, row, value }) => ({
		start: column * step,
		end: (column + 1) * step,
		holds,
		busy: Math.max(value, 1) / 1000,
		cpu: row,
	}));
	return [...groupBy(bins, (bin) => bin.cpu)].sort(([a], [b]) => a - b);
}

/** The index of the first piece that ends after `time`. */
export function firstAfter(pieces: Piece[], time: number): number {
	let [low, high] = [0, pieces.length];
	while (low < high) {
		const middle = (low + high) >>> 1;
		if (pieces[middle].end > time) high = middle;
		else low = middle + 1;
	}
	return low;
}

/** The piece at `time`, or else one within `slack` of it. */
export function pieceAt(pieces: Piece[], time: number, slack: number): Piece | undefined {
	const index = firstAfter(pieces, time);
	const [before, after] = [pieces[index - 1], pieces[index]] as (Piece | undefined)[];
	if (after && after.start <= time + slack) return after;
	return before && before.end >= time - slack ? before : undefined;
}

export function lengthOf(pieces: Piece[]): number {
	return sum(pieces, ({ start, end }) => end - start);
}
