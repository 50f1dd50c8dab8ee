// The title, the tabs, and the choice of run.

import * as address from "./address";
import * as format from "./format";
import { showKeys } from "./keys";
import { linkToRun } from "./selection";
import { isDark, toggleTheme } from "./theme";
import { type Child, el } from "./ui/dom";
import { button, menu } from "./ui/parts";
import type { Stage, View } from "./views/view";

function runPicker({ report, run: present }: Stage, view: View): Child {
	const runs = report.runs.map((run, i): [string, string] => [String(i), format.text(run.name)]);
	return (
		runs.length > 1 &&
		view.id !== "compare" &&
		menu("run", "Run", runs, (index) =>
			address.follow(linkToRun(view.id, present, report.runs[Number(index)])),
		)
	);
}

export function masthead(stage: Stage, views: View[], present: View): Child {
	const { report } = stage;
	const { series } = stage.run;
	const tab = (view: View, i: number): HTMLElement =>
		el(
			"a",
			{
				id: `tab-${view.id}`,
				href: address.linkTo(view.id),
				title: i < 10 ? `Key ${(i + 1) % 10}` : "",
				attributes: { "aria-current": view === present ? "page" : "false" },
			},
			view.title,
		);
	return [
		el(
			"div",
			"masthead-line",
			el(
				"span",
				"brand",
				el("span", "mark", el("i", ""), el("i", ""), el("i", "")),
				"coresift",
			),
			el("h1", { title: report.title }, format.text(report.title)),
			report.filters &&
				el(
					"span",
					"badge filters",
					format.text(report.filters),
					series && ` · ${format.count(Math.round(series.span / 1e6))} ms shown`,
				),
			report.redacted && el("span", "badge", "Names redacted"),
			el(
				"div",
				"tools",
				runPicker(stage, present),
				button(isDark() ? "Light" : "Dark", "Change the theme (t)", toggleTheme),
				button("Keys", "List the keys (?)", showKeys),
			),
		),
		el("nav", { attributes: { "aria-label": "Views" } }, views.map(tab)),
	];
}
