// The keyboard, and the sheet that lists its keys.

import * as address from "./address";
import { toggleTheme } from "./theme";
import { el } from "./ui/dom";
import { button } from "./ui/parts";
import type { Stage, View } from "./views/view";

const KEYS = [
	["1 to 9, 0", "Go to a view"],
	["[  ]", "Previous and next view"],
	["/  Esc", "Search, and clear the search"],
	["Tab", "Go to the next link, table or chart"],
	["Arrows  Enter", "Walk a table or a chart, and open what is there"],
	["w  s", "Zoom the timeline in and out"],
	["a  d  ←  →", "Pan the timeline"],
	["f", "Fit the whole trace"],
	["n  p", "Next and previous stall"],
	["t", "Light or dark"],
	["?", "This list"],
];

export function showKeys(): void {
	const sheet: HTMLDialogElement = el(
		"dialog",
		{ onclose: () => sheet.remove() },
		el("h2", "", "Keys"),
		el(
			"dl",
			"",
			KEYS.map(([keys, meaning]) => [
				el("dt", "", el("kbd", "", keys)),
				el("dd", "", meaning),
			]),
		),
		el(
			"p",
			"hint",
			"The address holds the view, its zoom and its selection, so a link shows what you see.",
		),
		button("Close", "Close (Esc)", () => sheet.close()),
	);
	document.body.append(sheet);
	sheet.showModal();
}

function press(key: string, stage: Stage, views: View[], present: View): boolean {
	const step = (by: number): View =>
		views[(views.indexOf(present) + by + views.length) % views.length];
	const view =
		key === "]"
			? step(1)
			: key === "["
				? step(-1)
				: (views["1234567890".indexOf(key)] as View | undefined);
	if (view) address.follow(address.linkTo(view.id));
	else if (key === "/") document.querySelector<HTMLElement>("input[type=search]")?.focus();
	else if (key === "t") toggleTheme();
	else if (key === "?") showKeys();
	else return stage.onKey?.(key) ?? false;
	return true;
}

export function keyHandler(
	stage: Stage,
	views: View[],
	present: View,
): (event: KeyboardEvent) => void {
	return (event) => {
		const { target, key } = event;
		if (event.ctrlKey || event.metaKey || event.altKey) return;
		if (document.querySelector("dialog")) return;
		if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
			if (key === "Escape") target.blur();
		} else if (press(key, stage, views, present)) {
			event.preventDefault();
		}
	};
}
