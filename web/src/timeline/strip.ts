// Paints one row of pieces.

import type { Area } from "../charts/axes";
import { type Pen, label } from "../charts/canvas";
import type { Brush } from "../charts/raster";
import { themed } from "../theme";
import { type Piece, type Range, firstAfter } from "./tracks";

export interface Look {
	colour: (holds: number) => string;
	name: (piece: Piece) => string;
	/** Follows the name if it fits whole, since half a number would mislead. */
	figure?: (piece: Piece) => string;
	/** Whether it is stronger than the others, which a search has left out. */
	stands?: (holds: number) => boolean;
}

/** The pen writes, and the brush fills. */
export interface Tools {
	pen: Pen;
	brush: Brush;
}

/** Lower rows have no text. */
export const LABEL_HEIGHT = 14;
const FADED = 0.16;
const LEAST_LABEL = 30;
const LEAST_HEIGHT = 2;
const THIN = 6;

/**
 * A piece narrower than a pixel joins the others there. They become one bar, as high as their share
 * of the pixel, in the colour of the longest; so a busy stretch looks busy at any zoom.
 */
class Crowd {
	private pixel = -1;
	private covered = 0;
	private longest = 0;
	private holds = 0;

	constructor(
		private readonly paint: (holds: number, x: number, width: number, part: number) => void,
	) {}

	add(pixel: number, width: number, weight: number, holds: number): void {
		if (pixel !== this.pixel) this.flush();
		this.pixel = pixel;
		this.covered += width;
		if (weight >= this.longest) [this.longest, this.holds] = [weight, holds];
	}

	flush(): void {
		if (this.pixel >= 0) this.paint(this.holds, this.pixel, 1, this.covered);
		this.pixel = -1;
		this.covered = this.longest = 0;
	}
}

function paintName(pen: Pen, look: Look, piece: Piece, x: number, y: number, width: number): void {
	const room = width - 8;
	const whole = `${look.name(piece)} ${look.figure?.(piece) ?? ""}`;
	const colour = themed(look.stands?.(piece.holds) === false ? "muted" : "ink-on-colour");
	label(pen, pen.measureText(whole).width <= room ? whole : look.name(piece), x + 5, y + 0.5, {
		colour,
		room,
	});
}

/** `range` is the time that `area` shows; only the pieces that meet `within` are painted. */
export function paintStrip(
	{ pen, brush }: Tools,
	area: Area,
	range: Range,
	pieces: Piece[],
	look: Look,
	within = range,
): void {
	const height = area.bottom - area.top;
	const scale = (area.right - area.left) / (range[1] - range[0]);
	const [from, to] = [Math.max(range[0], within[0]), Math.min(range[1], within[1])];
	const xOf = (time: number): number =>
		area.left + (Math.min(Math.max(time, from), to) - range[0]) * scale;
	const paint = (holds: number, x: number, width: number, part: number): void => {
		const alpha = look.stands?.(holds) === false ? FADED : 1;
		const tall = Math.min(Math.max(Math.round(height * part), LEAST_HEIGHT), height);
		// A row too thin to show load by height shows it by strength.
		if (height < THIN)
			brush(
				look.colour(holds),
				x,
				area.top,
				width,
				height,
				alpha * Math.min(0.1 + 0.9 * part, 1),
			);
		else brush(look.colour(holds), x, area.bottom - tall, width, tall, alpha);
	};
	const crowd = new Crowd(paint);

	for (let i = firstAfter(pieces, from); i < pieces.length && pieces[i].start < to; i++) {
		const piece = pieces[i];
		const [left, right] = [xOf(piece.start), xOf(piece.end)];
		const busy = piece.busy ?? 1;
		if (piece.unknown)
			brush(themed("unknown"), left, area.top, right - left, height * piece.unknown);
		if (!busy) continue;
		if (right - left < 1) {
			// What a search has found wins its pixel.
			const width = (right - left) * busy;
			crowd.add(
				Math.floor(left),
				width,
				width + Number(look.stands?.(piece.holds) ?? 0),
				piece.holds,
			);
			continue;
		}
		const x = Math.round(left);
		const width = Math.round(right) - x - Number(right - left > 6 && piece.busy === undefined);
		crowd.flush();
		paint(piece.holds, x, width, busy);
		if (width >= LEAST_LABEL && height * busy >= LABEL_HEIGHT) {
			paintName(pen, look, piece, x, area.bottom - (height * busy) / 2, width);
		}
	}
	crowd.flush();
}
