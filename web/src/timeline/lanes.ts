// Unpacks a task's lane: what it did and why, who woke it, and the calls that it was in.

import type { Run, Task } from "../data/run";
import { type Row, groupBy, sum } from "../data/table";
import { type Piece, type Range, firstAfter, readPieces } from "./tracks";

export interface Wake {
	time: number;
	waker: Task;
}

export interface Lane {
	task: Task;
	/** Each holds a row of `lane_labels`. */
	pieces: Piece[];
	/** Rows of syscalls and markers, which hold rows of `call_names`. Inner ones come later. */
	calls: Piece[][];
	/** How many are too deep to have a row. */
	deeperCalls: number;
	wakes: Wake[];
	/** Otherwise the page has it only around the stalls. */
	whole: boolean;
}

export const DEEPEST_CALLS = 4;

/** Each call goes to the first row that is free at its start. */
function nested(calls: Piece[]): Piece[][] {
	const rows: Piece[][] = [];
	for (const call of calls.sort((a, b) => a.start - b.start || b.end - a.end)) {
		const free = rows.find((row) => row[row.length - 1].end <= call.start);
		if (free) free.push(call);
		else if (rows.length < DEEPEST_CALLS) rows.push([call]);
	}
	return rows;
}

export function laneOf(run: Run, task: Task): Lane {
	const data = run.series?.timeline?.lanes[task.number];
	const read = (packed = ""): Piece[] => readPieces(packed, { tasks: run.tasks });
	const all = read(data?.calls);
	const byKind = groupBy(all, ({ holds }) => run.rows("call_names")[holds]?.kind);
	const calls = [...byKind.values()].flatMap(nested);
	return {
		task,
		pieces: read(data?.pieces).sort((a, b) => a.end - b.end),
		calls,
		deeperCalls: all.length - sum(calls, (row) => row.length),
		wakes: read(data?.wakes).flatMap(({ start, other }) =>
			other ? { time: start, waker: other } : [],
		),
		whole: data?.whole ?? false,
	};
}

/** Its `state`, `cause` and `detail`. */
export function labelOf(run: Run, piece: Piece): Row {
	return run.rows("lane_labels")[piece.holds] ?? {};
}

/** The whole wait, sleep or slice of which a piece is a part. */
export function stateAround(run: Run, { pieces }: Lane, piece: Piece): Range {
	const joins = (a?: Piece, b?: Piece): boolean =>
		Boolean(a && b && a.end === b.start && labelOf(run, a).state === labelOf(run, b).state);
	let first = pieces.indexOf(piece);
	let last = first;
	while (joins(pieces[first - 1], pieces[first])) first--;
	while (joins(pieces[last], pieces[last + 1])) last++;
	return [pieces[first].start, pieces[last].end];
}

/** The pieces that meet a range, cut to it. */
export function piecesWithin(pieces: Piece[], [from, to]: Range): Piece[] {
	return pieces
		.slice(firstAfter(pieces, from), firstAfter(pieces, to) + 1)
		.map((piece) => ({
			...piece,
			start: Math.max(piece.start, from),
			end: Math.min(piece.end, to),
		}))
		.filter(({ start, end }) => end > start);
}

/** For each cgroup, the periods in which a quota held back any of its tasks. The worst is first. */
export function throttledPeriods(run: Run): [cgroup: Row, periods: Piece[]][] {
	const pieces = readPieces(run.series?.timeline?.throttled ?? "");
	const length = (periods: Piece[]): number => sum(periods, ({ start, end }) => end - start);
	const byCgroup = [...groupBy(pieces, (piece) => labelOf(run, piece))];
	const joined = byCgroup.map(([label, own]): [Row, Piece[]] => {
		const periods: Piece[] = [];
		for (const piece of own.sort((a, b) => a.start - b.start)) {
			const last = periods[periods.length - 1] as Piece | undefined;
			if (last && piece.start <= last.end) last.end = Math.max(last.end, piece.end);
			else periods.push(piece);
		}
		return [label, periods];
	});
	return joined.sort((a, b) => length(b[1]) - length(a[1]));
}
