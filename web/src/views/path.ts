// The critical path, as a waterfall of the tasks along it.

import * as address from "../address";
import { causeColour, causeOrder, causeWords } from "../causes";
import type { Target } from "../charts/canvas";
import { type WaterfallRow, waterfall } from "../charts/waterfall";
import type { Run } from "../data/run";
import { type Row, type Table, groupBy, identityOf, sizeOf } from "../data/table";
import * as format from "../format";
import { linkToInterval } from "../selection";
import type { Look } from "../timeline/strip";
import { type Piece, lengthOf } from "../timeline/tracks";
import { type Child, el } from "../ui/dom";
import { card, legend } from "../ui/parts";
import { csvButton, cutNotice, tableCard } from "../ui/table";
import { taskRows } from "./links";
import type { View } from "./view";

const MOST_ROWS = 40;

/** In the order in which the tasks join the path. Those with least of it share the last row. */
function rowsOf(segments: Row[], pieces: Piece[]): WaterfallRow[] {
	const tasks = [...groupBy(pieces, ({ holds }) => identityOf(segments[holds])).values()];
	const minor = new Set([...tasks].sort((a, b) => lengthOf(b) - lengthOf(a)).slice(MOST_ROWS));
	const rows = tasks
		.filter((own) => !minor.has(own))
		.map((own) => ({
			title: format.task(segments[own[0].holds]),
			figure: format.duration(lengthOf(own)),
			pieces: own,
		}));
	const rest = [...minor].flat().sort((a, b) => a.start - b.start);
	return minor.size
		? [
				...rows,
				{
					title: format.counted(minor.size, "other task"),
					figure: format.duration(lengthOf(rest)),
					pieces: rest,
				},
			]
		: rows;
}

function targetOf(run: Run, segment: Row): Target {
	const link = linkToInterval(run, segment, "part of the critical path");
	return {
		tip: {
			title: format.task(segment),
			colour: causeColour(segment.cause),
			facts: [
				[causeWords(segment.cause), format.duration(segment.duration_ns)],
				["from", format.time(segment.start_ns)],
			],
			action: link && "see it on the timeline",
		},
		open: link === undefined ? undefined : () => address.follow(link),
	};
}

function waterfallCard(run: Run, table: Table): Child {
	const segments = table.rows;
	const pieces = segments.map((row, holds): Piece => {
		const start = run.offset(row.start_ns) ?? 0;
		return { start, end: start + sizeOf(row.duration_ns), holds };
	});
	const look: Look = {
		colour: (holds) => causeColour(segments[holds].cause),
		name: ({ holds }) => causeWords(segments[holds].cause),
	};
	const causes = [...groupBy(pieces, ({ holds }) => segments[holds].cause)].sort(
		([a], [b]) => causeOrder(a) - causeOrder(b),
	);
	return card(
		{
			title:
				table.total > segments.length
					? `The first ${format.duration(lengthOf(pieces))} of the critical path`
					: `The critical path of ${format.task(segments[segments.length - 1])}, ${format.duration(lengthOf(pieces))}`,
			hint: "Each step had to end before the next could go on, so only shortening these shortens the whole.",
			tools: csvButton(table),
		},
		waterfall(
			rowsOf(segments, pieces),
			[pieces[0].start, pieces[pieces.length - 1].end],
			look,
			({ holds }) => targetOf(run, segments[holds]),
		),
		legend(
			causes.map(([cause, own]) => [
				`${causeWords(cause)} ${format.duration(lengthOf(own))}`,
				causeColour(cause),
			]),
		),
		el("footer", "", cutNotice(table)),
	);
}

export const path: View = {
	id: "path",
	title: "Critical path",
	hasData: ({ run }) => Boolean(run.table("path")),
	draw: ({ run }) => {
		const table = run.table("path");
		return [
			table && waterfallCard(run, table),
			tableCard(run.table("path_tasks"), taskRows(run)),
		];
	},
};
