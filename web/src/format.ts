// Numbers and names as people read them; the same forms as in the terminal.

import type { Column, ColumnType } from "./data/page";
import { type Cell, type Row, numberOf, typeOf } from "./data/table";

type Value = Cell | undefined;

export const UNKNOWN = "–";
const UNITS = ["ns", "µs", "ms", "s"];

export function duration(cell: Value): string {
	let value = numberOf(cell);
	if (value === null) return UNKNOWN;
	if (value === 0) return "0";
	let unit = 0;
	for (; Math.abs(value) >= 999.5 && unit < UNITS.length - 1; unit++) value /= 1000;
	const size = Math.abs(value);
	return `${value.toFixed(unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${UNITS[unit]}`;
}

/** Without trailing zeros, for the round values of an axis. */
export function roundDuration(ns: number): string {
	return duration(ns).replace(/\.0+ |(\.\d*[1-9])0+ /, "$1 ");
}

export function count(cell: Value): string {
	return numberOf(cell) === null ? UNKNOWN : String(cell).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function counted(cell: Value, noun: string, plural = `${noun}s`): string {
	return `${count(cell)} ${cell === 1 ? noun : plural}`;
}

export function share(cell: Value): string {
	const value = numberOf(cell);
	if (value === null) return UNKNOWN;
	return value > 0 && value < 0.0005 ? "<0.1%" : `${(value * 100).toFixed(1)}%`;
}

/** Seconds on the trace's clock, to the nanosecond. */
export function time(cell: Value): string {
	if (numberOf(cell) === null) return UNKNOWN;
	const digits = String(cell).replace(/\d+/, (all) => all.padStart(10, "0"));
	return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

export function real(cell: Value): string {
	const value = numberOf(cell);
	if (value === null) return UNKNOWN;
	return Math.abs(value) >= 1000
		? count(Math.round(value))
		: String(Number(value.toPrecision(4)));
}

/** Makes visible what would hide or reorder the text around it. */
export function text(cell: Value): string {
	if (cell === null || cell === undefined) return UNKNOWN;
	return String(cell).replace(
		/[\p{Cc}\p{Bidi_Control}]/gu,
		(mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`,
	);
}

const FORMS: Record<ColumnType, (cell: Value) => string> = {
	id: text,
	count,
	duration,
	time,
	bool: (cell) => (cell === null ? UNKNOWN : cell ? "yes" : "no"),
	share,
	real,
	text,
};

export function cell(column: Column, row: Row): string {
	return FORMS[typeOf(column, row)](row[column.name]);
}

export function heading(column: Column): string {
	const name = column.heading ?? words(column.name.replace(/_ns$/, ""));
	return name === "cpu" ? "CPU" : name;
}

/** "audio (250)" */
export function task(row: Row): string {
	const name = row.name === null || row.name === undefined ? "unnamed" : text(row.name);
	return numberOf(row.tid) === null ? name : `${name} (${text(row.tid)})`;
}

/** From a name in a table, such as "deadline_miss". */
export function words(cell: Value): string {
	return text(cell).replace(/_/g, " ");
}

export function sentence(line: string): string {
	return text(line.charAt(0).toUpperCase() + line.slice(1));
}
