// The one tooltip, for a mouse, a finger and the keyboard.

import { el, fill } from "./dom";
import { swatch } from "./parts";

export interface Tip {
	title: string;
	colour?: string;
	facts: [label: string, value: string][];
	/** What a click would do: "zoom". */
	action?: string;
}

export interface Place {
	clientX: number;
	clientY: number;
	/** As in a PointerEvent, or "keyboard". */
	pointerType: string;
}

const GAP = 14;
const VERBS: Record<string, string | undefined> = { touch: "Tap again", keyboard: "Press Enter" };
const box = el("div", {
	className: "tooltip",
	hidden: true,
	attributes: { role: "tooltip", "aria-live": "polite" },
});

export function hideTip(): void {
	box.hidden = true;
}

export function showTip(tip: Tip, { clientX, clientY, pointerType }: Place): void {
	fill(
		box,
		el("strong", "", tip.colour && swatch(tip.colour), tip.title),
		el(
			"dl",
			"",
			tip.facts.map(([label, value]) => [el("dt", "", label), el("dd", "", value)]),
		),
		tip.action && el("p", "hint", `${VERBS[pointerType] ?? "Click"} to ${tip.action}`),
	);
	if (!box.isConnected) document.body.append(box);
	box.hidden = false;
	const place = (at: number, size: number, room: number): number =>
		Math.max(4, at + GAP + size < room ? at + GAP : at - GAP - size);
	box.style.left = `${place(clientX, box.offsetWidth, document.documentElement.clientWidth)}px`;
	box.style.top = `${window.scrollY + place(clientY, box.offsetHeight, window.innerHeight)}px`;
}

/** A finger leaves as soon as it is lifted, so its tip stays until the next touch. */
export function hideTipOnLeaving(element: HTMLElement): void {
	element.addEventListener("pointerleave", (event) => {
		if (event.pointerType !== "touch") hideTip();
	});
	element.addEventListener("blur", hideTip);
}

export function withTip(element: HTMLElement, tip: () => Tip): HTMLElement {
	element.addEventListener("pointermove", (event) => showTip(tip(), event));
	element.addEventListener("click", ({ clientX, clientY }) =>
		showTip(tip(), { clientX, clientY, pointerType: "touch" }),
	);
	element.addEventListener("focus", () => {
		const { left, width, bottom } = element.getBoundingClientRect();
		if (element.matches(":focus-visible"))
			showTip(tip(), { clientX: left + width / 2, clientY: bottom, pointerType: "keyboard" });
	});
	hideTipOnLeaving(element);
	return element;
}

window.addEventListener("pointerdown", hideTip, true);
