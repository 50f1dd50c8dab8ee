// The stretch of time that the timeline shows, and the gestures that change it.

import * as address from "../address";
import type { Range } from "./tracks";

const NARROWEST_NS = 50;
const KEY_ZOOM = 1.6;
const KEY_PAN = 0.2;

/** How far into a canvas of this width time starts. The rows' titles stand before it. */
export function gutterOf(width: number): number {
	return width < 600 ? 66 : 104;
}

export class Viewport {
	range: Range;
	/** What a drag with Shift has covered so far. */
	selection: Range | null = null;
	changed = (): void => undefined;

	/** The address overrides `first`. */
	constructor(
		readonly span: number,
		first: Range,
	) {
		this.range = this.bounded([
			address.getNumber("from") ?? first[0],
			address.getNumber("to") ?? first[1],
		]);
	}

	get width(): number {
		return this.range[1] - this.range[0];
	}

	private bounded([from, to]: Range): Range {
		const width = Math.min(Math.max(to - from, NARROWEST_NS), this.span);
		const start = Math.min(Math.max(from, 0), this.span - width);
		return [start, start + width];
	}

	show(range: Range): void {
		this.range = this.bounded(range);
		address.noteGesture({ from: Math.round(this.range[0]), to: Math.round(this.range[1]) });
		this.changed();
	}

	/** Above 1 zooms in. `anchor` is the place, from 0 to 1, that stays where it is. */
	zoom(factor: number, anchor = 0.5): void {
		const width = Math.max(this.width / factor, NARROWEST_NS);
		const from = this.range[0] + (this.width - width) * anchor;
		this.show([from, from + width]);
	}

	/** By a part of what is shown. */
	pan(part: number): void {
		this.show([this.range[0] + this.width * part, this.range[1] + this.width * part]);
	}

	reset(): void {
		this.show([0, this.span]);
	}

	/** Returns whether the key meant something. */
	press(key: string): boolean {
		if (["w", "+", "="].includes(key)) this.zoom(KEY_ZOOM);
		else if (["s", "-"].includes(key)) this.zoom(1 / KEY_ZOOM);
		else if (["a", "ArrowLeft"].includes(key)) this.pan(-KEY_PAN);
		else if (["d", "ArrowRight"].includes(key)) this.pan(KEY_PAN);
		else if (key === "f") this.reset();
		else return false;
		return true;
	}

	/** Over the gutter, the wheel scrolls the page. */
	steerBy(element: HTMLElement): void {
		const placeOf = (event: MouseEvent): number => {
			const gutter = gutterOf(element.clientWidth);
			return (event.offsetX - gutter) / (element.clientWidth - gutter);
		};
		let grip: number | null = null;
		element.addEventListener(
			"wheel",
			(event) => {
				if (placeOf(event) < 0) return;
				const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
				event.preventDefault();
				if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
					this.pan((event.deltaX * pixels) / element.clientWidth);
				else this.zoom(Math.exp((-event.deltaY * pixels) / 350), placeOf(event));
			},
			{ passive: false },
		);
		element.addEventListener("pointerdown", (event) => {
			if (event.button || placeOf(event) < 0) return;
			element.setPointerCapture(event.pointerId);
			grip = this.range[0] + placeOf(event) * this.width;
			this.selection = event.shiftKey ? [grip, grip] : null;
		});
		element.addEventListener("pointermove", (event) => {
			if (grip === null) return;
			const time = this.range[0] + placeOf(event) * this.width;
			if (this.selection) this.selection = [Math.min(grip, time), Math.max(grip, time)];
			if (this.selection) this.changed();
			else this.pan((grip - time) / this.width);
		});
		element.addEventListener("lostpointercapture", () => {
			const { selection } = this;
			grip = this.selection = null;
			if (selection) this.show(selection[1] > selection[0] ? selection : this.range);
		});
	}
}

/** An interval with some of what surrounds it. */
export function around([from, to]: Range): Range {
	const margin = (to - from) * 0.45;
	return [from - margin, to + margin];
}
