// A canvas that follows its width and the screen's density, and knows what is under the pointer
// or the keyboard's cursor.

import { themed } from "../theme";
import { el } from "../ui/dom";
import { type Tip, hideTip, hideTipOnLeaving, showTip } from "../ui/tooltip";
import { type Stop, nextStop } from "./cursor";

export type Pen = CanvasRenderingContext2D;

export interface Target {
	tip: Tip;
	open?: () => void;
}

/** What has been painted. */
export interface Shapes {
	find: (x: number, y: number) => Target | undefined;
	/** A point in each shape, for the arrow keys. They start at the first. */
	stops: () => Stop[];
}

export type Painter = (pen: Pen, width: number, height: number) => Shapes;

// A pointer that has moved further than this since it was pressed is dragging, not clicking.
const CLICK_SLACK = 4;
const FINGER_SLACK = 16;

export class Canvas {
	readonly element: HTMLCanvasElement;
	private shapes: Shapes = { find: () => undefined, stops: () => [] };
	private frame = 0;
	/** Where the keyboard is, while it is in the canvas. */
	private cursor?: Stop;

	/** `description` is for those who cannot see it. */
	constructor(
		description: string,
		height: number,
		private readonly painter: Painter,
	) {
		this.element = el("canvas", {
			tabIndex: 0,
			css: { height: `${height}px` },
			attributes: { role: "img", "aria-label": description },
		});
		const observer = new ResizeObserver(() => {
			if (this.element.isConnected) this.paint();
			else observer.disconnect();
		});
		observer.observe(this.element);
		this.listenToPointers();
		this.listenToKeys();
	}

	/** A finger cannot hover, so its first tap shows the tip, and its second opens. */
	private listenToPointers(): void {
		const { element } = this;
		let pressed: PointerEvent | undefined;
		let tapped: Stop = [Infinity, Infinity];
		hideTipOnLeaving(element);
		element.addEventListener("pointerdown", (event) => {
			pressed = event;
			this.moveCursor(undefined);
		});
		element.addEventListener("pointermove", (event) => {
			const { buttons, offsetX, offsetY } = event;
			const target = buttons ? undefined : this.shapes.find(offsetX, offsetY);
			element.classList.toggle("opens", Boolean(target?.open));
			if (target) showTip(target.tip, event);
			else hideTip();
		});
		element.addEventListener("click", ({ clientX, offsetX, offsetY }) => {
			const target = this.shapes.find(offsetX, offsetY);
			const again = Math.hypot(offsetX - tapped[0], offsetY - tapped[1]) < FINGER_SLACK;
			if (!target || !pressed || Math.abs(clientX - pressed.clientX) > CLICK_SLACK) return;
			tapped = [offsetX, offsetY];
			if (target.open && (pressed.pointerType !== "touch" || again)) target.open();
			else showTip(target.tip, pressed);
		});
	}

	private listenToKeys(): void {
		const { element } = this;
		element.addEventListener("focus", () => {
			if (!element.matches(":focus-visible")) return;
			this.paint();
			this.moveCursor(this.shapes.stops()[0]);
		});
		element.addEventListener("blur", () => this.moveCursor(undefined));
		element.addEventListener("keydown", (event) => {
			if (!this.cursor || event.altKey) return;
			const next = nextStop(this.shapes.stops(), this.cursor, event.key);
			if (next) this.moveCursor(next);
			else if (event.key === "Enter") this.shapes.find(...this.cursor)?.open?.();
			else return;
			event.preventDefault();
			event.stopPropagation();
		});
	}

	private moveCursor(stop: Stop | undefined): void {
		if (stop === this.cursor) return;
		this.cursor = stop;
		this.repaint();
		if (!stop) return;
		const y = this.element.getBoundingClientRect().top + stop[1];
		if (y < innerHeight / 5 || y > innerHeight - FINGER_SLACK)
			window.scrollBy(0, y - innerHeight / 2);
	}

	private paintCursor(pen: Pen, [x, y]: Stop): void {
		const { left, top } = this.element.getBoundingClientRect();
		const tip = this.shapes.find(x, y)?.tip;
		pen.beginPath();
		pen.arc(x, y, 6, 0, 2 * Math.PI);
		for (const [colour, width] of [["surface", 5] as const, ["ink", 2] as const]) {
			pen.strokeStyle = themed(colour);
			pen.lineWidth = width;
			pen.stroke();
		}
		if (tip) showTip(tip, { clientX: left + x, clientY: top + y, pointerType: "keyboard" });
		else hideTip();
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
		this.shapes = this.painter(pen, element.clientWidth, element.clientHeight);
		if (this.cursor) this.paintCursor(pen, this.cursor);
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
