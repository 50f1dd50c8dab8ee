// The colour, the name and the tooltip of a piece.

import { causeColour, causeWords } from "../causes";
import { threadColour } from "../charts/colours";
import type { Run, Task } from "../data/run";
import { textOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import type { Tip } from "../ui/tooltip";
import { labelOf } from "./lanes";
import type { Look } from "./strip";
import { type Piece, type Range, TASK, UNKNOWN } from "./tracks";

export function taskColour(task: Task | undefined): string {
	return task ? threadColour(task.number, textOf(task.row.name)) : themed("other");
}

export function holderOf(run: Run, holds: number): Task | undefined {
	return holds >= TASK ? run.tasks[holds - TASK] : undefined;
}

/** Where a search has `found` tasks, the others fade. */
export function cpuLook(run: Run, found: Task[] | null = null): Look {
	const colours = [themed("unknown"), themed("other"), ...run.tasks.map(taskColour)];
	const standing = found && new Set(found.map(({ number }) => TASK + number));
	return {
		colour: (holds) => colours[holds] ?? themed("other"),
		name: ({ holds, busy }) => {
			const task = holderOf(run, holds);
			const name = task
				? format.text(task.row.name ?? task.row.tid)
				: holds === UNKNOWN
					? "unknown"
					: "other tasks";
			return busy === undefined ? name : `mostly ${name}`;
		},
		stands: standing ? (holds) => standing.has(holds) : undefined,
	};
}

/** A piece that reaches an end of the window may go on beyond it. */
function lengthOf(run: Run, { start, end, busy }: Piece): string {
	const cut = busy === undefined && (start <= 0 || end >= (run.series?.span ?? 0));
	return (cut ? "at least " : "") + format.duration(end - start);
}

export function laneLook(run: Run): Look {
	const colours = run.rows("lane_labels").map(({ cause }) => causeColour(cause));
	return {
		colour: (holds) => colours[holds] ?? themed("other"),
		name: (piece) => {
			const { cause, detail } = labelOf(run, piece);
			return causeWords(cause, piece.other && format.text(piece.other.row.name), detail);
		},
		figure: (piece) => lengthOf(run, piece),
	};
}

export function callLook(run: Run): Look {
	const names = run.rows("call_names");
	return {
		colour: (holds) => themed(names[holds]?.kind === "syscall" ? "syscall" : "marker"),
		name: ({ holds }) => format.text(names[holds]?.name),
		figure: (piece) => lengthOf(run, piece),
	};
}

function whenFacts(run: Run, piece: Piece): Tip["facts"] {
	const facts: Tip["facts"] = [
		[piece.busy === undefined ? "lasted" : "bin of", lengthOf(run, piece)],
		["from", format.time(run.clock(piece.start))],
	];
	return piece.cpu === undefined ? facts : [["CPU", String(piece.cpu)], ...facts];
}

export function cpuTip(run: Run, piece: Piece): Tip {
	const task = holderOf(run, piece.holds);
	const facts = whenFacts(run, piece);
	const name = task ? format.task(task.row) : "Other tasks";
	const percent = (part: number): string =>
		part < 0.01 && part > 0 ? "<1%" : `${Math.round(part * 100)}%`;
	if (piece.unknown) facts.unshift(["unknown", percent(piece.unknown)]);
	if (piece.busy !== undefined) facts.unshift(["busy", percent(piece.busy)]);
	if (piece.holds === UNKNOWN) {
		return {
			title:
				piece.busy === 0 && !piece.unknown
					? "Idle"
					: "Unknown: the trace has no events here",
			facts,
		};
	}
	return {
		title: piece.busy === undefined ? name : `Mostly ${name}`,
		colour: taskColour(task),
		facts,
	};
}

/** `around` is the whole wait, sleep or slice. */
export function laneTip(run: Run, piece: Piece, [start, end]: Range): Tip {
	const { state, cause, detail } = labelOf(run, piece);
	const facts = whenFacts(run, { ...piece, start, end });
	if (piece.start > start || piece.end < end) facts.unshift(["for", lengthOf(run, piece)]);
	if (cause !== state || detail)
		facts.unshift([
			"cause",
			causeWords(cause, piece.other && format.task(piece.other.row), detail),
		]);
	return { title: format.sentence(textOf(state)), colour: causeColour(cause), facts };
}

export function callTip(run: Run, call: Piece): Tip {
	return { title: callLook(run).name(call), facts: whenFacts(run, call) };
}

export function periodTip(run: Run, period: Piece): Tip {
	const { cause, detail } = labelOf(run, period);
	return {
		title: format.sentence(causeWords(cause, undefined, detail)),
		colour: causeColour(cause),
		facts: whenFacts(run, period),
	};
}
