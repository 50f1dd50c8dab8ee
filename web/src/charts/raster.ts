// Fills rectangles pixel by pixel. For a hundred thousand tiny ones in changing colours, that is
// many times as quick as a canvas.

import { el } from "../ui/dom";
import type { Pen } from "./canvas";

export type Brush = (
	colour: string,
	x: number,
	y: number,
	width: number,
	height: number,
	alpha?: number,
) => void;

export function penBrush(pen: Pen): Brush {
	return (colour, x, y, width, height, alpha = 1) => {
		pen.globalAlpha = alpha;
		pen.fillStyle = colour;
		pen.fillRect(x, y, width, height);
		pen.globalAlpha = 1;
	};
}

const channels = new Map<string, number>();

/** As 0xrrggbb, for an opaque colour. A canvas reads any form, and gives it back in this one. */
function channelsOf(pen: Pen, colour: string): number {
	let value = channels.get(colour);
	if (value === undefined) {
		pen.fillStyle = colour;
		value = parseInt(pen.fillStyle.slice(1), 16);
		channels.set(colour, value);
	}
	return value;
}

/** What `paint` fills goes on top of what `pen` has drawn. A later fill replaces an earlier one. */
export function rasterise(
	pen: Pen,
	width: number,
	height: number,
	paint: (brush: Brush) => void,
): void {
	const image = new ImageData(width, height);
	const pixels = new DataView(image.data.buffer);
	paint((colour, x, y, wide, tall, alpha = 1) => {
		const pixel = (channelsOf(pen, colour) << 8) | Math.round(alpha * 255);
		const [left, right] = [Math.max(Math.round(x), 0), Math.min(Math.round(x + wide), width)];
		const bottom = Math.min(Math.round(y + tall), height);
		for (let row = Math.max(Math.round(y), 0); row < bottom; row++) {
			for (let at = left; at < right; at++) pixels.setInt32((row * width + at) * 4, pixel);
		}
	});
	const sheet = el("canvas", { width, height });
	sheet.getContext("2d")?.putImageData(image, 0, 0);
	pen.imageSmoothingEnabled = false;
	pen.drawImage(sheet, 0, 0);
}
