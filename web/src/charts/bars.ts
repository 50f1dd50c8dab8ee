// Level bars, each a stack of named parts.

import { groupBy, largest, sum } from "../data/table";
import { themed } from "../theme";
import { type Child, el, fill } from "../ui/dom";
import { focus } from "../ui/focus";
import { Pager, legend, link } from "../ui/parts";
import { type Tip, withTip } from "../ui/tooltip";
import { categoryColour } from "./colours";

export interface Part {
	name: string;
	size: number;
	facts: Tip["facts"];
	colour?: string;
	/** What earns it a colour, if not its size. */
	weight?: number;
}

export interface Bar {
	label: string;
	href?: string;
	parts: Part[];
	/** What stands after it. */
	figure?: string;
}

export interface BarOptions {
	/** The size that fills the width: this, each bar's own, or by default the longest bar's. */
	full?: number | "own";
	/** Writes the parts' names in them, as far as they fit. */
	named?: boolean;
	/** Writes a size, for a ruler under bars that have no figures. */
	ruler?: (size: number) => string;
	/** How many bars are shown at first. */
	first?: number;
	/** The parts that the legend lists, in order, if not the bars' own. */
	legend?: Part[];
}

const OTHERS = "others";
const COLOURED_PARTS = 10;
const FIRST_BARS = 16;

function lengthOf(bar: Bar): number {
	return sum(bar.parts, (part) => part.size);
}

/** The arrow keys walk a bar's parts, each with its tip. */
function walkParts({ key, target, currentTarget }: KeyboardEvent): void {
	const part = target as Element;
	const next =
		key === "ArrowRight"
			? target === currentTarget
				? part.firstElementChild
				: part.nextElementSibling
			: key === "ArrowLeft" && target !== currentTarget && part.previousElementSibling;
	if (next instanceof HTMLElement) focus(next);
}

/** In order of first sight. Parts that bring no colour get one by their size; small ones get none. */
function coloursOf(parts: Part[]): Map<string, string> {
	const kinds = [...groupBy(parts, (part) => part.name)].map(([name, same]) => ({
		name,
		colour: same[0].colour,
		weight: sum(same, (part) => part.weight ?? part.size),
	}));
	const foremost = kinds.filter((kind) => !kind.colour).sort((a, b) => b.weight - a.weight);
	foremost.slice(0, COLOURED_PARTS).forEach((kind, i) => (kind.colour = categoryColour(i)));
	return new Map(kinds.flatMap(({ name, colour }) => (colour ? [[name, colour]] : [])));
}

/** `id` is its name in the address. */
export function bars(id: string, list: Bar[], options: BarOptions = {}): HTMLElement {
	const parts = list.flatMap((bar) => bar.parts).filter((part) => part.size > 0);
	const colours = coloursOf(parts);
	const longest = largest(list, lengthOf);
	const piece = (part: Part, full: number): Child => {
		const colour = part.colour ?? colours.get(part.name) ?? themed("other");
		const css = { width: `${(100 * part.size) / full}%`, background: colour };
		const words = options.named && part.size / full > 0.06 && el("span", "", part.name);
		return (
			part.size > 0 &&
			withTip(el("div", { css, tabIndex: -1 }, words), () => ({
				title: part.name,
				colour,
				facts: part.facts,
			}))
		);
	};
	const line = (bar: Bar): Child => {
		const full = options.full === "own" ? lengthOf(bar) : (options.full ?? longest);
		return [
			el(
				"div",
				{ className: "bar-label", title: bar.label },
				bar.href ? link(bar.href, bar.label) : bar.label,
			),
			el(
				"div",
				{
					className: options.full ? "bar whole" : "bar",
					tabIndex: 0,
					onkeydown: walkParts,
				},
				bar.parts.map((part) => piece(part, full)),
			),
			el("div", "bar-figure", bar.figure),
		];
	};
	const key = [...(options.legend ? coloursOf(options.legend) : colours)].filter(
		([name]) => name !== OTHERS,
	);
	if (parts.some((part) => !colours.has(part.name))) key.push([OTHERS, themed("other")]);

	const width = typeof options.full === "number" ? options.full : longest;
	const ruler =
		options.ruler &&
		el(
			"div",
			"ruler",
			[0, 0.5, 1].map((part) => el("span", "", options.ruler?.(width * part))),
		);
	const chart = el("div", "bar-chart");
	const pager = new Pager(id, options.first ?? FIRST_BARS, (firstNew) => {
		draw();
		focus(chart.querySelectorAll<HTMLElement>(".bar")[firstNew]);
	});
	const draw = (): void =>
		fill(
			chart,
			el("div", "bars", list.slice(0, pager.limit).map(line), ruler),
			key.length > 0 && legend(key),
			el("footer", "", pager.footer(list.length, "bars")),
		);
	chart.dataset.bars = id;
	draw();
	return chart;
}
