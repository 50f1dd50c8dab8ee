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
	lanes: Record<number, LaneData | undefined>;
	/** The pieces of all tasks that a cgroup's quota held back. */
	throttled: string;
	/** The later of those found no room. */
	lacksThrottled: boolean;
}

/** A lane's pieces have a fourth number: that of another task plus 1, or 0. */
export interface LaneData {
	whole: boolean;
	/** They hold rows of the table `lane_labels`, and their other task is the culprit. */
	pieces: string;
	/** Pieces without length, whose other task is the waker. */
	wakes: string;
	/** They hold rows of the table `call_names`. */
	calls: string;
}

export type DurationKind = "run" | "wait" | "sleep" | "guest" | "host";

/**
 * By a DurationKind; or "host:N" for the exits of one reason; or "places". A layer of durations
 * has a twin, "NAME.longest", with the longest interval of each of its cells.
 */
export type HeatLayers = Record<string, string | undefined>;

export interface HeatData {
	/** The width of a column. */
	step: number;
	/** The rows of a `places` layer. */
	cpus: number;
	/** The least duration of each row of the other layers. */
	edges: number[];
	all: HeatLayers;
	tasks: Record<number, HeatLayers | undefined>;
	waits: Record<number, string | undefined>;
}

/** Its times are nanoseconds from `origin`, which is on the trace's clock. */
export interface Series {
	origin: string;
	span: number;
	timeline: TimelineData | null;
	heat: HeatData;
}

export interface RunData {
	name: string;
	/** What stands for it in a command line. */
	operands: string;
	warnings: string[];
	tables: TableData[];
	series: Series | null;
	comparison: ComparisonData;
}

/** Of the first run with another. */
export interface ComparisonData {
	/** The sentences with which `diff` opens. */
	opening: string;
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
