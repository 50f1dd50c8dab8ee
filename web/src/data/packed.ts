// Reads what src/base/pack.h writes.

import type { HeatData, HeatLayers } from "./page";

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const VALUES = new Uint8Array(128);
for (let i = 0; i < DIGITS.length; i++) VALUES[DIGITS.charCodeAt(i)] = i;

export function unpack(text: string): number[] {
	const numbers: number[] = [];
	// Multiplication, since JavaScript's shifts stop at 32 bits.
	for (let i = 0, value = 0, scale = 1; i < text.length; i++) {
		const digit = VALUES[text.charCodeAt(i)];
		value += (digit & 31) * scale;
		scale *= 32;
		if (digit < 32) {
			numbers.push(value);
			value = 0;
			scale = 1;
		}
	}
	return numbers;
}

export function signed(value: number): number {
	return value % 2 ? -(value + 1) / 2 : value / 2;
}

export interface HeatCell {
	column: number;
	row: number;
	value: number;
	/** Its longest interval, if the page had room. `task` is a number. */
	longest?: { task: number; start: number; end: number };
}

/** The cells of a sparse layer that has `rows` to a column. */
export function unpackCells(text: string | undefined, rows: number): HeatCell[] {
	const numbers = unpack(text ?? "");
	const cells: HeatCell[] = [];
	for (let i = 0, at = 0; i < numbers.length; i += 2) {
		at += numbers[i];
		cells.push({ column: Math.floor(at / rows), row: at % rows, value: numbers[i + 1] });
	}
	return cells;
}

/** The same for a layer of durations, whose columns are `step` wide. */
export function unpackDurations(
	{ edges, step }: HeatData,
	layers: HeatLayers,
	name: string,
): HeatCell[] {
	const cells = unpackCells(layers[name], edges.length);
	const numbers = unpack(layers[`${name}.longest`] ?? "");
	let at = 0;
	for (const cell of cells) {
		const task = numbers[at++] - 1;
		if (!(task >= 0)) continue;
		const end = cell.column * step + numbers[at++];
		cell.longest = { task, start: end - numbers[at++], end };
	}
	return cells;
}
