// Draws the view that the address names, and again whenever it changes.

import * as address from "./address";
import { readReport } from "./data/report";
import { keyHandler } from "./keys";
import { masthead } from "./masthead";
import { applyTheme, onSystemTheme } from "./theme";
import { el, fill } from "./ui/dom";
import { hideTip } from "./ui/tooltip";
import { VIEWS } from "./views/all";
import type { Stage } from "./views/view";

const report = readReport();
const header = el("header", "masthead");
const main = el("main", "");

function draw(): void {
	const stage: Stage = {
		report,
		run: report.runs[address.getNumber("run") ?? 0] ?? report.runs[0],
	};
	const views = VIEWS.filter((view) => view.hasData(stage));
	const view = views.find(({ id }) => id === (address.get("view") ?? report.view)) ?? views[0];
	const stays = main.dataset.view === view.id;
	const [scrolled, focused] = [window.scrollY, document.activeElement?.id];

	applyTheme();
	hideTip();
	fill(header, masthead(stage, views, view));
	fill(main, view.draw(stage));
	main.dataset.view = view.id;
	document.onkeydown = keyHandler(stage, views, view);
	window.scrollTo(0, stays ? scrolled : 0);
	if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// Another screen, or the browser's zoom, would leave the canvases blurred.
function onDensity(): void {
	matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener(
		"change",
		() => {
			draw();
			onDensity();
		},
		{ once: true },
	);
}

document.body.append(header, main);
address.onChange(draw);
onSystemTheme(draw);
onDensity();
draw();
