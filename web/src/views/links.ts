// What a click on a table's row leads to.

import * as address from "../address";
import type { Run } from "../data/run";
import type { Row } from "../data/table";
import { linkToInterval, linkToTask } from "../selection";
import { taskColour } from "../timeline/looks";
import type { TableOptions } from "../ui/table";

export function opening(linkOf: (row: Row) => string | undefined): TableOptions["open"] {
	return (row) => {
		const link = linkOf(row);
		return link === undefined ? undefined : () => address.follow(link);
	};
}

/** For a table with a row for each task. */
export function taskRows(run: Run): TableOptions {
	if (!run.table("tasks")) return {};
	return {
		colour: (row) => taskColour(run.taskOf(row)),
		open: opening((row) => linkToTask(run, run.taskOf(row))),
	};
}

/** For a table whose rows have intervals, as `intervalOf` gives them with their labels. */
export function intervalRows(run: Run, intervalOf: (row: Row) => [Row, string]): TableOptions {
	return { open: opening((row) => linkToInterval(run, ...intervalOf(row))) };
}
