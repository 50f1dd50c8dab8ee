// How long syscalls, interrupts and other pairs took.

import * as address from "../address";
import { histogram, widened } from "../charts/histogram";
import type { Run } from "../data/run";
import { type Row, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { linkToInterval } from "../selection";
import type { Child } from "../ui/dom";
import { revealTop } from "../ui/focus";
import { card, empty, link } from "../ui/parts";
import { csvButton, cutNotice, subset, tableCard } from "../ui/table";
import { intervalRows } from "./links";
import type { View } from "./view";

export function pairKey(row: Row): string {
	return `${textOf(row.kind)}:${textOf(row.name)}`;
}

function slowestOf(run: Run, pair: Row): Row[] {
	return run.rows("slowest").filter((row) => pairKey(row) === pairKey(pair));
}

function intervalOf(instance: Row): [Row, string] {
	return [{ ...instance, name: instance.task }, format.text(instance.name)];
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
	const first = slowestOf(run, pair)[0] as Row | undefined;
	const slowest = first && linkToInterval(run, ...intervalOf(first));
	return card(
		{
			title: `${format.text(pair.name)} (${format.text(pair.kind)})`,
			hint:
				(pair.count
					? `${format.counted(pair.count, "instance")}, ${format.duration(pair.total_ns)} in all`
					: "No complete instance") +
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

function slowestCard(run: Run, pair: Row): Child {
	const table = run.table("slowest");
	const rows = slowestOf(run, pair);
	if (!table || !pair.count) return null;
	const title = `The slowest of ${format.text(pair.name)}`;
	return rows.length
		? tableCard(subset(table, rows), {
				...intervalRows(run, intervalOf),
				title,
				hint: [
					`${format.count(rows.length)} of its ${format.count(pair.count)}. `,
					run.series?.timeline && "Click one to see it on the timeline.",
				],
			})
		: card({ title }, empty("The page had no room for these."));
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
				open: (row) => () => {
					address.go({ pair: pairKey(row) });
					revealTop();
				},
			}),
			slowestCard(run, pair),
		];
	},
};
