// Segments that follow each other in time, on a row for each of their owners.

import { themed } from "../theme";
import { type Look, paintStrip } from "../timeline/strip";
import { type Piece, type Range, pieceAt } from "../timeline/tracks";
import { paintAcross, timeScale } from "./axes";
import { Canvas, type Shapes, type Target, box, label } from "./canvas";
import type { Stop } from "./cursor";
import { penBrush } from "./raster";

export interface WaterfallRow {
	title: string;
	/** Follows the title if it fits whole, since half a number would mislead. */
	figure: string;
	/** In time order. */
	pieces: Piece[];
}

const AXIS = 26;
const PITCH = 26;
const GAP = 4;
const WIDEST_GUTTER = 200;

export function waterfall(
	rows: WaterfallRow[],
	range: Range,
	look: Look,
	targetOf: (piece: Piece) => Target,
): HTMLElement {
	const { element } = new Canvas(
		"Waterfall",
		AXIS + rows.length * PITCH,
		(pen, width, bottom) => {
			const area = {
				left: Math.min(WIDEST_GUTTER, width / 2.5),
				top: AXIS - GAP,
				right: width,
				bottom,
			};
			const x = timeScale(range, [area.left, area.right]);
			const perPixel = (range[1] - range[0]) / (area.right - area.left);
			const middleOf = (line: number): number => AXIS + line * PITCH + (PITCH - GAP) / 2;
			const steps = rows
				.flatMap(({ pieces }, line) =>
					pieces.map((piece) => ({ piece, y: middleOf(line) })),
				)
				.sort((a, b) => a.piece.start - b.piece.start);
			paintAcross(pen, area, x, 10);
			steps.forEach(({ piece, y }, i) => {
				if (i)
					box(
						pen,
						themed("line-strong"),
						Math.round(x.at(piece.start)),
						y,
						1,
						steps[i - 1].y - y,
					);
			});
			rows.forEach(({ title, figure, pieces }, line) => {
				const whole = `${title} · ${figure}`;
				const top = AXIS + line * PITCH;
				label(
					pen,
					pen.measureText(whole).width <= area.left - 8 ? whole : title,
					area.left - 8,
					middleOf(line),
					{
						align: "right",
						room: area.left - 8,
						colour: themed("ink"),
					},
				);
				paintStrip(
					{ pen, brush: penBrush(pen) },
					{ ...area, top, bottom: top + PITCH - GAP },
					range,
					pieces,
					look,
				);
			});
			const find: Shapes["find"] = (px, py) => {
				const pieces = rows[Math.floor((py - AXIS) / PITCH)]?.pieces ?? [];
				const piece = pieceAt(pieces, range[0] + (px - area.left) * perPixel, 3 * perPixel);
				return piece && targetOf(piece);
			};
			return {
				find,
				stops: () =>
					steps.map(({ piece, y }): Stop => [x.at((piece.start + piece.end) / 2), y]),
			};
		},
	);
	element.id = "waterfall";
	return element;
}
