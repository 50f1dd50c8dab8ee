// Light and dark. The style sheet has the colours; canvases ask for them here.

import * as address from "./address";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const known = new Map<string, string>();

export function isDark(): boolean {
	return document.documentElement.dataset.theme === "dark";
}

export function applyTheme(): void {
	const dark = address.get("theme") ? address.get("theme") === "dark" : systemIsDark.matches;
	document.documentElement.dataset.theme = dark ? "dark" : "light";
	known.clear();
}

export function toggleTheme(): void {
	address.go({ theme: isDark() ? "light" : "dark" });
}

export function onSystemTheme(listener: () => void): void {
	systemIsDark.addEventListener("change", listener);
}

/** The value of the style sheet's `--name`. */
export function themed(name: string): string {
	let value = known.get(name);
	if (value === undefined) {
		value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
		known.set(name, value);
	}
	return value;
}
