// A canvas that follows its width and the screen's density, and knows what is under the pointer.

import { themed } from "../theme";
import { el } from "../ui/dom";
import { type Tip, hideTip, showTip } from "../ui/tooltip";

export type Pen = CanvasRenderingContext2D;

export interface Target {
	tip: Tip;
	open?: () => void;
}

export type Finder = (x: number, y: number) => Target | undefined;
export type Painter = (pen: Pen, width: number, height: number) => Finder;

// A pointer that has moved further than this since it was pressed is dragging, not clicking.
const CLICK_SLACK = 4;

export class Canvas {
	readonly element: HTMLCanvasElement;
	private find: Finder = () => undefined;
	private frame = 0;

	/** `description` is for those who cannot see it. */
	constructor(
		description: string,
		height: number,
		private readonly painter: Painter,
	) {
		this.element = el("canvas", {
			css: { height: `${height}px` },
			attributes: { role: "img", "aria-label": description },
		});
		const observer = new ResizeObserver(() => {
			if (this.element.isConnected) this.paint();
			else observer.disconnect();
		});
		observer.observe(this.element);
		this.listen();
	}

	private listen(): void {
		const { element } = this;
		let pressedAt = 0;
		element.addEventListener("pointerleave", hideTip);
		element.addEventListener("pointerdown", (event) => (pressedAt = event.clientX));
		element.addEventListener("pointermove", (event) => {
			const target = event.buttons ? undefined : this.find(event.offsetX, event.offsetY);
			element.classList.toggle("opens", Boolean(target?.open));
			if (target) showTip(target.tip, event);
			else hideTip();
		});
		element.addEventListener("click", (event) => {
			if (Math.abs(event.clientX - pressedAt) > CLICK_SLACK) return;
			this.find(event.offsetX, event.offsetY)?.open?.();
		});
	}

	private paint(): void {
		const { element } = this;
		const pen = element.getContext("2d");
		if (!pen || !element.clientWidth) return;
		element.width = Math.round(element.clientWidth * devicePixelRatio);
		element.height = Math.round(element.clientHeight * devicePixelRatio);
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.font = `12px ${themed("font")}`;
		pen.textBaseline = "middle";
		this.find = this.painter(pen, element.clientWidth, element.clientHeight);
	}

	repaint(): void {
		if (this.frame) return;
		this.frame = requestAnimationFrame(() => {
			this.frame = 0;
			this.paint();
		});
	}
}

export function box(
	pen: Pen,
	colour: string,
	x: number,
	y: number,
	width: number,
	height: number,
): void {
	pen.fillStyle = colour;
	pen.fillRect(x, y, width, height);
}

export interface LabelStyle {
	align?: CanvasTextAlign;
	colour?: string;
	/** Longer text is cut, or left out if too little would remain. */
	room?: number;
}

export function label(pen: Pen, words: string, x: number, y: number, style: LabelStyle = {}): void {
	const { align = "left", colour = themed("muted"), room = Infinity } = style;
	let shown = words.slice(0, 400);
	for (
		let width = pen.measureText(shown).width;
		width > room;
		width = pen.measureText(shown).width
	) {
		const kept = Math.min(shown.length - 2, Math.floor((shown.length * room) / width));
		if (kept < 3) return;
		shown = `${shown.slice(0, kept)}…`;
	}
	pen.textAlign = align;
	pen.fillStyle = colour;
	pen.fillText(shown, x, y);
}
