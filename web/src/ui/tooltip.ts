import { el, fill } from "./dom";
import { swatch } from "./parts";

export interface Tip {
	title: string;
	colour?: string;
	facts: [label: string, value: string][];
	/** What a click would do. */
	action?: string;
}

const GAP = 14;
const box = el("div", { className: "tooltip", hidden: true, attributes: { role: "tooltip" } });

export function hideTip(): void {
	box.hidden = true;
}

export function showTip(tip: Tip, event: MouseEvent): void {
	fill(
		box,
		el("strong", "", tip.colour && swatch(tip.colour), tip.title),
		el(
			"dl",
			"",
			tip.facts.map(([label, value]) => [el("dt", "", label), el("dd", "", value)]),
		),
		tip.action && el("p", "hint", tip.action),
	);
	if (!box.isConnected) document.body.append(box);
	box.hidden = false;
	const place = (at: number, size: number, room: number): string =>
		`${Math.max(4, at + GAP + size < room ? at + GAP : at - GAP - size)}px`;
	box.style.left = place(event.clientX, box.offsetWidth, document.documentElement.clientWidth);
	box.style.top = place(event.clientY, box.offsetHeight, window.innerHeight);
}

export function withTip(element: HTMLElement, tip: () => Tip): HTMLElement {
	element.addEventListener("pointermove", (event) => showTip(tip(), event));
	element.addEventListener("pointerleave", hideTip);
	return element;
}
