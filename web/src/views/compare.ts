// What `diff` finds between the first run and another, and the runs side by side.

import { type Bar, bars } from "../charts/bars";
import { categoryColour } from "../charts/colours";
import type { Column } from "../data/page";
import type { Run } from "../data/run";
import { type Row, type Table, groupBy, largest, readTable, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { type Child, el } from "../ui/dom";
import { card, choice, chosen, columns, empty, menu } from "../ui/parts";
import { tableCard } from "../ui/table";
import { coreMapCard } from "./cores";
import { exitBars } from "./kvm";
import type { Stage, View } from "./view";

const MEASURES: [column: string, label: string, text: typeof format.count][] = [
	["wait_ns", "Waiting", format.duration],
	["run_share", "CPU use", format.share],
	["switch_ins", "Switches", format.count],
	["wait_max_ns", "Longest wait", format.duration],
];

function changeCell(row: Row, column: Column): Child {
	if (column.name === "metric")
		return format.text(row.metric).replace(/_ns$/, "").replace(/_/g, " ");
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
	const { remarks, tables } = report.runs[index].comparison;
	const find = (name: string): Table | undefined =>
		tables.filter((table) => table.name === name && table.rows.length).map(readTable)[0];
	const title = `What changed from ${format.text(report.runs[0].name)} to ${format.text(report.runs[index].name)}`;
	const base = find("runs")?.rows[0];
	const scaling =
		base && base.duration_ns !== null
			? [
					`tasks are matched by name, and totals are scaled to the first run's ${format.duration(base.duration_ns)}`,
				]
			: [];
	const hint = [...scaling, ...remarks].map((words) => `${format.sentence(words)}.`).join(" ");
	return [
		others.length > 1 &&
			el("div", "view-bar", menu("against", "Compare the first run with", others)),
		tableCard(find("changes"), {
			title,
			hint,
			pageSize: 12,
			content: changeCell,
			show: ["name", "table", "metric", "base", "new", "delta", "ratio", "verdict"],
		}) ??
			card(
				{ title, hint },
				empty(tables.length ? "Nothing changed." : "These runs cannot be compared."),
			),
		columns(
			"even",
			tableCard(find("new_antagonists"), { pageSize: 6 }),
			tableCard(find("turnover"), { pageSize: 6 }),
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
		bars(list, { first: 12 }),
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
		list.length > 0 && card({ title: "KVM exits, side by side" }, bars(list, { named: true }))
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
