// The small pieces that views are made of.

import * as address from "../address";
import * as format from "../format";
import { type Child, el } from "./dom";

const MORE = 200;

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

/** Buttons that set `key` in the address, and make changes `also`. Nothing, if there is no choice. */
export function choice(
	key: string,
	options: [value: string, label: string][],
	also: address.Changes = {},
): Child {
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
				onclick: () => address.go({ ...also, [key]: value }),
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

/** How many items of a list are shown, and the button that shows more. */
export class Pager {
	constructor(
		private readonly id: string,
		private readonly first: number,
		private readonly redraw: (firstNew: number) => void,
	) {}

	get limit(): number {
		return Math.max(address.getNumber(`${this.id}.rows`) ?? 0, this.first);
	}

	footer(count: number, noun: string): Child {
		const { limit } = this;
		const more = button("Show more", `Show up to ${MORE} more ${noun}`, () => {
			address.note({ [`${this.id}.rows`]: limit + MORE });
			this.redraw(limit);
		});
		more.id = `more-${this.id}`;
		return (
			count > limit && [
				el("span", "", `${format.count(limit)} of ${format.count(count)} ${noun}`),
				more,
			]
		);
	}
}

/** A sentence in which no line ends inside a duration or an option. */
export function prose(sentence: string): Child {
	return sentence
		.split(/([\d.]{1,20} [nuµm]?s\b|--[a-z-]+)/)
		.map((part, i) => (i % 2 ? el("span", "unbroken", part) : part));
}

/** A command line, which one click selects. */
export function command(line: string): HTMLElement {
	return el("code", "command", line);
}

export function warningList(warnings: string[]): Child {
	const item = (warning: string): HTMLElement => el("li", "", prose(format.sentence(warning)));
	return warnings.length > 0 && el("ul", "warnings", warnings.map(item));
}
