// A table that can be sorted, searched, walked with the arrow keys, and downloaded.

import * as address from "../address";
import type { Column } from "../data/page";
import { type Cell, type Row, type Table, columnOf, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { downloadCsv } from "./csv";
import { type Child, el, fill } from "./dom";
import { button, card, empty, matcherOf, searchBox, swatch } from "./parts";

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
	open?: (row: Row) => void;
	isOpen?: (row: Row) => boolean;
	colour?: (row: Row) => string | undefined;
	/** Replaces the usual text of a cell, unless it returns undefined. */
	content?: (row: Row, column: Column) => Child;
}

const MOST_COLUMNS = 11;
const MORE_ROWS = 200;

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

export function csvButton(table: Table): HTMLElement {
	const element = button("CSV", `Download ${table.name}.csv`, () => downloadCsv(table));
	element.id = `csv-${table.name}`;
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

class TableView {
	readonly body = el("div", "table-box");
	readonly foot = el("footer", "");
	readonly id: string;
	readonly firstColumns: Column[];
	private limit: number;

	constructor(
		private readonly table: Table,
		private readonly options: TableOptions,
	) {
		this.id = options.id ?? table.name;
		this.limit = options.pageSize ?? 20;
		this.firstColumns = firstColumns(table, options.show);
		this.body.dataset.table = this.id;
	}

	/** The column, and 1 for rising or -1 for falling. */
	private order(): [string, number] {
		const value = address.get(`${this.id}.sort`) ?? "";
		return value.startsWith("-") ? [value.slice(1), -1] : [value, 1];
	}

	private rows(): Row[] {
		const matches = matcherOf(`${this.id}.find`);
		const keys = this.table.columns.filter(({ type }) => type === "text" || type === "id");
		const rows = this.table.rows.filter(
			(row) => !matches || keys.some(({ name }) => matches(textOf(row[name]))),
		);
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
			document.getElementById(sorter.id)?.focus();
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
			"",
			shown.map((column) => this.cell(row, column, column === named)),
		);
		const { open, isOpen } = this.options;
		if (!open) return line;
		line.className = isOpen?.(row) ? "opens open" : "opens";
		line.id = `row-${this.id}-${index}`;
		line.tabIndex = index ? -1 : 0;
		line.onclick = () => open(row);
		line.onkeydown = (event) => {
			const next =
				event.key === "ArrowDown"
					? line.nextElementSibling
					: event.key === "ArrowUp"
						? line.previousElementSibling
						: null;
			if (event.key === "Enter") open(row);
			if (!(next instanceof HTMLElement)) return;
			event.preventDefault();
			next.focus();
		};
		return line;
	}

	draw(): void {
		const rows = this.rows();
		const shown = address.get(`${this.id}.all`) ? this.table.columns : this.firstColumns;
		const lines = rows.slice(0, this.limit).map((row, i) => this.line(row, shown, i));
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
		const more = (): void => {
			this.limit += MORE_ROWS;
			this.draw();
		};
		fill(
			this.foot,
			rows.length > this.limit && [
				el("span", "", `${format.count(this.limit)} of ${format.count(rows.length)} rows`),
				button("Show more", `Show up to ${MORE_ROWS} more rows`, more),
			],
			cutNotice(this.table),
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
		table.rows.length > (options.pageSize ?? 20) || address.get(`${view.id}.find`);
	const tools = [
		!options.plain && searchable && searchBox(`${view.id}.find`, "Search", () => view.draw()),
		!options.plain && view.firstColumns.length < table.columns.length && all,
		csvButton(table),
	];
	view.draw();
	return card(
		{ title: options.title ?? table.title, hint: options.hint, tools },
		view.body,
		view.foot,
	);
}
