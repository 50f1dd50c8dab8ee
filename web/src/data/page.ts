// What src/report writes into the page.

export type ColumnType = "id" | "count" | "duration" | "time" | "bool" | "share" | "real" | "text";

export interface Column {
	name: string;
	/** The cells of a "value" column each have a type of their own. */
	type: ColumnType | "value";
	/** 1 is always shown, higher ranks as there is room, and 0 only on request. */
	rank: number;
	heading: string | null;
}

/** An integer too large for a number is a string. */
type CellData = number | string | boolean | null;

export interface TableData {
	name: string;
	title: string;
	/** What it means that there are no rows. */
	whenEmpty: string | null;
	/** The rows that the command would print; the page may hold only the first of them. */
	total: number;
	columns: Column[];
	rows: (CellData | [ColumnType, CellData])[][];
	/** The names in a column `stack`, whose cells hold their packed indexes. */
	frames: string[];
}

/** Strings are packed integers; see packed.ts. */
export interface TimelineData {
	/** The width of a bin, or 0 if every slice is here. */
	step: number;
	cpus: { cpu: number; slices: string; bins: string; detail: string }[];
	/** By task number. */
	lanes: Record<number, string | undefined>;
}

export type DurationKind = "run" | "wait" | "sleep" | "guest" | "host";

export interface HeatData {
	/** The width of a column. */
	step: number;
	/** The rows of a `places` layer. */
	cpus: number;
	/** The least duration of each row of the other layers. */
	edges: number[];
	all: Record<DurationKind, string>;
	tasks: Record<number, Partial<Record<DurationKind | "places", string>> | undefined>;
	waits: Record<number, string | undefined>;
}

/** Its times are nanoseconds from `origin`, which is on the trace's clock. */
export interface Series {
	origin: string;
	span: number;
	/** The number of each stall's task, or less than 0. A tid alone may be that of several. */
	stalled: number[];
	timeline: TimelineData | null;
	heat: HeatData;
}

export interface RunData {
	name: string;
	warnings: string[];
	tables: TableData[];
	series: Series | null;
	comparison: ComparisonData;
}

/** Of the first run with another. */
export interface ComparisonData {
	remarks: string[];
	tables: TableData[];
}

export interface PageData {
	title: string;
	view: string;
	redacted: boolean;
	filters: string;
	runs: RunData[];
}
