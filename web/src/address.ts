// The view's state. All of it lives in the URL's fragment, so a link shows what its sender saw.

export type Changes = Record<string, string | number | null | undefined>;

const LASTING = ["run", "theme"];
// Browsers ration changes to the history, and a wheel makes hundreds.
const WRITE_DELAY_MS = 150;

let state = new URLSearchParams(location.hash.slice(1));
let pendingWrite = 0;
let redraw = (): void => undefined;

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

export function get(key: string): string | null {
	return state.get(key);
}

export function getNumber(key: string): number | null {
	const value = Number(state.get(key) ?? NaN);
	return Number.isFinite(value) ? value : null;
}

/** Records what is already on the screen. */
export function note(changes: Changes): void {
	state = changed(state, changes);
	pendingWrite ||= window.setTimeout(flush, WRITE_DELAY_MS);
}

/** A link to another view, which starts afresh but for `changes`. */
export function linkTo(view: string, changes: Changes = {}): string {
	const lasting = Object.fromEntries(LASTING.map((key) => [key, get(key)]));
	return `#${changed(new URLSearchParams({ view }), { ...lasting, ...changes }).toString()}`;
}

/** Adds a step to the history, and redraws. */
export function follow(link: string): void {
	flush();
	history.pushState(null, "", link);
	state = new URLSearchParams(link.slice(1));
	redraw();
}

/** The same, within the view. */
export function go(changes: Changes): void {
	follow(`#${changed(state, changes).toString()}`);
}

export function onChange(listener: () => void): void {
	redraw = listener;
	// Following a link must not lose the zoom that the step before it had.
	window.addEventListener("click", flush, true);
	window.addEventListener("popstate", () => {
		clearTimeout(pendingWrite);
		pendingWrite = 0;
		state = new URLSearchParams(location.hash.slice(1));
		redraw();
	});
}
