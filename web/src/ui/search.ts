// Search boxes, and what their words match.

import * as address from "../address";
import type { Row } from "../data/table";
import * as format from "../format";
import { el } from "./dom";

export type Matcher = (text: string) => boolean;

// "[perf]" and "audio (250)" are names, even when nothing here is called so.
const PRINTED_NAME = /^\[[^\]]*\]$|\(\d+\)$/;

function patternOf(words: string): RegExp | null {
	try {
		return PRINTED_NAME.test(words) ? null : new RegExp(words, "i");
	} catch {
		return null;
	}
}

/**
 * Null for an empty search. It ignores case. The words are plain text if any of `names` holds
 * them, and otherwise a regular expression.
 */
export function matcherOf(key: string, names: () => string[]): Matcher | null {
	const words = (address.get(key) ?? "").trim();
	if (!words) return null;
	const lower = words.toLowerCase();
	const holds: Matcher = (text) => text.toLowerCase().includes(lower);
	const pattern = names().some(holds) ? null : patternOf(words);
	return pattern ? (text) => pattern.test(text) : holds;
}

/** The same for items that each go by several names. */
export function finderOf<T>(
	key: string,
	items: T[],
	namesOf: (item: T) => string[],
): ((item: T) => boolean) | null {
	const matches = matcherOf(key, () => items.flatMap(namesOf));
	return matches && ((item) => namesOf(item).some(matches));
}

/** Each way in which the page prints a task. */
export function taskNames(row: Row): string[] {
	return [format.text(row.name), format.text(row.tid), format.task(row)];
}

/** Keeps its words in the address under `key`. Esc empties it. */
export function searchBox(key: string, placeholder: string, changed: () => void): HTMLElement {
	const search = (): void => {
		address.note({ [key]: box.value });
		changed();
	};
	const box: HTMLInputElement = el("input", {
		type: "search",
		id: key,
		placeholder,
		value: address.get(key) ?? "",
		spellcheck: false,
		attributes: { "aria-label": placeholder },
		oninput: search,
		onkeydown: (event) => {
			if (event.key !== "Escape" || !box.value) return;
			box.value = "";
			search();
		},
	});
	return box;
}
