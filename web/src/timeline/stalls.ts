// The stalls that `why` has explained.

import * as address from "../address";
import type { Run } from "../data/run";
import { type Row, numberOf, sizeOf } from "../data/table";
import type { Marked } from "./chart";

/** The interval of a row that has `start_ns` and `duration_ns`. */
export function markOf(run: Run, row: Row): Marked | undefined {
	const start = run.offset(row.start_ns);
	return start === null
		? undefined
		: { range: [start, start + sizeOf(row.duration_ns)], cpu: numberOf(row.cpu) };
}

export function stallIndex(run: Run, row: Row): number {
	return run
		.rows("stalls")
		.findIndex((stall) => stall.tid === row.tid && stall.start_ns === row.start_ns);
}

/** A link to such a row's interval on the timeline: explained, if it is one of the stalls. */
export function linkToInterval(run: Run, row: Row): string | undefined {
	const marked = markOf(run, row);
	const stall = stallIndex(run, row);
	if (!marked || !run.series?.timeline) return undefined;
	if (stall >= 0) return address.linkTo("timeline", { stall });
	return address.linkTo("timeline", {
		mark: marked.range.join("_"),
		cpu: marked.cpu,
		task: run.taskOf(row)?.key,
	});
}

/** What the address marks: a stall, or a bare interval. */
export function chosenMark(run: Run): { stall?: Row; marked?: Marked } {
	const stall = run.rows("stalls")[address.getNumber("stall") ?? -1] as Row | undefined;
	if (stall) return { stall, marked: markOf(run, stall) };
	const [from, to] = (address.get("mark") ?? "").split("_").map(Number);
	return to >= from ? { marked: { range: [from, to], cpu: address.getNumber("cpu") } } : {};
}
