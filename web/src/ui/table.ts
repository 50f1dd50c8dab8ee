// A table that can be sorted, searched, walked with the arrow keys, and downloaded.

import * as address from "../address";
import type { Column } from "../data/page";
import { type Cell, type Row, type Table, columnOf, sizeOf } from "../data/table";
import * as format from "../format";
import { downloadCsv } from "./csv";
import { type Child, el, fill } from "./dom";
import { focus } from "./focus";
import { Pager, button, card, empty, swatch } from "./parts";
import { finderOf, searchBox } from "./search";

export interface TableOptions {
	title?: string;
	hint?: Child;
	/** Its name in the address, if not the table's. */
	id?: string;
	/** The columns to show at first, as far as the table has them. Otherwise ranks decide. */
	show?: string[];
	pageSize?: number;
	/** Without a search or more columns, for a narrow card. */
	plain?: boolean;
	/** What a click on the row does, if anything. */
	open?: (row: Row) => (() => void) | undefined;
	isOpen?: (row: Row) => boolean;
	colour?: (row: Row) => string | undefined;
	/** Replaces the usual text of a cell, unless it returns undefined. */
	content?: (row: Row, column: Column) => Child;
}

const MOST_COLUMNS = 11;
const FIRST_ROWS = 20;

function firstColumns(table: Table, names: string[] | undefined): Column[] {
	if (names) return names.flatMap((name) => columnOf(table, name) ?? []);
	const known = (column: Column): boolean => table.rows.some((row) => row[column.name] !== null);
	const ranked = table.columns.filter((column) => column.rank && known(column));
	const best = [...ranked].sort((a, b) => a.rank - b.rank).slice(0, MOST_COLUMNS);
	return ranked.filter((column) => best.includes(column));
}

function compare(a: Cell | undefined, b: Cell | undefined, direction: number): number {
	if (a === null || a === undefined || b === null || b === undefined) {
		return Number(a === null) - Number(b === null);
	}
	return a < b ? -direction : a > b ? direction : 0;
}

export function csvButton(table: Table, label = "CSV", id = table.name): HTMLElement {
	const title = `Download ${format.counted(table.rows.length, "row")} as ${table.name}.csv`;
	const element = button(label, title, () => downloadCsv(table));
	element.id = `csv-${id}`;
	return element;
}

/** Says so if the page had no room for all of a table. */
export function cutNotice(table: Table): Child {
	const held = table.rows.length;
	return (
		table.total > held &&
		el(
			"span",
			"cut",
			`The page holds the first ${format.count(held)} of ${format.count(table.total)} rows of ` +
				`${table.name}; filters such as --task bring in others.`,
		)
	);
}

/** Some rows of a table, as a table of their own. */
export function subset(table: Table, rows: Row[]): Table {
	return { ...table, rows, total: rows.length };
}

/** What a search looks at: each text, and each task as the page prints it elsewhere. */
function namesOf(table: Table, row: Row): string[] {
	const keys = table.columns.filter(({ type }) => type === "text" || type === "id");
	return [
		...keys.flatMap(({ name }) =>
			row[name] === null || name.endsWith("task_id") ? [] : format.text(row[name]),
		),
		...[
			{ tid: row.tid, name: row.task ?? row.name },
			{ tid: row.culprit_tid, name: row.culprit },
		].flatMap((task) => (task.name ? format.task(task) : [])),
	];
}

class TableView {
	readonly body = el("div", "table-box");
	readonly foot = el("footer", "");
	readonly id: string;
	readonly downloads = el("span", "tools");
	readonly firstColumns: Column[];
	private readonly pager: Pager;

	constructor(
		private readonly table: Table,
		private readonly options: TableOptions,
	) {
		this.id = options.id ?? table.name;
		this.pager = new Pager(this.id, options.pageSize ?? FIRST_ROWS, (firstNew) => {
			this.draw();
			focus(this.body.querySelectorAll<HTMLElement>("tbody tr")[firstNew]);
		});
		this.firstColumns = firstColumns(table, options.show);
		this.body.dataset.table = this.id;
	}

	/** The column, and 1 for rising or -1 for falling. */
	private order(): [string, number] {
		const value = address.get(`${this.id}.sort`) ?? "";
		return value.startsWith("-") ? [value.slice(1), -1] : [value, 1];
	}

	private rows(): Row[] {
		const { table } = this;
		const isFound = finderOf(`${this.id}.find`, table.rows, (row) => namesOf(table, row));
		const rows = table.rows.filter((row) => isFound?.(row) ?? true);
		const [name, direction] = this.order();
		return columnOf(this.table, name)
			? rows.sort((a, b) => compare(a[name], b[name], direction))
			: rows;
	}

	private heading(column: Column): HTMLElement {
		const [name, direction] = this.order();
		const sorted = name === column.name;
		const falls = sorted ? direction > 0 : !["text", "id", "time"].includes(column.type);
		const sorter = button(format.heading(column), `Sort by ${column.name}`, () => {
			address.note({ [`${this.id}.sort`]: (falls ? "-" : "") + column.name });
			this.draw();
		});
		sorter.id = `sort-${this.id}-${column.name}`;
		const state = !sorted ? "none" : direction > 0 ? "ascending" : "descending";
		return el(
			"th",
			{ className: column.type, scope: "col", attributes: { "aria-sort": state } },
			sorter,
		);
	}

	private cell(row: Row, column: Column, named: boolean): HTMLElement {
		const value = row[column.name];
		const colour = named && this.options.colour?.(row);
		const width = `${Math.min(sizeOf(value), 1) * 100}%`;
		return el(
			"td",
			{
				className: value === null ? `${column.type} unknown` : column.type,
				title: value === null ? "The trace cannot tell" : format.text(value),
				attributes: { "data-column": column.name },
			},
			colour && swatch(colour),
			this.options.content?.(row, column) ?? format.cell(column, row),
			column.type === "share" && el("span", "meter", el("i", { css: { width } })),
		);
	}

	private line(row: Row, shown: Column[], index: number): HTMLElement {
		const named = shown.find(({ type }) => type === "text");
		const line = el(
			"tr",
			{ id: `row-${this.id}-${index}`, tabIndex: -1 },
			shown.map((column) => this.cell(row, column, column === named)),
		);
		if (!this.options.open) return line;
		const open = this.options.open(row);
		line.classList.toggle("opens", Boolean(open));
		line.classList.toggle("open", this.options.isOpen?.(row) ?? false);
		line.tabIndex = index ? -1 : 0;
		line.onclick = () => open?.();
		line.onkeydown = (event) => {
			const next =
				event.key === "ArrowDown"
					? line.nextElementSibling
					: event.key === "ArrowUp"
						? line.previousElementSibling
						: null;
			if (event.key === "Enter") open?.();
			if (!(next instanceof HTMLElement)) return;
			event.preventDefault();
			focus(next);
		};
		return line;
	}

	draw(): void {
		const rows = this.rows();
		const shown = address.get(`${this.id}.all`) ? this.table.columns : this.firstColumns;
		const lines = rows.slice(0, this.pager.limit).map((row, i) => this.line(row, shown, i));
		const head = el(
			"thead",
			"",
			el(
				"tr",
				"",
				shown.map((column) => this.heading(column)),
			),
		);
		fill(
			this.body,
			el("table", "", head, el("tbody", "", lines)),
			!rows.length && empty("No row matches."),
		);
		fill(this.foot, this.pager.footer(rows.length, "rows"), cutNotice(this.table));
		fill(
			this.downloads,
			csvButton(subset(this.table, rows), "CSV", this.id),
			rows.length < this.table.rows.length &&
				csvButton(this.table, "CSV of all rows", `all-${this.id}`),
		);
	}
}

export function tableCard(table: Table | undefined, options: TableOptions = {}): Child {
	if (!table) return null;
	const view = new TableView(table, options);
	const allKey = `${view.id}.all`;
	const all = button("All columns", "Show every column of the JSON output", () =>
		address.go({ [allKey]: address.get(allKey) ? null : 1 }),
	);
	all.id = `all-${view.id}`;
	all.setAttribute("aria-pressed", String(Boolean(address.get(allKey))));
	const searchable =
		table.rows.length > (options.pageSize ?? FIRST_ROWS) || address.get(`${view.id}.find`);
	const tools = [
		!options.plain && searchable && searchBox(`${view.id}.find`, "Search", () => view.draw()),
		!options.plain && view.firstColumns.length < table.columns.length && all,
		view.downloads,
	];
	view.draw();
	return card(
		{ title: options.title ?? table.title, hint: options.hint, tools },
		view.body,
		view.foot,
	);
}
