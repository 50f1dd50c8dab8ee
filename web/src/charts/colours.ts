import { isDark, themed } from "../theme";

const NAMED_COLOURS = 10;
const GOLDEN_ANGLE = 137.508;

function paleColour(hue: number, shade: number): string {
	return `hsl(${Math.round((hue * GOLDEN_ANGLE) % 360)}, 42%, ${(isDark() ? 56 : 62) + (shade % 3) * 6}%)`;
}

/** The first few are far apart, also for colour-blind readers. The many after them are paler. */
export function categoryColour(index: number): string {
	if (index < NAMED_COLOURS) return themed(`series-${index}`);
	return paleColour(index, index);
}

export function hashOf(name: string): number {
	let hash = 0;
	for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
	return hash;
}

/** Past the first few, threads of one name have one hue, in three shades. */
export function threadColour(index: number, name: string): string {
	if (index < NAMED_COLOURS) return categoryColour(index);
	return paleColour(hashOf(name), index);
}

const LIGHT_RAMP = [
	[214, 230, 250],
	[116, 170, 236],
	[52, 104, 208],
	[92, 44, 150],
	[58, 10, 70],
];
const DARK_RAMP = [
	[38, 58, 98],
	[48, 104, 180],
	[48, 170, 184],
	[140, 214, 120],
	[252, 236, 110],
];

function rampChannels(level: number): number[] {
	const stops = isDark() ? DARK_RAMP : LIGHT_RAMP;
	const place = Math.min(Math.max(level, 0), 1) * (stops.length - 1);
	const low = Math.min(Math.floor(place), stops.length - 2);
	return stops[low].map((from, i) =>
		Math.round(from + (stops[low + 1][i] - from) * (place - low)),
	);
}

/** From faint at 0 to strong at 1. */
export function rampColour(level: number): string {
	return `rgb(${rampChannels(level).join(",")})`;
}

/** For text on that colour. */
export function rampInk(level: number): string {
	const [red, green, blue] = rampChannels(level);
	return 0.3 * red + 0.59 * green + 0.11 * blue > 140 ? themed("ink-on-colour") : "#fff";
}

export function rampGradient(from = 0): string {
	const stops = [0, 0.25, 0.5, 0.75, 1].map((level) => rampColour(from + level * (1 - from)));
	return `linear-gradient(to right, ${stops.join(",")})`;
}
