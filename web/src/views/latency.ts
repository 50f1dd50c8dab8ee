// How long syscalls, interrupts and other pairs took.

import * as address from "../address";
import { histogram, widened } from "../charts/histogram";
import type { Run } from "../data/run";
import { type Row, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { linkToInterval } from "../timeline/stalls";
import type { Child } from "../ui/dom";
import { card, empty, link } from "../ui/parts";
import { csvButton, cutNotice, subset, tableCard } from "../ui/table";
import { intervalRows } from "./links";
import type { View } from "./view";

export function pairKey(row: Row): string {
	return `${textOf(row.kind)}:${textOf(row.name)}`;
}

function distributionCard(run: Run, pair: Row): Child {
	const table = run.table("histogram");
	if (!table) return null;
	const rows = table.rows.filter((row) => pairKey(row) === pairKey(pair));
	const buckets = rows.map((row) => ({
		low: sizeOf(row.low_ns),
		high: sizeOf(row.high_ns) + 1,
		count: sizeOf(row.count),
	}));
	const owner = run.tasks.find((task) => task.row.tid === pair.max_tid)?.row;
	const slowest = linkToInterval(run, {
		tid: owner?.tid,
		name: owner?.name,
		start_ns: pair.max_at_ns,
		duration_ns: pair.max_ns,
	});
	return card(
		{
			title: `${format.text(pair.name)} (${format.text(pair.kind)})`,
			hint:
				`${format.counted(pair.count, "instance")}, ${format.duration(pair.total_ns)} in all` +
				`${pair.deliberate ? "; it sleeps on purpose" : ""}. Click a row below for another.`,
			tools: [slowest && link(slowest, "The slowest →"), csvButton(subset(table, rows))],
		},
		buckets.length
			? histogram(
					widened(buckets),
					[
						["median", pair.p50_ns],
						["p99", pair.p99_ns],
						["max", pair.max_ns],
					],
					"instances",
				)
			: empty(cutNotice(table) || "None of them both starts and ends in the trace."),
	);
}

/** Sleeps that were meant would bury the others. */
function worstCards(run: Run): Child {
	const table = run.table("worst");
	return (
		table &&
		[false, true].map((deliberate) => {
			const rows = table.rows.filter((row) => row.deliberate === deliberate);
			return (
				rows.length > 0 &&
				tableCard(subset(table, rows), {
					...intervalRows(run, (row) => ({ ...row, name: row.task })),
					id: deliberate ? "deliberate" : "worst",
					title: deliberate ? "The slowest of those that sleep on purpose" : table.title,
					hint: run.series?.timeline && "Click one to see it on the timeline.",
					pageSize: deliberate ? 5 : 12,
				})
			);
		})
	);
}

export const latency: View = {
	id: "latency",
	title: "Latency",
	hasData: ({ run }) => Boolean(run.table("latency")),
	draw: ({ run }) => {
		const pairs = run.rows("latency");
		const pair = pairs.find((row) => pairKey(row) === address.get("pair")) ?? pairs[0];
		return [
			distributionCard(run, pair),
			tableCard(run.table("latency"), {
				show: [
					"kind",
					"name",
					"count",
					"errors",
					"total_ns",
					"p50_ns",
					"p99_ns",
					"max_ns",
					"wait_ns",
					"sleep_ns",
					"unmatched",
				],
				pageSize: 12,
				isOpen: (row) => row === pair,
				open: (row) => {
					address.go({ pair: pairKey(row) });
					window.scrollTo(0, 0);
				},
			}),
			worstCards(run),
		];
	},
};
