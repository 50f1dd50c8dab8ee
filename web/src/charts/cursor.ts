// Walks the shapes of a canvas with the arrow keys.

export type Stop = [x: number, y: number];

const DIRECTIONS: Record<string, Stop | undefined> = {
	ArrowLeft: [-1, 0],
	ArrowRight: [1, 0],
	ArrowUp: [0, -1],
	ArrowDown: [0, 1],
};
// A pixel up or down counts for this many across, so that the keys follow rows.
const ROW_WEIGHT = 10_000;

/** The nearest stop in the key's direction, or `from` if there is none. Undefined for other keys. */
export function nextStop(stops: Stop[], from: Stop, key: string): Stop | undefined {
	const direction = DIRECTIONS[key];
	if (!direction) return undefined;
	let [best, least] = [from, Infinity];
	for (const stop of stops) {
		const [dx, dy] = [stop[0] - from[0], stop[1] - from[1]];
		const ahead = dx * direction[0] + dy * direction[1];
		const distance = Math.abs(dx) + ROW_WEIGHT * Math.abs(dy);
		if (ahead > 0 && distance < least) [best, least] = [stop, distance];
	}
	return best;
}
