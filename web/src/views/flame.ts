// A table of stacks as a flame graph: whole, inverted, or the callers or callees of one function.
// And the differential one of two runs.

import * as address from "../address";
import {
	type FlameLook,
	type Frame,
	type Stack,
	ancestry,
	flameGraph,
	frameTree,
	heaviestMatch,
	showsMatch,
} from "../charts/flame";
import { type Row, type Table, columnOf, sizeOf, sum, textOf } from "../data/table";
import * as format from "../format";
import { type Child, el, fill } from "../ui/dom";
import { focus } from "../ui/focus";
import { button, card, choice, chosen, empty, menu } from "../ui/parts";
import { type Matcher, matcherOf, searchBox } from "../ui/search";
import { csvButton, cutNotice } from "../ui/table";

interface Shape {
	id: string;
	label: string;
	title: string;
	hint: string;
	/** A stack's frames as this shape draws them; none if it leaves the stack out. */
	frames: (frames: string[]) => string[];
}

const CALLEES_BELOW = "Callers are above their callees";
const CALLERS_BELOW = "Callers are below what they called";

/** As for `profile --callers`, a stack counts from the function's outermost call. */
function shapesFor(symbol: string | null): Shape[] {
	const whole: Shape[] = [
		{
			id: "stacks",
			label: "From the root",
			title: "Flame graph",
			hint: CALLEES_BELOW,
			frames: (frames) => frames,
		},
		{
			id: "inverted",
			label: "Inverted",
			title: "Inverted flame graph",
			hint: CALLERS_BELOW,
			frames: (frames) => frames.reverse(),
		},
	];
	if (symbol === null) return whole;
	const name = format.text(symbol);
	return [
		...whole,
		{
			id: "callers",
			label: "Callers",
			title: `Callers of ${name}`,
			hint: CALLERS_BELOW,
			frames: (frames) => frames.slice(0, frames.indexOf(symbol) + 1).reverse(),
		},
		{
			id: "callees",
			label: "Callees",
			title: `Callees of ${name}`,
			hint: CALLEES_BELOW,
			frames: (frames) =>
				frames.includes(symbol) ? frames.slice(frames.indexOf(symbol)) : [],
		},
	];
}

function focusIn(root: Frame): Frame {
	const path = address.get("frame")?.split(";") ?? [];
	return path.reduce<Frame | undefined>((frame, name) => frame?.children.get(name), root) ?? root;
}

function pathOf(frame: Frame): string {
	return ancestry(frame)
		.slice(1)
		.map(({ name }) => name)
		.join(";");
}

function zoom(frame: Frame): void {
	address.go({ frame: pathOf(frame) });
	focus(document.getElementById("flame"));
}

/** The graph with its search, and the tools that go with those. */
function searchable(stacks: Stack[], root: Frame, look: FlameLook): [graph: Child, tools: Child] {
	const matcher = (): Matcher | null =>
		matcherOf("find", () => [...new Set(stacks.flatMap(({ frames }) => frames))]);
	const unseenMatch = (matches: Matcher | null): Frame | undefined =>
		matches && !showsMatch(focusIn(root), matches) ? heaviestMatch(root, matches) : undefined;
	const [graph, found, zooms] = [el("div", ""), el("output", "found"), el("span", "tools")];
	const draw = (): void => {
		const matches = matcher();
		const unseen = unseenMatch(matches);
		const weight = sum(stacks, (stack) =>
			matches && stack.frames.some(matches) ? stack.weight : 0,
		);
		fill(
			found,
			matches &&
				(weight ? `in ${format.share(weight / root.weight)} of the graph` : "in no stack"),
		);
		fill(
			zooms,
			unseen &&
				button("None shows here: go to the largest", "Zoom to a match", () => zoom(unseen)),
			focusIn(root) !== root &&
				Object.assign(
					button("Zoom out", "Show every stack", () => zoom(root)),
					{ id: "zoom-out" },
				),
		);
		fill(graph, flameGraph(focusIn(root), matches, zoom, look));
	};
	const search = (): void => {
		const matches = matcher();
		const unseen = unseenMatch(matches);
		if (matches && unseen)
			address.noteGesture({ frame: pathOf(showsMatch(root, matches) ? root : unseen) });
		draw();
	};
	draw();
	return [graph, [found, searchBox("find", "Find a symbol", search), zooms]];
}

/** `rows` are those of one event. With `weighsTime`, a weight is nanoseconds off the CPU. */
export function flameCard(table: Table, rows: Row[], weighsTime: boolean): Child {
	const shapes = shapesFor(address.get("symbol"));
	const shape =
		shapes.find(
			({ id }) =>
				id ===
				chosen(
					"shape",
					shapes.map((each) => each.id),
				),
		) ?? shapes[0];
	const stacks = rows
		.map(
			(row): Stack => ({
				frames: shape.frames(textOf(row.stack).split(";")),
				weight: sizeOf(row.weight),
				samples: sizeOf(row.samples),
			}),
		)
		.filter(({ frames }) => frames.length);
	const root = frameTree(stacks);
	const facts: FlameLook["facts"] = (frame) => [
		weighsTime
			? ["off the CPU", format.duration(frame.weight)]
			: ["samples", format.count(frame.samples)],
		["of the graph", format.share(frame.weight / root.weight)],
	];
	const [graph, tools] = root.weight
		? searchable(stacks, root, { facts })
		: [empty("No stack on this page has it."), null];
	return card(
		{
			title: shape.title,
			hint: `${shape.hint}, and a frame is as wide as its share${weighsTime ? " of the time off the CPU" : ""}. Click one to zoom.`,
			tools: [
				tools,
				choice(
					"shape",
					shapes.map(({ id, label }) => [id, label]),
					{ frame: null },
				),
				csvButton(table),
			],
		},
		graph,
		el("footer", "", cutNotice(table)),
	);
}

/** From `diff`'s stacks. Each is as wide as the larger of its amounts, so code that is gone shows. */
export function differentialFlameCard(table: Table): Child {
	const events = [...new Set(table.rows.map((row) => textOf(row.event)))];
	const event = chosen("event", events);
	const amount = columnOf(table, "base")?.type === "duration" ? format.duration : format.count;
	const stacks = table.rows
		.filter((row) => textOf(row.event) === event)
		.map((row): Stack => {
			const [before, after] = [sizeOf(row.base), sizeOf(row.new)];
			const frames = textOf(row.stack).split(";");
			return { frames, weight: Math.max(before, after), before, after };
		});
	const root = frameTree(stacks);
	if (!root.weight) return null;
	const facts: FlameLook["facts"] = ({ before, after }) => [
		["base", amount(before)],
		["new", amount(after)],
		["change", `${after < before ? "−" : "+"}${amount(Math.abs(after - before))}`],
	];
	const [graph, tools] = searchable(stacks, root, { facts, isDifferential: true });
	const eventMenu =
		events.length > 1 &&
		menu(
			"event",
			"Event",
			events.map((name) => [name, format.text(name)]),
		);
	return card(
		{
			title: "Differential flame graph",
			hint: `${CALLEES_BELOW}. Red grew and blue shrank, and a stack is as wide as the larger of its two amounts. Click a frame to zoom.`,
			tools: [tools, eventMenu, csvButton(table)],
		},
		graph,
		el("footer", "", cutNotice(table)),
	);
}
