// The trace's health, and what was found in it.

import { type Bar, bars } from "../charts/bars";
import type { Run } from "../data/run";
import { type Row, sizeOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import type { Child } from "../ui/dom";
import { type Tile, card, columns, tiles, warningList } from "../ui/parts";
import { csvButton, subset, tableCard } from "../ui/table";
import { findingsCard } from "./findings";
import { taskRows } from "./links";
import type { View } from "./view";

function healthTile(run: Run, trace: Row): Tile {
	const anomalies = run.rows("anomalies");
	const damage = anomalies.filter((row) => row.damage);
	if (trace.health === "whole")
		return { label: "Health", value: "Intact", note: "no damage was seen", tone: "good" };
	return {
		label: "Health",
		value: sizeOf(trace.lost_events)
			? `${format.count(trace.lost_events)} lost`
			: format.sentence(format.text(trace.health)),
		note: (damage.length ? damage : anomalies).map((row) => format.words(row.kind)).join(", "),
		tone: "bad",
	};
}

function healthTiles(run: Run): Child {
	const [trace] = run.rows("trace");
	const tasks = run.table("tasks");
	const machine = [trace.kernel, trace.arch].filter(Boolean).map(format.text).join(" · ");
	const scope =
		trace.scope === "system"
			? "the whole system"
			: trace.scope === "tasks"
				? "chosen tasks only"
				: "";
	return tiles([
		healthTile(run, trace),
		{
			label: "Duration",
			value: format.duration(trace.duration_ns),
			note: trace.first_ns === null ? "no timestamps" : `from ${format.time(trace.first_ns)}`,
		},
		{ label: "Events", value: format.count(trace.events), note: format.text(trace.format) },
		{ label: "CPUs", value: format.count(trace.cpus), note: scope },
		tasks && { label: "Tasks", value: format.count(tasks.total) },
		trace.host !== null && { label: "Host", value: format.text(trace.host), note: machine },
	]);
}

const CPU_TIMES = [
	["busy", "busy_ns", "series-0"],
	["other tasks", "other_ns", "other"],
	["idle", "idle_ns", "track"],
	["unknown", "unknown_ns", "unknown"],
];

function cpusCard(run: Run): Child {
	const table = run.table("cpus");
	if (!table?.rows.some((row) => row.busy_ns !== null))
		return tableCard(table, { show: ["cpu", "events", "share"], pageSize: 8 });
	const list = table.rows.map(
		(row): Bar => ({
			label: `CPU ${format.text(row.cpu)}`,
			figure: format.share(row.busy_share),
			parts: CPU_TIMES.map(([name, column, colour]) => ({
				name,
				size: sizeOf(row[column]),
				colour: themed(colour),
				facts: [
					["time", format.duration(row[column])],
					["CPU's switches", format.count(row.switches)],
				],
			})),
		}),
	);
	return card(
		{ title: "How busy each CPU was", tools: csvButton(table) },
		bars("cpus", list, { full: "own", first: 8 }),
	);
}

function busiestCard(run: Run): Child {
	const show = ["name", "tid", "run_ns", "wait_ns", "wait_max_ns"];
	return tableCard(run.table("tasks"), {
		...taskRows(run),
		id: "busiest",
		title: "Busiest tasks",
		show,
		pageSize: 5,
		plain: true,
	});
}

function eventsCard(run: Run): Child {
	return tableCard(run.table("event_types"), { pageSize: 8 });
}

function lacksCard(run: Run): Child {
	const table = run.table("answers");
	const rows = table?.rows.filter((row) => row.needs !== null) ?? [];
	return (
		table &&
		rows.length > 0 &&
		tableCard(subset(table, rows), {
			title: "What another recording could add",
			content: (row, { name }) =>
				name === "available" ? (row.available ? "in part" : "no") : undefined,
		})
	);
}

export const overview: View = {
	id: "overview",
	title: "Overview",
	hasData: ({ run }) => !run.table("window"),
	draw: ({ run }) => [
		healthTiles(run),
		// Damage qualifies the findings. Other warnings should not push them off the screen.
		run.rows("trace")[0].health === "whole"
			? [findingsCard(run), warningList(run.warnings)]
			: [warningList(run.warnings), findingsCard(run)],
		columns("even", cpusCard(run), busiestCard(run) ?? eventsCard(run)),
		tableCard(run.table("anomalies"), {
			hint: "Everything odd that was met in reading the trace.",
		}),
		tableCard(run.table("holes"), { pageSize: 8 }),
		run.table("tasks") && eventsCard(run),
		lacksCard(run),
	],
};
