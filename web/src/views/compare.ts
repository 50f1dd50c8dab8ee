// What `diff` finds between the first run and another, and the runs side by side.

import { type Bar, bars } from "../charts/bars";
import { categoryColour } from "../charts/colours";
import type { Column } from "../data/page";
import type { Run } from "../data/run";
import { type Row, type Table, groupBy, largest, readTable, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { linkTo, linkToTask } from "../selection";
import { type Child, el } from "../ui/dom";
import { card, choice, chosen, columns, menu, prose } from "../ui/parts";
import { tableCard } from "../ui/table";
import { coreMapCard } from "./cores";
import { differentialFlameCard } from "./flame";
import { exitBars } from "./kvm";
import { opening } from "./links";
import { pairKey } from "./latency";
import type { Stage, View } from "./view";

const MEASURES: [column: string, label: string, text: typeof format.count][] = [
	["wait_ns", "Waiting", format.duration],
	["run_share", "CPU use", format.share],
	["switch_ins", "Switches", format.count],
	["wait_max_ns", "Longest wait", format.duration],
];

function changeCell(row: Row, column: Column): Child {
	if (column.name === "metric") return format.words(textOf(row.metric).replace(/_ns$/, ""));
	if (column.name === "ratio" && row.ratio !== null)
		return `${sizeOf(row.ratio).toFixed(sizeOf(row.ratio) < 10 ? 2 : 0)}×`;
	if (column.name !== "delta" && column.name !== "verdict") return undefined;
	const tone =
		row.verdict === "regression" ? "worse" : row.verdict === "improvement" ? "better" : "";
	return el(
		"span",
		tone,
		column.name === "delta" && sizeOf(row.delta) > 0 && "+",
		format.cell(column, row),
	);
}

/** `diff` knows a task only by its name, with which its row's name begins. */
function linkToName(runs: Run[], row: Row): string | undefined {
	const words = textOf(row.name).split(" ");
	for (let count = words.length; count > 0; count--) {
		for (const run of runs) {
			const task = run.counterpart({ name: words.slice(0, count).join(" ") });
			if (task) return linkToTask(run, task);
		}
	}
	return undefined;
}

/** To the view that shows the changed row, in the first of `runs` that has it. */
function linkToChange(runs: Run[], change: Row): string | undefined {
	const table = textOf(change.table);
	const run = runs.find((each) => each.table(table)) ?? runs[0];
	if (table === "latency") return linkTo("latency", { run }, { pair: pairKey(change) });
	if (table === "profile")
		return linkTo(
			"profile",
			{ run },
			{
				find: textOf(
					run
						.rows(table)
						.find(({ symbol }) => textOf(change.name).endsWith(textOf(symbol ?? " ")))
						?.symbol,
				),
			},
		);
	if (table === "cpus") return linkTo("cores", { run });
	if (["vcpus", "vms", "exits", "reasons"].includes(table)) return linkTo("kvm", { run });
	return linkToName(runs, change);
}

function diffCards({ report }: Stage): Child {
	const others = report.runs
		.slice(1)
		.map((run, i): [string, string] => [String(i + 1), format.text(run.name)]);
	const index = Number(
		chosen(
			"against",
			others.map(([value]) => value),
		),
	);
	const [first, other] = [report.runs[0], report.runs[index]];
	const { opening: sentences, remarks, tables } = other.comparison;
	const find = (name: string): Table | undefined =>
		tables.filter((table) => table.name === name && table.rows.length).map(readTable)[0];
	const stacks = find("stacks");
	const title = `What changed from ${format.text(first.name)} to ${format.text(other.name)}`;
	const hint = remarks.map((words) => `${format.sentence(words)}.`).join(" ");
	return [
		others.length > 1 &&
			el("div", "view-bar", menu("against", "Compare the first run with", others)),
		card(
			{ title, hint },
			el(
				"p",
				"story opening",
				prose(format.text(sentences || "These runs cannot be compared.")),
			),
		),
		tableCard(find("changes"), {
			hint: "Tasks are matched by name. Click a row to see it in its run.",
			pageSize: 12,
			content: changeCell,
			open: opening((row) => linkToChange([other, first], row)),
			show: ["name", "delta", "metric", "table", "base", "new", "ratio", "verdict"],
		}),
		stacks && differentialFlameCard(stacks),
		columns(
			"even",
			tableCard(find("new_antagonists"), {
				pageSize: 6,
				open: opening((row) => linkToName([other], row)),
			}),
			tableCard(find("turnover"), {
				pageSize: 6,
				open: opening((row) => linkToName([other, first], row)),
			}),
		),
	];
}

/** Tasks of one name stand together, each run in a colour of its own. */
function tasksCard(runs: Run[]): Child {
	const all = runs.flatMap((run, i) =>
		run.rows("tasks").map((row) => ({ run, row, colour: categoryColour(i) })),
	);
	const known = MEASURES.filter(([column]) => all.some(({ row }) => row[column] !== null));
	const measure = known.find(
		([column]) =>
			column ===
			chosen(
				"measure",
				known.map(([each]) => each),
			),
	);
	if (!measure) return null;
	const [column, , text] = measure;
	const list = [...groupBy(all, ({ row }) => textOf(row.name)).values()]
		.map((same) => ({ same, most: largest(same, ({ row }) => sizeOf(row[column])) }))
		.sort((a, b) => b.most - a.most)
		.flatMap(({ same }) => same)
		.map(
			({ run, row, colour }): Bar => ({
				label: format.task(row),
				href: linkToTask(run, run.taskOf(row)),
				figure: text(row[column]),
				parts: [
					{ name: format.text(run.name), size: sizeOf(row[column]), colour, facts: [] },
				],
			}),
		);
	return card(
		{
			title: "Tasks, side by side",
			hint: "As each run measured them, without scaling.",
			tools: choice(
				"measure",
				known.map(([each, label]) => [each, label]),
			),
		},
		bars("side-by-side", list, { first: 12 }),
	);
}

function exitsCard(runs: Run[]): Child {
	const list = runs.flatMap((run) =>
		exitBars(run, "count").map((bar) => ({
			...bar,
			label: `${bar.label} · ${format.text(run.name)}`,
		})),
	);
	list.sort((a, b) => a.label.localeCompare(b.label));
	return (
		list.length > 0 &&
		card({ title: "KVM exits, side by side" }, bars("exit-bars", list, { named: true }))
	);
}

function runsTable(runs: Run[]): Table | undefined {
	const first = runs[0].table("trace");
	const rows = runs.map((run) => ({ run: run.name, ...run.rows("trace")[0] }));
	const run: Column = { name: "run", type: "text", rank: 1, heading: null };
	return (
		first && {
			...first,
			name: "runs",
			title: "The runs",
			total: rows.length,
			columns: [run, ...first.columns],
			rows,
		}
	);
}

export const compare: View = {
	id: "compare",
	title: "Compare",
	hasData: ({ report }) => report.runs.length > 1,
	draw: (stage) => {
		const { runs } = stage.report;
		return [
			diffCards(stage),
			tasksCard(runs),
			exitsCard(runs),
			runs.map((run, i) =>
				coreMapCard(run, `Core map of ${format.text(run.name)}`, `cores${i}`, 8),
			),
			tableCard(runsTable(runs), {
				show: [
					"run",
					"format",
					"duration_ns",
					"events",
					"lost_events",
					"cpus",
					"host",
					"kernel",
				],
			}),
		];
	},
};
