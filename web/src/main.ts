// Draws the view that the address names, and again whenever it changes.

import * as address from "./address";
import { readReport } from "./data/report";
import { keyHandler } from "./keys";
import { masthead } from "./masthead";
import { applyTheme, onSystemTheme } from "./theme";
import { el, fill } from "./ui/dom";
import { revealTop } from "./ui/focus";
import { hideTip } from "./ui/tooltip";
import { VIEWS } from "./views/all";
import type { Stage } from "./views/view";

const report = readReport();
const header = el("header", "masthead");
const main = el("main", { tabIndex: -1 });

function draw(): string {
	const stage: Stage = {
		report,
		run: report.runs[address.getNumber("run") ?? 0] ?? report.runs[0],
	};
	const views = VIEWS.filter((view) => view.hasData(stage));
	const view = views.find(({ id }) => id === (address.get("view") ?? report.view)) ?? views[0];
	const scrolled = window.scrollY;

	applyTheme();
	hideTip();
	if (main.dataset.view !== view.id) revealTop();
	fill(header, masthead(stage, views, view));
	fill(main, view.draw(stage));
	if (main.dataset.view === view.id && !document.activeElement?.matches(":focus-visible"))
		window.scrollTo(0, scrolled);
	main.dataset.view = view.id;
	document.onkeydown = keyHandler(stage, views, view);
	return view.id;
}

// Another screen, or the browser's zoom, would leave the canvases blurred.
function onDensity(): void {
	matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener(
		"change",
		() => {
			address.redraw();
			onDensity();
		},
		{ once: true },
	);
}

document.body.append(header, main);
onSystemTheme(address.redraw);
onDensity();
address.start(draw);
