// One trace: its tables, its tasks and its clock.

import type { ComparisonData, RunData, Series } from "./page";
import { type Cell, type Row, type Table, groupBy, identityOf, readTable, textOf } from "./table";

export interface Task {
	/** By which the pictures know it. */
	number: number;
	/** By which the address knows it: its tid, unless it shares that or has none. */
	key: string;
	/** Its id, tid and name, and the rest of its row in `tasks` if it has one. */
	row: Row;
}

export class Run {
	readonly name: string;
	readonly operands: string;
	readonly comparison: ComparisonData;
	readonly warnings: string[];
	readonly series: Series | null;
	readonly origin: bigint;
	readonly tasks: Task[];
	private readonly tables = new Map<string, Table>();
	private readonly byIdentity: Map<string, Task>;
	private readonly byKey: Map<string | null, Task>;
	private readonly byName: Map<Cell | undefined, Task[]>;

	/** `index` is its place in the report. */
	constructor(
		data: RunData,
		readonly index: number,
	) {
		this.name = data.name;
		this.operands = data.operands;
		this.comparison = data.comparison;
		this.warnings = data.warnings;
		this.series = data.series;
		this.origin = BigInt(data.series?.origin ?? 0);
		for (const table of data.tables) this.tables.set(table.name, readTable(table));
		this.tasks = this.readTasks();
		this.byIdentity = new Map(this.tasks.map((task) => [identityOf(task.row), task]));
		this.byKey = new Map(this.tasks.map((task) => [task.key, task]));
		this.byName = groupBy(this.tasks, (task) => task.row.name);
	}

	private readTasks(): Task[] {
		const details = new Map(this.rows("tasks").map((row) => [identityOf(row), row]));
		const byTid = groupBy(this.rows("task_index"), (row) => row.tid);
		return this.rows("task_index").map((row, number) => ({
			number,
			key:
				row.tid !== null && byTid.get(row.tid)?.length === 1
					? textOf(row.tid)
					: row.task_id === null
						? `row${number}`
						: `id${textOf(row.task_id)}`,
			row: details.get(identityOf(row)) ?? row,
		}));
	}

	/** Defined if the trace could answer it, if only with no rows. */
	answer(name: string): Table | undefined {
		return this.tables.get(name);
	}

	/** Undefined unless it has rows. */
	table(name: string): Table | undefined {
		const table = this.tables.get(name);
		return table?.rows.length ? table : undefined;
	}

	rows(name: string): Row[] {
		return this.tables.get(name)?.rows ?? [];
	}

	/** The rows of one of `why`'s tables that are about one stall. */
	partsOf(name: string, stall: Row | undefined): Row[] {
		return stall ? this.rows(name).filter((row) => row.stall === stall.stall) : [];
	}

	task(key: string | null): Task | undefined {
		return this.byKey.get(key);
	}

	/** The task that a row of any table is about, or the merged row that holds it. */
	taskOf(row: Row): Task | undefined {
		return (
			this.byIdentity.get(identityOf(row)) ??
			this.byIdentity.get(identityOf({ name: row.name }))
		);
	}

	culpritOf(row: Row): Task | undefined {
		return this.taskOf({
			task_id: row.culprit_task_id,
			name: row.culprit,
		});
	}

	/** For a task of another run: the one here of that name and tid, or else the busiest. */
	counterpart({ name, tid }: Row): Task | undefined {
		const namesakes = this.byName.get(name) ?? [];
		return namesakes.find(({ row }) => row.tid === tid) ?? namesakes[0];
	}

	/** From a time on the trace's clock to one of the pictures'. */
	offset(time: Cell | undefined): number | null {
		return typeof time === "number" || typeof time === "bigint"
			? Number(BigInt(time) - this.origin)
			: null;
	}

	clock(offset: number): bigint {
		return this.origin + BigInt(Math.round(offset));
	}
}
