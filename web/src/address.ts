// The page's state. All of it lives in the URL's fragment, so a link shows what its sender saw.
//
// A key with a dot, such as "tasks.sort", belongs to one table or chart. It lasts as long as the
// view does, whichever link is followed.

export type Changes = Record<string, string | number | null | undefined>;

const LASTING = ["run", "theme"];
// Browsers ration changes to the history, and a wheel makes hundreds.
const WRITE_DELAY_MS = 150;
// A pause this long ends a gesture.
const GESTURE_MS = 600;

let state = new URLSearchParams(location.hash.slice(1));
let pendingWrite = 0;
let gestureAt = -Infinity;
let drawnView = "";
let draw = (): string => "";

function changed(base: URLSearchParams, changes: Changes): URLSearchParams {
	const next = new URLSearchParams(base);
	for (const [key, value] of Object.entries(changes)) {
		if (value === null || value === undefined || value === "") next.delete(key);
		else next.set(key, String(value));
	}
	return next;
}

function flush(): void {
	if (pendingWrite) history.replaceState(null, "", `#${state.toString()}`);
	clearTimeout(pendingWrite);
	pendingWrite = 0;
}

function push(next: URLSearchParams): void {
	flush();
	state = next;
	history.pushState(null, "", `#${state.toString()}`);
}

export function redraw(): void {
	gestureAt = -Infinity;
	drawnView = draw();
}

export function get(key: string): string | null {
	return state.get(key);
}

export function getNumber(key: string): number | null {
	const value = Number(state.get(key) ?? NaN);
	return Number.isFinite(value) ? value : null;
}

/** Records what is already on the screen, within the present step of the history. */
export function note(changes: Changes): void {
	state = changed(state, changes);
	pendingWrite ||= window.setTimeout(flush, WRITE_DELAY_MS);
}

/** The same for a zoom or a drag: each such gesture is one step, which Back undoes. */
export function noteGesture(changes: Changes): void {
	const next = changed(state, changes);
	if (next.toString() === state.toString()) return;
	if (performance.now() - gestureAt > GESTURE_MS) push(next);
	else note(changes);
	gestureAt = performance.now();
}

/** Adds a step to the history, and redraws. */
export function go(changes: Changes): void {
	push(changed(state, changes));
	redraw();
}

/** A link to a view, which starts afresh but for `changes`. */
export function linkTo(view: string, changes: Changes = {}): string {
	const lasting = Object.fromEntries(LASTING.map((key) => [key, get(key)]));
	return `#${changed(new URLSearchParams({ view }), { ...lasting, ...changes }).toString()}`;
}

export function follow(link: string): void {
	const next = new URLSearchParams(link.slice(1));
	if (next.get("view") === drawnView)
		for (const [key, value] of state)
			if (key.includes(".") && !next.has(key)) next.set(key, value);
	push(next);
	redraw();
}

/** Calls `drawView`, which returns the view's name, now and after every step. */
export function start(drawView: () => string): void {
	draw = drawView;
	window.addEventListener("click", (event) => {
		const link = (event.target as Element).closest('a[href^="#"]')?.getAttribute("href");
		if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
		event.preventDefault();
		follow(link);
	});
	window.addEventListener("popstate", () => {
		clearTimeout(pendingWrite);
		pendingWrite = 0;
		state = new URLSearchParams(location.hash.slice(1));
		redraw();
	});
	redraw();
}
