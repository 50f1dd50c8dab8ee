// One trace: its tables, its tasks and its clock.

import type { ComparisonData, RunData, Series } from "./page";
import { type Cell, type Row, type Table, groupBy, identityOf, readTable, textOf } from "./table";

export interface Task {
	/** By which the pictures know it. */
	number: number;
	/** By which the address knows it. */
	key: string;
	/** Its tid and name, and the rest of its row in `tasks` if it has one. */
	row: Row;
}

export class Run {
	readonly name: string;
	readonly comparison: ComparisonData;
	readonly warnings: string[];
	readonly series: Series | null;
	readonly origin: bigint;
	readonly tasks: Task[];
	private readonly tables = new Map<string, Table>();
	private readonly byRow = new Map<Row, Task>();
	private readonly byIdentity: Map<string, Task[]>;

	constructor(data: RunData) {
		this.name = data.name;
		this.comparison = data.comparison;
		this.warnings = data.warnings;
		this.series = data.series;
		this.origin = BigInt(data.series?.origin ?? 0);
		for (const table of data.tables) this.tables.set(table.name, readTable(table));
		this.tasks = this.readCast();
		this.byIdentity = groupBy(this.tasks, (task) => identityOf(task.row));
		this.rows("stalls").forEach((stall, i) => {
			const task = this.tasks[data.series?.stalled[i] ?? -1] as Task | undefined;
			if (task) this.byRow.set(stall, task);
		});
	}

	// A tid can be used again under the same name. Both tables list such tasks in one order.
	private readCast(): Task[] {
		const details = groupBy(this.rows("tasks"), identityOf);
		const uses = new Map<string, number>();
		return this.rows("cast").map((member, number) => {
			const stem = textOf(member.tid ?? member.name);
			const use = uses.get(stem) ?? 0;
			const row = details.get(identityOf(member))?.shift() ?? member;
			const task = { number, key: use ? `${stem}~${use}` : stem, row };
			uses.set(stem, use + 1);
			this.byRow.set(row, task);
			return task;
		});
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

	task(key: string | null): Task | undefined {
		return key === null ? undefined : this.tasks.find((task) => task.key === key);
	}

	/** The task that a row of any table is about. */
	taskOf(row: Row): Task | undefined {
		return (
			this.byRow.get(row) ??
			this.byIdentity.get(identityOf(row))?.[0] ??
			this.byIdentity.get(identityOf({ name: row.name }))?.[0]
		);
	}

	/** How many tasks had this one's tid and name, which is all that most tables tell them by. */
	namesakes(task: Task): number {
		return this.byIdentity.get(identityOf(task.row))?.length ?? 1;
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
