// A table as `--format csv` writes it.

import { type Cell, type Table, textOf } from "../data/table";
import { el } from "./dom";

function field(cell: Cell | undefined): string {
	if (typeof cell !== "string") return textOf(cell);
	// A spreadsheet would run these as formulas.
	const inert = /^[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
	return /[",\r\n]/.test(inert) ? `"${inert.replace(/"/g, '""')}"` : inert;
}

export function downloadCsv(table: Table): void {
	const names = table.columns.map((column) => column.name);
	const lines = [names, ...table.rows.map((row) => names.map((name) => field(row[name])))];
	const file = new Blob(
		lines.map((cells) => `${cells.join(",")}\r\n`),
		{ type: "text/csv" },
	);
	const href = URL.createObjectURL(file);
	el("a", { href, download: `${table.name}.csv` }).click();
	setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
