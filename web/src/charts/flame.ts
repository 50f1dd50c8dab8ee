// A flame graph, drawn from the root downwards.

import { largest } from "../data/table";
import * as format from "../format";
import { isDark, themed } from "../theme";
import type { Matcher } from "../ui/search";
import { Canvas, type Pen, type Shapes, box, label } from "./canvas";
import { hashOf } from "./colours";
import type { Stop } from "./cursor";

interface Amounts {
	/** Its width. */
	weight: number;
	samples: number;
	/** In a differential graph, what it had in each of two runs. */
	before: number;
	after: number;
}

export interface Frame extends Amounts {
	name: string;
	parent?: Frame;
	children: Map<string, Frame>;
}

export interface Stack extends Partial<Amounts> {
	/** From the root. */
	frames: string[];
	weight: number;
}

/** What a graph's amounts mean. */
export interface FlameLook {
	facts: (frame: Frame) => [name: string, value: string][];
	/** It is coloured by change, and not by name. */
	isDifferential?: boolean;
}

interface Placed {
	frame: Frame;
	x: number;
	width: number;
}

const ROW = 21;
// A canvas cannot be of any height. Deeper frames are reached by zooming.
const MOST_ROWS = 120;
const NARROWEST = 0.4;
const LEAST_SEEN = 2;

function emptyFrame(name: string, parent?: Frame): Frame {
	return { name, parent, children: new Map(), weight: 0, samples: 0, before: 0, after: 0 };
}

export function frameTree(stacks: Stack[]): Frame {
	const root = emptyFrame("all");
	for (const { frames, weight, samples = 0, before = 0, after = 0 } of stacks) {
		let frame: Frame | undefined = root;
		for (const name of frames) {
			const child: Frame = frame.children.get(name) ?? emptyFrame(name, frame);
			frame.children.set(name, child);
			frame = child;
		}
		for (; frame; frame = frame.parent) {
			frame.weight += weight;
			frame.samples += samples;
			frame.before += before;
			frame.after += after;
		}
	}
	return root;
}

/** From the root down to `frame`. */
export function ancestry(frame: Frame): Frame[] {
	const line: Frame[] = [];
	for (let at: Frame | undefined = frame; at; at = at.parent) line.push(at);
	return line.reverse();
}

/** Rows of frames, with places from 0 to 1. The last few callers of the focus stand above it. */
function layOut(focus: Frame): Placed[][] {
	const rows = ancestry(focus)
		.slice(-MOST_ROWS / 4)
		.map((frame) => [{ frame, x: 0, width: 1 }]);
	while (rows.length < MOST_ROWS) {
		const next: Placed[] = [];
		for (const parent of rows[rows.length - 1]) {
			let { x } = parent;
			for (const frame of [...parent.frame.children.values()].sort((a, b) =>
				a.name < b.name ? -1 : 1,
			)) {
				const width = frame.weight / focus.weight;
				if (width * screen.width >= NARROWEST) next.push({ frame, x, width });
				x += width;
			}
		}
		if (!next.length) break;
		rows.push(next);
	}
	return rows;
}

/** Whether a frame that matches would be wide enough to see. */
export function showsMatch(focus: Frame, matches: Matcher): boolean {
	return layOut(focus).some((row) =>
		row.some(
			({ frame, width }) =>
				frame.parent && width * innerWidth >= LEAST_SEEN && matches(frame.name),
		),
	);
}

export function heaviestMatch(root: Frame, matches: Matcher): Frame | undefined {
	let best: Frame | undefined;
	const pending = [...root.children.values()];
	for (let frame = pending.pop(); frame; frame = pending.pop()) {
		if (frame.weight <= (best?.weight ?? 0)) continue;
		if (matches(frame.name)) best = frame;
		else for (const child of frame.children.values()) pending.push(child);
	}
	return best;
}

function frameColour(name: string): string {
	const hash = hashOf(name);
	return `hsl(${14 + (hash % 34)}, ${isDark() ? 72 : 92}%, ${(isDark() ? 56 : 64) + (hash % 11)}%)`;
}

/** The root keeps a small change visible beside a large one. */
function changeColour({ before, after }: Frame, largestChange: number): string {
	const strength = Math.sqrt(Math.abs(after - before) / Math.max(largestChange, 1));
	const lightness = (isDark() ? 72 : 88) - (isDark() ? 10 : 24) * strength;
	return `hsl(${after > before ? 8 : 212}, ${85 * strength}%, ${lightness}%)`;
}

function paintFrame(
	pen: Pen,
	{ frame, x, width }: Placed,
	top: number,
	pixels: number,
	colour: string,
): void {
	const wide = width * pixels;
	box(pen, colour, x * pixels, top, wide > 3 ? wide - 1 : wide, ROW - 1);
	if (wide < 28) return;
	label(pen, format.text(frame.name), x * pixels + 5, top + ROW / 2, {
		colour: themed("ink-on-colour"),
		room: wide - 9,
	});
}

export function flameGraph(
	focus: Frame,
	matches: Matcher | null,
	zoom: (frame: Frame) => void,
	look: FlameLook,
): HTMLElement {
	const rows = layOut(focus);
	const callers = ancestry(focus).slice(0, -1);
	const root = callers[0] ?? focus;
	const largestChange = largest(rows.flat(), ({ frame }) => Math.abs(frame.after - frame.before));
	const colourOf = (frame: Frame): string => {
		if (matches) return themed(frame !== root && matches(frame.name) ? "match" : "other");
		if (frame === root || callers.includes(frame)) return themed("other");
		return look.isDifferential ? changeColour(frame, largestChange) : frameColour(frame.name);
	};
	const { element } = new Canvas("Flame graph", rows.length * ROW, (pen, pixels) => {
		rows.forEach((row, depth) =>
			row.forEach((placed) =>
				paintFrame(pen, placed, depth * ROW, pixels, colourOf(placed.frame)),
			),
		);
		const find: Shapes["find"] = (px, py) => {
			const frame = rows[Math.floor(py / ROW)]?.find(
				({ x, width }) => px >= x * pixels && px < (x + width) * pixels,
			)?.frame;
			return (
				frame && {
					tip: {
						title: format.text(frame.name),
						facts: look.facts(frame),
						action: "zoom",
					},
					open: () => zoom(frame),
				}
			);
		};
		// The keyboard starts at the focus, so that it keeps its place through a zoom.
		const stops = (): Stop[] =>
			rows
				.flatMap((row, depth) => row.map((placed) => ({ ...placed, depth })))
				.sort((a, b) => Number(b.frame === focus) - Number(a.frame === focus))
				.map(({ x, width, depth }) => [(x + width / 2) * pixels, (depth + 0.5) * ROW]);
		return { find, stops };
	});
	element.id = "flame";
	return element;
}
