// Points on two logarithmic axes, with the foremost labelled.

import { largest } from "../data/table";
import { themed } from "../theme";
import { type Area, logScale, paintAxes, plotArea } from "./axes";
import { Canvas, type Pen, type Shapes, type Target, label } from "./canvas";

export interface Point {
	/** Both are above zero. */
	x: number;
	y: number;
	name: string;
	colour: string;
	chosen: boolean;
	target: () => Target;
}

export interface Axis {
	title: string;
	text: (value: number) => string;
}

interface Spot {
	point: Point;
	x: number;
	y: number;
}

const HEIGHT = 330;
const LABELLED = 16;
const REACH = 12;

function rangeOf(points: Point[], value: (point: Point) => number): [number, number] {
	const least = 1 / largest(points, (point) => 1 / value(point));
	return [least / 1.6, Math.max(largest(points, value) * 1.6, least * 10)];
}

/** Each label takes the first place around its point that covers no other label or point. */
function paintLabels(pen: Pen, area: Area, spots: Spot[]): void {
	const taken: Area[] = spots.map(({ x, y }) => ({
		left: x - 4,
		right: x + 4,
		top: y - 4,
		bottom: y + 4,
	}));
	const isFree = (place: Area): boolean =>
		place.left >= area.left &&
		place.right <= area.right + 10 &&
		place.top >= 0 &&
		taken.every(
			(other) =>
				place.right < other.left ||
				place.left > other.right ||
				place.bottom < other.top ||
				place.top > other.bottom,
		);
	const written = new Set<string>();
	for (const { point, x, y } of spots) {
		if (written.has(point.name)) continue;
		const width = pen.measureText(point.name).width;
		const place = [
			[9, 0],
			[-9 - width, 0],
			[-width / 2, -14],
			[-width / 2, 14],
		]
			.map(([dx, dy]) => ({
				left: x + dx,
				right: x + dx + width,
				top: y + dy - 6,
				bottom: y + dy + 6,
			}))
			.find(isFree);
		if (!place) continue;
		taken.push(place);
		written.add(point.name);
		label(pen, point.name, place.left, place.top + 6, { colour: themed("ink") });
	}
}

/** `points` come in order of importance, and are not empty. */
export function scatter(points: Point[], across: Axis, up: Axis): HTMLElement {
	return new Canvas(`${up.title} against ${across.title}`, HEIGHT, (pen, width, height) => {
		const area = plotArea(width, height);
		const x = logScale(
			rangeOf(points, (point) => point.x),
			[area.left, area.right],
			56,
			across.text,
		);
		const y = logScale(
			rangeOf(points, (point) => point.y),
			[area.bottom, area.top],
			28,
			up.text,
		);
		const spots = points.map((point) => ({ point, x: x.at(point.x), y: y.at(point.y) }));
		const chosen = spots.filter((spot) => spot.point.chosen);
		const foremost = [...new Set([...chosen, ...spots.slice(0, LABELLED)])];
		paintAxes(pen, area, [x, `${across.title} (log scale)`], [y, up.title]);
		for (const spot of [...spots.slice(LABELLED), ...[...foremost].reverse()]) {
			pen.beginPath();
			pen.arc(
				spot.x,
				spot.y,
				spot.point.chosen ? 6.5 : foremost.includes(spot) ? 5 : 3.5,
				0,
				2 * Math.PI,
			);
			pen.fillStyle = spot.point.colour;
			pen.fill();
			pen.lineWidth = 2;
			pen.strokeStyle = themed("ink");
			if (spot.point.chosen) pen.stroke();
		}
		paintLabels(pen, area, foremost);
		const find: Shapes["find"] = (px, py) => {
			const distance = (spot: Spot): number => Math.hypot(spot.x - px, spot.y - py);
			const nearest = spots.reduce((best, spot) =>
				distance(spot) < distance(best) ? spot : best,
			);
			return distance(nearest) <= REACH ? nearest.point.target() : undefined;
		};
		return { find, stops: () => spots.map((spot) => [spot.x, spot.y]) };
	}).element;
}
