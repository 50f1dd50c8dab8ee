// The small pieces that views are made of.

import * as address from "../address";
import { type Child, el } from "./dom";

export interface CardHead {
	title: Child;
	/** How to read it. */
	hint?: Child;
	tools?: Child;
}

export function card({ title, hint, tools }: CardHead, ...body: Child[]): HTMLElement {
	const words = el("div", "card-words", el("h2", "", title), hint && el("p", "hint", hint));
	return el("section", "card", el("header", "", words, el("div", "tools", tools)), body);
}

/** Side by side; `layout` is a class that gives the widths. */
export function columns(layout: "even" | "wide-left" | "wide-right", ...cards: Child[]): Child {
	const present = cards.filter(Boolean);
	return present.length > 1 ? el("div", `columns ${layout}`, present) : present;
}

export function empty(...words: Child[]): HTMLElement {
	return el("p", "empty", words);
}

export function button(label: string, title: string, onclick: () => void): HTMLButtonElement {
	return el("button", { type: "button", title, onclick }, label);
}

export function link(href: string, label: Child): HTMLElement {
	return el("a", { href }, label);
}

export function swatch(colour: string): HTMLElement {
	return el("i", { className: "swatch", css: { background: colour } });
}

export function legend(entries: [label: Child, colour: string][]): HTMLElement {
	return el(
		"div",
		"legend",
		entries.map(([label, colour]) => el("span", "", swatch(colour), label)),
	);
}

export interface Tile {
	label: string;
	value: string;
	note?: string;
	tone?: "good" | "bad";
}

export function tiles(list: (Tile | false | undefined)[]): HTMLElement {
	const tile = ({ label, value, note, tone }: Tile): HTMLElement =>
		el(
			"div",
			`tile ${tone ?? ""}`,
			el("dt", "", label),
			el("dd", "", value),
			note && el("dd", { className: "hint", title: note }, note),
		);
	return el(
		"dl",
		"tiles",
		list.map((each) => each && tile(each)),
	);
}

/** The one of `values` that the address has under `key`, or else the first. */
export function chosen<T extends string>(key: string, values: readonly T[]): T {
	return values.find((value) => value === address.get(key)) ?? values[0];
}

/** Buttons that set `key` in the address. Nothing, if there is no choice. */
export function choice(key: string, options: [value: string, label: string][]): Child {
	const present = chosen(
		key,
		options.map(([value]) => value),
	);
	const option = ([value, label]: [string, string]): HTMLElement =>
		el(
			"button",
			{
				type: "button",
				id: `${key}-${value}`,
				attributes: { "aria-pressed": String(value === present) },
				onclick: () => address.go({ [key]: value }),
			},
			label,
		);
	return options.length > 1 && el("div", "choice", options.map(option));
}

/** The same as a list, for choices that may be many or long. */
export function menu(
	key: string,
	label: string,
	options: [value: string, label: string][],
	pick = (value: string): void => address.go({ [key]: value }),
): HTMLElement {
	const present = chosen(
		key,
		options.map(([value]) => value),
	);
	const select: HTMLSelectElement = el(
		"select",
		{ id: key, onchange: () => pick(select.value) },
		options.map(([value, words]) =>
			el("option", { value, selected: value === present }, words),
		),
	);
	return el("label", "", label, select);
}

export type Matcher = (text: string) => boolean;

/** Null for an empty search. It ignores case, and also tries the words as a regular expression. */
export function matcherOf(key: string): Matcher | null {
	const words = (address.get(key) ?? "").trim();
	if (!words) return null;
	const lower = words.toLowerCase();
	let pattern: RegExp | null;
	try {
		pattern = new RegExp(words, "i");
	} catch {
		pattern = null;
	}
	return (text) => text.toLowerCase().includes(lower) || pattern?.test(text) === true;
}

/** Keeps its words in the address under `key`. */
export function searchBox(key: string, placeholder: string, changed: () => void): HTMLElement {
	const box: HTMLInputElement = el("input", {
		type: "search",
		id: key,
		placeholder,
		value: address.get(key) ?? "",
		spellcheck: false,
		attributes: { "aria-label": placeholder },
		oninput: () => {
			address.note({ [key]: box.value });
			changed();
		},
	});
	return box;
}

/** A sentence in which no line ends inside a duration or an option. */
export function prose(sentence: string): Child {
	return sentence
		.split(/([\d.]{1,20} [num]?s\b|--[a-z-]+)/)
		.map((part, i) => (i % 2 ? el("span", "unbroken", part) : part));
}

/** A command line, which one click selects. */
export function command(line: string): HTMLElement {
	return el("code", "command", line);
}
