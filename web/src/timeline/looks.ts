// The colour, the name and the tooltip of a piece.

import { threadColour } from "../charts/colours";
import type { Run, Task } from "../data/run";
import { textOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import type { Matcher } from "../ui/parts";
import type { Tip } from "../ui/tooltip";
import type { Look } from "./strip";
import { type Piece, STATES, TASK, UNKNOWN } from "./tracks";

export function taskColour(task: Task | undefined): string {
	return task ? threadColour(task.number, textOf(task.row.name)) : themed("other");
}

export function taskMatches(task: Task, matches: Matcher): boolean {
	return matches(textOf(task.row.name)) || matches(textOf(task.row.tid));
}

export function holderOf(run: Run, holds: number): Task | undefined {
	return holds >= TASK ? run.tasks[holds - TASK] : undefined;
}

export function cpuLook(run: Run, matches: Matcher | null = null): Look {
	const colours = [themed("unknown"), themed("other"), ...run.tasks.map(taskColour)];
	const found = matches && [false, false, ...run.tasks.map((task) => taskMatches(task, matches))];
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
		stands: found ? (holds) => found[holds] : undefined,
	};
}

/** A task runs in its own colour, as it does on the CPUs' rows. */
export function stateColour(task: Task | undefined, state: string): string {
	return state === "running" ? taskColour(task) : themed(state);
}

/** A piece that reaches an end of the window may go on beyond it. */
function lengthOf(run: Run, { start, end, busy }: Piece): string {
	const cut = busy === undefined && (start <= 0 || end >= (run.series?.span ?? 0));
	return (cut ? "at least " : "") + format.duration(end - start);
}

export function laneLook(run: Run, task: Task | undefined): Look {
	return {
		colour: (holds) => stateColour(task, STATES[holds]),
		name: ({ holds }) => STATES[holds],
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

export function laneTip(run: Run, piece: Piece): Tip {
	return { title: format.sentence(STATES[piece.holds]), facts: whenFacts(run, piece) };
}
