// Scales, their ticks, and the grid that they make.

import * as format from "../format";
import { themed } from "../theme";
import { type Pen, box, label } from "./canvas";

export interface Tick {
	value: number;
	text: string;
}

export interface Scale {
	/** From a value to a pixel. */
	at: (value: number) => number;
	ticks: Tick[];
}

export interface Area {
	left: number;
	top: number;
	right: number;
	bottom: number;
}

type Pair = [from: number, to: number];

export function contains(area: Area, x: number, y: number): boolean {
	return x >= area.left && x < area.right && y >= area.top && y < area.bottom;
}

/** 1, 2 or 5 times a power of ten, and no less than 1. */
function roundStep(least: number): number {
	const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
	return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function linearScale(
	[from, to]: Pair,
	[start, end]: Pair,
	spacing: number,
	text: (value: number, step: number) => string,
): Scale {
	const step = roundStep(((to - from) * spacing) / Math.abs(end - start));
	const ticks: Tick[] = [];
	for (let i = Math.ceil(from / step); i * step <= to && ticks.length < 100; i++) {
		ticks.push({ value: i * step, text: text(i * step, step) });
	}
	return { at: (value) => start + ((value - from) / (to - from)) * (end - start), ticks };
}

/** Its ticks have as many digits as tell them apart. */
export function timeScale(range: Pair, pixels: Pair): Scale {
	const [unit, name] = range[1] >= 1e9 ? [1e9, "s"] : range[1] >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
	return linearScale(range, pixels, 92, (value, step) => {
		const digits = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
		return value ? `${(value / unit).toFixed(digits)} ${name}` : "0";
	});
}

/** With a tick at each power of ten, or at 1, 2 and 5 where there is room. */
export function logScale(
	[from, to]: Pair,
	[start, end]: Pair,
	spacing: number,
	text: (value: number) => string,
): Scale {
	const decades = Math.log10(to / from);
	const perDecade = Math.abs(end - start) / decades;
	const factors = perDecade > spacing * 3.3 ? [1, 2, 5] : [1];
	const stride = Math.ceil(spacing / perDecade);
	const ticks: Tick[] = [];
	for (let power = Math.floor(Math.log10(from)); 10 ** power <= to; power += stride) {
		for (const value of factors.map((factor) => factor * 10 ** power)) {
			if (value >= from * 0.999 && value <= to * 1.001)
				ticks.push({ value, text: text(value) });
		}
	}
	const at = (value: number): number =>
		start + (Math.log10(Math.max(value, from) / from) / decades) * (end - start);
	return { at, ticks };
}

export function durationScale(range: Pair, pixels: Pair, spacing: number): Scale {
	return logScale(range, pixels, spacing, format.roundDuration);
}

/** Upright grid lines, with their labels at height `y`. */
export function paintAcross(pen: Pen, area: Area, scale: Scale, y = area.bottom + 13): void {
	const width = pen.canvas.clientWidth;
	for (const { value, text } of scale.ticks) {
		const x = Math.round(scale.at(value));
		const half = pen.measureText(text).width / 2;
		box(pen, themed("grid"), x, area.top, 1, area.bottom - area.top);
		label(pen, text, Math.min(x, width - half), y, { align: "center" });
	}
}

export function paintUp(pen: Pen, area: Area, scale: Scale): void {
	for (const { value, text } of scale.ticks) {
		const y = Math.round(scale.at(value));
		box(pen, themed("grid"), area.left, y, area.right - area.left, 1);
		label(pen, text, area.left - 8, y, { align: "right" });
	}
}

/** Both grids and both titles. Leave 70 pixels to the left of the area, and 44 below it. */
export function paintAxes(pen: Pen, area: Area, x: [Scale, string], y: [Scale, string]): void {
	paintAcross(pen, area, x[0]);
	paintUp(pen, area, y[0]);
	box(pen, themed("line-strong"), area.left, area.bottom, area.right - area.left, 1);
	label(pen, x[1], (area.left + area.right) / 2, area.bottom + 34, { align: "center" });
	pen.save();
	pen.rotate(-Math.PI / 2);
	label(pen, y[1], -(area.top + area.bottom) / 2, 8, { align: "center" });
	pen.restore();
}

export function plotArea(width: number, height: number, top = 10): Area {
	return { left: 70, top, right: width - 12, bottom: height - 44 };
}
