// Finds tasks on the timeline, and brings one of their slices into view.

import type { Run, Task } from "../data/run";
import { finderOf, taskNames } from "../ui/search";
import { exactRanges } from "./chart";
import { piecesWithin } from "./lanes";
import { type CpuTrack, type Piece, TASK } from "./tracks";
import { type Viewport, around } from "./viewport";

/** Null without a search. */
export function foundTasks(run: Run): Task[] | null {
	const isFound = finderOf("find", run.tasks, (task) => taskNames(task.row));
	return isFound && run.tasks.filter(isFound);
}

function isHeldBy(tasks: Task[]): (piece: Piece) => boolean {
	const held = new Set(tasks.map(({ number }) => TASK + number));
	return ({ holds }) => held.has(holds);
}

export function isInView(tracks: CpuTrack[], tasks: Task[], viewport: Viewport): boolean {
	const isFound = isHeldBy(tasks);
	return tracks.some((track) => {
		const exact = exactRanges(track, viewport, innerWidth / 2);
		const meets = ({ start, end }: Piece): boolean =>
			exact.some(([from, to]) => end > from && start < to);
		const found = (pieces: Piece[]): Piece[] =>
			piecesWithin(pieces, viewport.range).filter(isFound);
		return found(track.slices).some(meets) || found(track.bins).some((bin) => !meets(bin));
	});
}

/** Their longest slice, or else a bin in which one was the busiest. */
export function bestPiece(tracks: CpuTrack[], tasks: Task[]): Piece | undefined {
	const isFound = isHeldBy(tasks);
	const slices = tracks.flatMap((track) => track.slices.filter(isFound));
	return slices.length
		? slices.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a))
		: tracks.flatMap((track) => track.bins.filter(isFound))[0];
}

export function goTo(viewport: Viewport, { start, end }: Piece): void {
	viewport.show(around(around([start, end])));
}
