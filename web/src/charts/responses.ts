// A periodic task's responses against time, under a line for its deadline.

import { largest } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import { durationScale, paintAxes, plotArea, timeScale } from "./axes";
import { Canvas, type Shapes, type Target, box, label } from "./canvas";

export interface Response {
	release: number;
	duration: number;
	isMiss: boolean;
	target: () => Target;
}

const HEIGHT = 280;
const REACH = 14;
// A miss is what one is after, so it is found from this much further away.
const MISS_REACH = 3;

export function responsesChart(
	responses: Response[],
	span: number,
	deadline: number | null,
): HTMLElement {
	const durations = [...responses.map(({ duration }) => duration), deadline ?? 0].filter(Boolean);
	const most = Math.max(largest(durations, Number) * 1.6, 10);
	const least = Math.min(1 / largest(durations, (duration) => 1 / duration) / 1.6, most / 10);
	const { element } = new Canvas("Response against time", HEIGHT, (pen, width, height) => {
		const area = plotArea(width, height);
		const x = timeScale([0, span], [area.left, area.right]);
		const y = durationScale([least, most], [area.bottom, area.top], 24);
		const spots = responses
			.map((response) => ({
				...response,
				x: x.at(response.release),
				y: y.at(response.duration),
			}))
			.sort((a, b) => Number(b.isMiss) - Number(a.isMiss));
		paintAxes(pen, area, [x, "time of release"], [y, "response (log scale)"]);
		if (deadline) {
			const level = Math.round(y.at(deadline));
			box(pen, themed("bad"), area.left, level, area.right - area.left, 1);
			label(pen, `deadline ${format.duration(deadline)}`, area.left + 6, level - 9, {
				colour: themed("bad"),
			});
		}
		for (const spot of [...spots].reverse()) {
			pen.beginPath();
			pen.arc(spot.x, spot.y, spot.isMiss ? 5.5 : 2, 0, 2 * Math.PI);
			pen.fillStyle = themed(spot.isMiss ? "waiting" : "series-0");
			pen.fill();
		}
		const find: Shapes["find"] = (px, py) => {
			const distance = (spot: (typeof spots)[0]): number =>
				Math.hypot(spot.x - px, spot.y - py);
			const cost = (spot: (typeof spots)[0]): number =>
				distance(spot) / (spot.isMiss ? MISS_REACH : 1);
			return spots
				.filter((spot) => distance(spot) <= REACH)
				.sort((a, b) => cost(a) - cost(b))[0]
				?.target();
		};
		return { find, stops: () => spots.map((spot) => [spot.x, spot.y]) };
	});
	element.id = "responses";
	return element;
}
