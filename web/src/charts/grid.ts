// A shaded grid with a label for each row and column.

import { themed } from "../theme";
import { Canvas, type Target, box, label } from "./canvas";
import { rampColour, rampInk } from "./colours";
import type { Stop } from "./cursor";

export interface GridCell {
	/** From 0 to 1. Null for a total, which is written but not shaded. */
	level: number | null;
	/** For a total: how much of it a bar fills, from 0 to 1. */
	filled?: number;
	text: string;
	target: () => Target;
}

export interface GridRow {
	label: string;
	colour?: string;
	/** By column. */
	cells: (GridCell | undefined)[];
	total?: GridCell;
}

const ROW = 23;
const HEAD = 26;
const LABELS = 190;
const TOTALS = 74;
const WIDEST_CELL = 330;

export function grid(
	description: string,
	headings: string[],
	totalHeading: string,
	rows: GridRow[],
): HTMLElement {
	return new Canvas(description, HEAD + rows.length * ROW, (pen, width) => {
		const labels = Math.min(LABELS, width / 3);
		const left = labels + Math.min(TOTALS, width / 6);
		const pitch = Math.min((width - left) / headings.length, WIDEST_CELL);
		const gap = pitch > 8 ? 1 : 0;
		const headingWidth = pen.measureText(headings[headings.length - 1]).width + 10;
		const stride = 2 ** Math.max(0, Math.ceil(Math.log2(headingWidth / pitch)));
		label(pen, totalHeading, left - 12, HEAD / 2, { align: "right" });
		headings.forEach((words, i) => {
			if (i % stride) return;
			if (stride > 1) label(pen, words, left + i * pitch, HEAD / 2);
			else label(pen, words, left + (i + 0.5) * pitch, HEAD / 2, { align: "center" });
		});
		rows.forEach((row, line) => {
			const top = HEAD + line * ROW;
			const ink = { colour: themed("ink") };
			if (row.colour) box(pen, row.colour, 0, top + 6, 10, 10);
			label(pen, row.label, 17, top + ROW / 2, { ...ink, room: labels - 20 });
			label(pen, row.total?.text ?? "", left - 12, top + ROW / 2, { ...ink, align: "right" });
			box(pen, themed("track"), left, top, pitch * headings.length - gap, ROW - 1);
			row.cells.forEach((cell, i) => {
				if (!cell) return;
				const [from, to] = [
					Math.round(left + i * pitch),
					Math.round(left + (i + 1) * pitch),
				];
				const [filled, wide] = [Math.min(cell.filled ?? 0, 1), to - from - gap];
				if (wide > ROW) box(pen, themed("line-strong"), from, top, wide * filled, ROW - 1);
				else
					box(pen, themed("line-strong"), from, top + ROW - 1, wide, -(ROW - 1) * filled);
				if (cell.level !== null)
					box(pen, rampColour(cell.level), from, top, to - from - gap, ROW - 1);
				if (pitch < 24 || pen.measureText(cell.text).width > pitch - 4) return;
				label(pen, cell.text, (from + to) / 2, top + ROW / 2, {
					align: "center",
					colour: cell.level === null ? ink.colour : rampInk(cell.level),
				});
			});
		});
		for (let i = 1; gap && i < headings.length; i++) {
			box(
				pen,
				themed("surface"),
				Math.round(left + i * pitch) - 1,
				HEAD,
				1,
				rows.length * ROW,
			);
		}
		const middleOf = (line: number): number => HEAD + (line + 0.5) * ROW;
		return {
			find: (x, y) => {
				const row = rows[Math.floor((y - HEAD) / ROW)] as GridRow | undefined;
				return (
					x < left ? row?.total : row?.cells[Math.floor((x - left) / pitch)]
				)?.target();
			},
			stops: () =>
				rows.flatMap((row, line) =>
					row.cells.flatMap((cell, i): Stop[] =>
						cell ? [[left + (i + 0.5) * pitch, middleOf(line)]] : [],
					),
				),
		};
	}).element;
}
