// The commands' tables, with rows as in their JSON output.

import { unpack } from "./packed";
import type { Column, ColumnType, TableData } from "./page";

export type Cell = number | bigint | string | boolean | null;
export type Row = Record<string, Cell | undefined>;

export interface Table extends Omit<TableData, "rows" | "frames"> {
	rows: Row[];
}

export function readTable(data: TableData): Table {
	const rows = data.rows.map((cells) => {
		const row: Row = {};
		data.columns.forEach((column, i) => {
			const written = cells[i];
			const [type, cell] = Array.isArray(written) ? written : [column.type, written];
			row[column.name] = typeof cell === "string" && type !== "text" ? BigInt(cell) : cell;
			if (column.type === "value") row[`${column.name}:type`] = type;
		});
		if (typeof row.stack === "string")
			row.stack = unpack(row.stack)
				.map((i) => data.frames[i])
				.join(";");
		return row;
	});
	return { ...data, rows };
}

export function typeOf(column: Column, row: Row): ColumnType {
	return column.type === "value" ? (row[`${column.name}:type`] as ColumnType) : column.type;
}

export function numberOf(cell: Cell | undefined): number | null {
	return typeof cell === "number" || typeof cell === "bigint" ? Number(cell) : null;
}

/** For the size of a shape, where unknown draws nothing. Never for a number that is shown. */
export function sizeOf(cell: Cell | undefined): number {
	return numberOf(cell) ?? 0;
}

export function textOf(cell: Cell | undefined): string {
	return cell === null || cell === undefined ? "" : String(cell);
}

export function columnOf(table: Table, name: string): Column | undefined {
	return table.columns.find((column) => column.name === name);
}

export function sum<T>(items: T[], size: (item: T) => number): number {
	return items.reduce((total, item) => total + size(item), 0);
}

export function largest<T>(items: Iterable<T>, size: (item: T) => number): number {
	let most = 0;
	for (const item of items) most = Math.max(most, size(item));
	return most;
}

/** Groups are in order of first sight. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
	const groups = new Map<K, T[]>();
	for (const item of items) {
		const key = keyOf(item);
		const group = groups.get(key);
		if (group) group.push(item);
		else groups.set(key, [item]);
	}
	return groups;
}

/** What tells one task's rows from another's, in any table. A merged row has only its name. */
export function identityOf(row: Row): string {
	return numberOf(row.task_id) === null ? `name ${String(row.name)}` : textOf(row.task_id);
}

/** Of a table in which each owner's rows come together: those of the owners that it holds whole. */
export function wholeRows({ rows, total }: Table, ownerOf: (row: Row) => string): Row[] {
	const cut = rows.length > 0 && total > rows.length ? ownerOf(rows[rows.length - 1]) : undefined;
	return cut === undefined ? rows : rows.filter((row) => ownerOf(row) !== cut);
}
