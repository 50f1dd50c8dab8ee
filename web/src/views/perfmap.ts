// The dashboard of the drop-in perfmap, from the tables of src/compat/perfwhiz/dashboard.c.

import { bars } from "../charts/bars";
import { type GridCell, type GridRow, grid } from "../charts/grid";
import type { Column } from "../data/page";
import type { Run } from "../data/run";
import { type Row, type Table, groupBy, largest, numberOf, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import type { Child } from "../ui/dom";
import { card, choice, chosen, columns, tiles, warningList } from "../ui/parts";
import { subset, tableCard } from "../ui/table";
import type { View } from "./view";

const LEAST_CPUS = 32;
// A canvas cannot be of any height.
const ROWS_OF_A_GRID = 200;

export function windowHead(run: Run): Child {
	const [{ from_ms: from, window_ms: length }] = run.rows("window");
	return [
		tiles([
			{ label: "Window", value: `${format.count(length)} ms` },
			{ label: "From", value: `${format.count(from)} ms` },
		]),
		warningList(run.warnings),
	];
}

function percent(row: Row, column: string, digits: number): string {
	return numberOf(row[column])?.toFixed(digits) ?? format.UNKNOWN;
}

function usageBars(rows: Row[], column: string, colour: string, text: (row: Row) => string): Child {
	const bar = (row: Row) => ({
		label: format.text(row.task),
		figure: text(row),
		parts: [
			{
				name: column === "switches" ? "context switches" : "share of one CPU",
				size: sizeOf(row[column]),
				colour: themed(colour),
				facts: [[format.text(row.task), text(row)]] as [string, string][],
			},
		],
	});
	return bars("usage-bars", rows.map(bar), { first: 40 });
}

const usage: View = {
	id: "usage",
	title: "CPU and context switches",
	hasData: ({ run }) => Boolean(run.table("usage")),
	draw: ({ run }) => {
		const rows = run.rows("usage");
		const share = (row: Row): string => percent(row, "cpu_percent", 1);
		return [
			windowHead(run),
			columns(
				"even",
				card(
					{ title: "CPU" },
					usageBars(rows, "cpu_percent", "series-0", (row) => `${share(row)}%`),
				),
				card(
					{ title: "Context switches" },
					usageBars(rows, "switches", "series-1", (row) => format.count(row.switches)),
				),
			),
			tableCard(run.table("usage"), {
				pageSize: 200,
				content: (row, column) => (column.name === "cpu_percent" ? share(row) : undefined),
			}),
		];
	},
};

/** A column for each reason, in the order of their codes, and the totals both ways. */
function exitMatrix(counts: Row[]): Table {
	const byCode = [...counts].sort((a, b) => sizeOf(a.code) - sizeOf(b.code));
	const reasons = [...groupBy(byCode, (row) => textOf(row.reason)).keys()];
	const line = (task: string, own: Row[]): Row => {
		const row: Row = { task, total: 0 };
		for (const reason of reasons) row[reason] = 0;
		for (const { reason, count } of own) {
			for (const name of [textOf(reason), "total"])
				row[name] = sizeOf(row[name]) + sizeOf(count);
		}
		return row;
	};
	const rows = [...groupBy(counts, (row) => textOf(row.task))].map(([task, own]) =>
		line(task, own),
	);
	if (rows.length > 1) rows.push(line("all tasks", counts));
	const column = (name: string): Column => ({
		name,
		type: name === "task" ? "text" : "count",
		rank: 1,
		heading: name,
	});
	const all = ["task", "total", ...reasons].map(column);
	return {
		name: "exit_counts",
		title: "Counts",
		whenEmpty: null,
		total: rows.length,
		columns: all,
		rows,
	};
}

const exits: View = {
	id: "exits",
	title: "KVM exits",
	hasData: ({ run }) => Boolean(run.table("exit_counts")),
	draw: ({ run }) => {
		const counts = run.rows("exit_counts");
		const matrix = exitMatrix(counts);
		const stacks = [...groupBy(counts, (row) => row.task)].map(([task, own]) => ({
			label: format.text(task),
			figure: format.counted(
				own.reduce((sum, row) => sum + sizeOf(row.count), 0),
				"exit",
			),
			parts: own.map((row) => ({
				name: format.text(row.reason),
				size: sizeOf(row.count),
				facts: [["exits", format.count(row.count)]] as [string, string][],
			})),
		}));
		return [
			windowHead(run),
			card(
				{ title: "Exits by reason" },
				bars("exit-bars", stacks, { named: true, first: 40 }),
			),
			tableCard(matrix, { pageSize: 200, show: matrix.columns.map(({ name }) => name) }),
		];
	},
};

function taskName(row: Row): string {
	return row.task === null ? "all tasks" : format.text(row.task);
}

function cpuName(row: Row): string {
	return row.cpu === null ? "all" : row.cpu === -1 ? format.UNKNOWN : textOf(row.cpu);
}

function coreGrids(title: string, cells: Row[]): Child {
	const bySwitches = chosen("by", ["time", "switches"]) === "switches";
	const isPlain = (row: Row): boolean => row.task !== null && row.cpu !== null;
	const most = bySwitches ? largest(cells.filter(isPlain), (row) => sizeOf(row.switches)) : 100;
	const cellOf = (row: Row): GridCell => ({
		level: isPlain(row) ? sizeOf(bySwitches ? row.switches : row.percent) / (most || 1) : null,
		text: bySwitches
			? format.count(row.switches)
			: percent(row, "percent", row.cpu === null ? 2 : 0),
		target: () => ({
			tip: {
				title: `${taskName(row)} on ${row.cpu === null ? "all CPUs" : `CPU ${cpuName(row)}`}`,
				facts: [
					["of one CPU", `${percent(row, "percent", 2)}%`],
					["switches", format.count(row.switches)],
				],
			},
		}),
	});
	const lines = [...groupBy(cells, (row) => row.task).values()].map((own) => {
		const line: GridRow = { label: taskName(own[0]), cells: [] };
		for (const row of own) {
			if (row.cpu === null) line.total = cellOf(row);
			else if (row.cpu !== -1) line.cells[sizeOf(row.cpu)] = cellOf(row);
		}
		return line;
	});
	const count = Math.max(LEAST_CPUS, largest(cells, (row) => sizeOf(row.cpu)) + 1);
	const headings = Array.from({ length: count }, (_, cpu) => String(cpu));
	const grids: Child[] = [];
	for (let first = 0; first < lines.length; first += ROWS_OF_A_GRID) {
		grids.push(grid(title, headings, "all", lines.slice(first, first + ROWS_OF_A_GRID)));
	}
	return grids;
}

function coreCards(table: Table, cells: Row[], index: number): Child {
	const title = `Core map of ${format.text(cells[0].run)}`;
	const tools =
		index === 0 &&
		choice("by", [
			["time", "CPU %"],
			["switches", "Switches"],
		]);
	const texts: Record<string, ((row: Row) => string) | undefined> = {
		task: taskName,
		cpu: cpuName,
		percent: (row) => percent(row, "percent", 2),
	};
	return [
		card({ title, tools }, coreGrids(title, cells)),
		tableCard(subset(table, cells), {
			id: `core_map${index}`,
			pageSize: 200,
			content: (row, column) => texts[column.name]?.(row),
		}),
	];
}

const places: View = {
	id: "places",
	title: "Core map",
	hasData: ({ run }) => Boolean(run.table("core_map")),
	draw: ({ run }) => {
		const table = run.table("core_map");
		const runs = [...groupBy(run.rows("core_map"), (row) => row.run).values()];
		return [windowHead(run), table && runs.map((cells, i) => coreCards(table, cells, i))];
	},
};

export const perfmapViews = [usage, exits, places];
