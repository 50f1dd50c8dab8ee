// How many durations there were of each length.

import { type Cell, largest, numberOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import { contains, durationScale, linearScale, paintAxes, plotArea } from "./axes";
import { Canvas, type Shapes, box, label } from "./canvas";

export interface Bucket {
	low: number;
	high: number;
	count: number;
}

export type Mark = [name: string, duration: Cell | undefined];

const HEIGHT = 250;
// Each mark is labelled to its right, and lower than the one before, so no line crosses a label.
const MARK_LINE = 15;
const MARK_ROOM = 66;

/** Joins the buckets of `latency`, 64 to each power of two, into about fifty bars. */
export function widened(buckets: Bucket[]): Bucket[] {
	const octaves = Math.log2(buckets[buckets.length - 1].high / Math.max(buckets[0].low, 1));
	const perOctave = 2 ** Math.min(Math.max(Math.round(Math.log2(50 / octaves)), 0), 3);
	// An edge must be one of the buckets' own.
	const edge = (bar: number): number => {
		const power = 2 ** Math.floor(bar / perOctave);
		return (Math.round(2 ** ((bar % perOctave) / perOctave) * 64) / 64) * power;
	};
	const joined: Bucket[] = [];
	let bar = 0;
	for (const { low, count } of buckets) {
		while (edge(bar + 1) <= low) bar++;
		if (joined[joined.length - 1]?.high === edge(bar + 1))
			joined[joined.length - 1].count += count;
		else joined.push({ low: bar ? edge(bar) : 0, high: edge(bar + 1), count });
	}
	return joined;
}

/** `buckets` rise and are not empty. `noun` is what they count, in the plural. */
export function histogram(buckets: Bucket[], marks: Mark[], noun: string): HTMLElement {
	const least = Math.max(buckets[0].low, buckets[0].high / 4, 1) / 1.5;
	const most = Math.max(buckets[buckets.length - 1].high * 1.5, least * 12);
	return new Canvas(`Distribution of ${noun}`, HEIGHT, (pen, width, height) => {
		const area = plotArea(width - MARK_ROOM, height, marks.length * MARK_LINE + 6);
		const x = durationScale([least, most], [area.left, area.right], 56);
		const tallest = largest(buckets, (bucket) => bucket.count);
		const y = linearScale([0, tallest], [area.bottom, area.top], 34, format.count);
		paintAxes(pen, area, [x, "duration (log scale)"], [y, noun]);
		for (const { low, high, count } of buckets) {
			// One outlier among a million must still be seen.
			const top = Math.min(y.at(count), area.bottom - 3);
			box(
				pen,
				themed("series-0"),
				x.at(low),
				top,
				Math.max(x.at(high) - x.at(low) - 1, 1),
				area.bottom - top,
			);
		}
		marks.forEach(([name, cell], i) => {
			const value = numberOf(cell);
			if (value === null) return;
			const words = `${name} ${format.duration(value)}`;
			const at = Math.round(x.at(value));
			const level = i * MARK_LINE;
			box(pen, themed("ink"), at, level + 2, 1, area.bottom - level - 2);
			label(pen, words, at + 5, level + 8, { colour: themed("ink") });
		});
		const find: Shapes["find"] = (px, py) => {
			const bucket = buckets.find(({ low, high }) => px >= x.at(low) && px < x.at(high) + 1);
			if (!bucket || !contains(area, px, py)) return undefined;
			const title = `${format.duration(bucket.low)} to ${format.duration(bucket.high)}`;
			return { tip: { title, facts: [[noun, format.count(bucket.count)]] } };
		};
		return {
			find,
			stops: () =>
				buckets.map(({ low, high }) => [(x.at(low) + x.at(high)) / 2, area.bottom - 2]),
		};
	}).element;
}
