// The whole trace in one thin strip: where the timeline is, and where the stalls are.

import { Canvas, box, label } from "../charts/canvas";
import type { Run } from "../data/run";
import * as format from "../format";
import { themed } from "../theme";
import { GUTTER } from "./chart";
import { markOf } from "./stalls";
import type { Viewport } from "./viewport";

const HEIGHT = 22;
const REACH = 4;

export function minimap(run: Run, viewport: Viewport, openStall: (index: number) => void): Canvas {
	return new Canvas(
		"The part of the trace that is shown, and its stalls",
		HEIGHT,
		(pen, width) => {
			const scale = (width - GUTTER) / viewport.span;
			const xOf = (time: number): number =>
				GUTTER + Math.min(Math.max(time, 0), viewport.span) * scale;
			const stalls = run.rows("stalls");
			const places = stalls.map((stall) => (markOf(run, stall)?.range ?? [0, 0]).map(xOf));
			const [left, right] = viewport.range.map(xOf);
			label(pen, "full range", GUTTER - 12, HEIGHT / 2, { align: "right" });
			box(pen, themed("track"), GUTTER, 3, width - GUTTER, HEIGHT - 6);
			box(pen, themed("selection"), left, 1, right - left, HEIGHT - 2);
			for (const [from, to] of places)
				box(pen, themed("waiting"), from, 7, Math.max(to - from, 3), HEIGHT - 14);
			pen.strokeStyle = themed("accent");
			pen.strokeRect(
				Math.round(left) + 0.5,
				0.5,
				Math.max(Math.round(right - left) - 1, 1),
				HEIGHT - 1,
			);
			return (x) => {
				const index = places.findIndex(
					([from, to]) => x >= from - REACH && x <= to + REACH,
				);
				const time = (x - GUTTER) / scale;
				if (time < 0) return undefined;
				if (index < 0) {
					return {
						tip: {
							title: format.duration(time),
							facts: [],
							action: "Click to move there",
						},
						open: () =>
							viewport.show([time - viewport.width / 2, time + viewport.width / 2]),
					};
				}
				const stall = stalls[index];
				return {
					tip: {
						title: format.task(stall),
						facts: [[format.text(stall.state), format.duration(stall.duration_ns)]],
						action: "Click to see why",
					},
					open: () => openStall(index),
				};
			};
		},
	);
}
