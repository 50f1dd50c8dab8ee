// Keeps the keyboard's place while parts of the page are replaced.

const FOCUSABLE = 'a[href], button, input, select, summary, [tabindex="0"], tr[tabindex]';

/** Scrolls only for the keyboard, since a pointer's user is looking at the pointer. */
export function focus(element: HTMLElement | null | undefined): void {
	element?.focus({ preventScroll: true });
	if (element?.matches(":focus-visible")) element.scrollIntoView({ block: "nearest" });
}

/**
 * If `replace` takes away the element that has the focus, its successor gets it: the one with its
 * id, or else whichever now has its place among those that can have it.
 */
export function keepingFocus(parent: Element, replace: () => void): void {
	const before = document.activeElement as HTMLElement | null;
	if (!before || before === parent || !parent.contains(before)) return replace();
	const candidates = (): HTMLElement[] => [...parent.querySelectorAll<HTMLElement>(FOCUSABLE)];
	const place = candidates().indexOf(before);
	replace();
	const after = candidates();
	focus(document.getElementById(before.id) ?? after[Math.min(place, after.length - 1)]);
}

/** For a choice whose result stands at the top of the view. */
export function revealTop(): void {
	const main = document.querySelector("main");
	window.scrollTo(0, 0);
	if (main?.contains(document.activeElement)) main.focus({ preventScroll: true });
}
