// The CPUs that one task ran on, over time.

import { paintAcross, timeScale } from "../charts/axes";
import { Canvas, type Shapes, box, label } from "../charts/canvas";
import type { Stop } from "../charts/cursor";
import { penBrush } from "../charts/raster";
import type { Run } from "../data/run";
import { themed } from "../theme";
import { cpuLook, cpuTip } from "./looks";
import { paintStrip } from "./strip";
import { type Piece, type Range, pieceAt } from "./tracks";

const GUTTER = 70;
const AXIS = 24;

export function placesChart(
	run: Run,
	span: number,
	places: [number, Piece[]][],
	open: (piece: Piece) => void,
): HTMLElement {
	const pitch = Math.min(Math.max(Math.floor(200 / places.length), 3), 30);
	const stride = Math.ceil(14 / pitch);
	const look = { ...cpuLook(run), name: () => "" };
	const range: Range = [0, span];
	return new Canvas(
		"The task's CPUs over time",
		places.length * pitch + AXIS,
		(pen, width, height) => {
			const area = { left: GUTTER, top: 0, right: width - 12, bottom: height - AXIS };
			const pixels = area.right - area.left;
			paintAcross(pen, area, timeScale(range, [area.left, area.right]));
			places.forEach(([cpu, pieces], i) => {
				const row = {
					...area,
					top: i * pitch,
					bottom: (i + 1) * pitch - Math.floor(pitch / 8),
				};
				if (i % stride === 0)
					label(pen, `CPU ${cpu}`, GUTTER - 10, row.top + Math.max(pitch / 2, 7), {
						align: "right",
					});
				box(pen, themed("track"), row.left, row.top, pixels, row.bottom - row.top);
				paintStrip({ pen, brush: penBrush(pen) }, row, range, pieces, look);
			});
			const find: Shapes["find"] = (x, y) => {
				const pieces = places[Math.floor(y / pitch)]?.[1] ?? [];
				const piece = pieceAt(pieces, ((x - GUTTER) / pixels) * span, (3 * span) / pixels);
				return (
					piece && {
						tip: { ...cpuTip(run, piece), action: "see it on the timeline" },
						open: () => open(piece),
					}
				);
			};
			const stops = (): Stop[] =>
				places.flatMap(([, pieces], i) =>
					pieces.map(
						({ start, end }): Stop => [
							GUTTER + ((start + end) / 2 / span) * pixels,
							(i + 0.5) * pitch,
						],
					),
				);
			return { find, stops };
		},
	).element;
}
