// What a row about a task or an interval leads to.

import * as address from "../address";
import type { Run } from "../data/run";
import type { Row } from "../data/table";
import { taskColour } from "../timeline/looks";
import { linkToInterval } from "../timeline/stalls";
import type { TableOptions } from "../ui/table";

export function linkToTask(run: Run, row: Row): string | undefined {
	const task = run.table("tasks") && run.taskOf(row);
	return task && address.linkTo("tasks", { task: task.key });
}

function opening(linkOf: (row: Row) => string | undefined): TableOptions["open"] {
	return (row) => {
		const link = linkOf(row);
		if (link) address.follow(link);
	};
}

/** For a table with a row for each task. */
export function taskRows(run: Run): TableOptions {
	if (!run.table("tasks")) return {};
	return {
		colour: (row) => taskColour(run.taskOf(row)),
		open: opening((row) => linkToTask(run, row)),
	};
}

/** For a table whose rows have intervals, as `intervalOf` gives them. */
export function intervalRows(run: Run, intervalOf: (row: Row) => Row): TableOptions {
	return run.series?.timeline
		? { open: opening((row) => linkToInterval(run, intervalOf(row))) }
		: {};
}
