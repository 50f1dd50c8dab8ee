// A flame graph, drawn from the root downwards.

import * as format from "../format";
import { isDark, themed } from "../theme";
import type { Matcher } from "../ui/search";
import { Canvas, type Pen, type Shapes, box, label } from "./canvas";
import { hashOf } from "./colours";
import type { Stop } from "./cursor";

export interface Frame {
	name: string;
	parent?: Frame;
	children: Map<string, Frame>;
	weight: number;
	samples: number;
}

export interface Stack {
	/** From the root. */
	frames: string[];
	weight: number;
	samples: number;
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

export function frameTree(stacks: Stack[]): Frame {
	const root: Frame = { name: "all", children: new Map(), weight: 0, samples: 0 };
	for (const { frames, weight, samples } of stacks) {
		let frame: Frame | undefined = root;
		for (const name of frames) {
			const child: Frame = frame.children.get(name) ?? {
				name,
				parent: frame,
				children: new Map(),
				weight: 0,
				samples: 0,
			};
			frame.children.set(name, child);
			frame = child;
		}
		for (; frame; frame = frame.parent) {
			frame.weight += weight;
			frame.samples += samples;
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
	weighsTime: boolean,
): HTMLElement {
	const rows = layOut(focus);
	const callers = ancestry(focus).slice(0, -1);
	const root = callers[0] ?? focus;
	const colourOf = (frame: Frame): string => {
		if (matches) return themed(frame !== root && matches(frame.name) ? "match" : "other");
		return frame === root || callers.includes(frame)
			? themed("other")
			: frameColour(frame.name);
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
						facts: [
							weighsTime
								? ["off the CPU", format.duration(frame.weight)]
								: ["samples", format.count(frame.samples)],
							["of the graph", format.share(frame.weight / root.weight)],
						],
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
