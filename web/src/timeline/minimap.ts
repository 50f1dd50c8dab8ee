// The whole trace in one thin strip: where the timeline is, and where the stalls are.

import { Canvas, type Shapes, box, label } from "../charts/canvas";
import type { Run } from "../data/run";
import type { Row } from "../data/table";
import * as format from "../format";
import { intervalOf } from "../selection";
import { themed } from "../theme";
import { type Viewport, gutterOf } from "./viewport";

const HEIGHT = 22;
const REACH = 4;

export function minimap(run: Run, viewport: Viewport, openStall: (stall: Row) => void): Canvas {
	return new Canvas(
		"The part of the trace that is shown, and its stalls",
		HEIGHT,
		(pen, width) => {
			const gutter = gutterOf(width);
			const scale = (width - gutter) / viewport.span;
			const xOf = (time: number): number =>
				gutter + Math.min(Math.max(time, 0), viewport.span) * scale;
			const stalls = run.rows("stalls");
			const places = stalls.map((stall) =>
				(intervalOf(run, stall, "")?.range ?? [0, 0]).map(xOf),
			);
			const [left, right] = viewport.range.map(xOf);
			label(pen, "full range", gutter - 8, HEIGHT / 2, { align: "right" });
			box(pen, themed("track"), gutter, 3, width - gutter, HEIGHT - 6);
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
			const find: Shapes["find"] = (x) => {
				const index = places.findIndex(
					([from, to]) => x >= from - REACH && x <= to + REACH,
				);
				const time = (x - gutter) / scale;
				if (time < 0) return undefined;
				if (index < 0) {
					return {
						tip: {
							title: format.time(run.clock(time)),
							facts: [],
							action: "move there",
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
						action: "see why",
					},
					open: () => openStall(stall),
				};
			};
			return { find, stops: () => places.map(([from, to]) => [(from + to) / 2, HEIGHT / 2]) };
		},
	);
}
