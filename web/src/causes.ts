// The causes among which `breakdown` and `why` divide a task's time: their words and colours.

import { type Cell, textOf } from "./data/table";
import * as format from "./format";
import { themed } from "./theme";

/** Delays first, as in the terminal. */
const WORDS = new Map([
	["task", "behind another task"],
	["throttled", "throttled"],
	["rt_throttled", "real-time throttled"],
	["irq", "interrupt"],
	["softirq", "softirq"],
	["wakeup", "waking up"],
	["lock", "lock"],
	["disk", "disk"],
	["reclaim", "memory reclaim"],
	["page_fault", "page fault"],
	["blocked", "blocked"],
	["running", "running"],
	["peer", "awaiting another task"],
	["timer", "asleep on a timer"],
	["input", "awaiting input"],
	["unknown", "unknown"],
]);
const ORDER = [...WORDS.keys()];
const BEFORE_CULPRIT = new Map([
	["task", "behind"],
	["peer", "awaiting"],
	["lock", "lock held by"],
	["disk", "disk, behind"],
]);

type Value = Cell | undefined;

/** A cause that is new to the page is taken for a delay, and stands first. */
export function causeOrder(cause: Value): number {
	return ORDER.indexOf(textOf(cause));
}

export function isDelay(cause: Value): boolean {
	return causeOrder(cause) < causeOrder("running");
}

export function causeColour(cause: Value): string {
	return themed(textOf(cause)) || themed("other");
}

/** "disk, behind archiver (318): 254,0" */
export function causeWords(cause: Value, culprit?: string, detail?: Value): string {
	const plain = WORDS.get(textOf(cause)) ?? format.words(cause);
	const before = BEFORE_CULPRIT.get(textOf(cause)) ?? `${plain} from`;
	return (culprit ? `${before} ${culprit}` : plain) + (detail ? `: ${format.text(detail)}` : "");
}
