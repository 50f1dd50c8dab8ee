// Where the time of each task, process or cgroup went, by cause.

import * as address from "../address";
import { causeColour, causeOrder, causeWords, isDelay } from "../causes";
import { type Bar, type Part, bars } from "../charts/bars";
import type { Run } from "../data/run";
import { type Row, groupBy, identityOf, sizeOf, sum, textOf, wholeRows } from "../data/table";
import * as format from "../format";
import { linkTo, linkToTask } from "../selection";
import { type Child, el, fill } from "../ui/dom";
import { card, choice, chosen, empty } from "../ui/parts";
import { finderOf, searchBox, taskNames } from "../ui/search";
import { type TableOptions, cutNotice, tableCard } from "../ui/table";
import { intervalRows } from "./links";
import type { View } from "./view";

interface Grouping {
	id: string;
	title: string;
	table: string;
	/** Its columns that tell whose a row is. */
	keys: string[];
	identity: (row: Row) => string;
	label: (row: Row) => string;
}

const GROUPINGS: Grouping[] = [
	{
		id: "task",
		title: "Tasks",
		table: "breakdown",
		keys: ["name", "tid"],
		identity: identityOf,
		label: format.task,
	},
	{
		id: "process",
		title: "Processes",
		table: "breakdown_process",
		keys: ["name", "pid"],
		identity: (row) =>
			row.pid === null ? identityOf(row) : `${textOf(row.pid)} ${textOf(row.name)}`,
		label: ({ name, pid, tid }) => format.task({ name, tid: pid ?? tid }),
	},
	{
		id: "cgroup",
		title: "Cgroups",
		table: "breakdown_cgroup",
		keys: ["cgroup"],
		identity: (row) => textOf(row.cgroup),
		label: (row) => format.text(row.cgroup ?? "no known cgroup"),
	},
];
const TIP_ROWS = 4;

function timeOf(rows: Row[]): number {
	return sum(rows, (row) => sizeOf(row.duration_ns));
}

function delaysOf(rows: Row[]): Row[] {
	return rows.filter((row) => isDelay(row.cause));
}

export function culpritName(row: Row): string | undefined {
	return row.culprit === null && row.culprit_tid === null
		? undefined
		: format.task({ name: row.culprit, tid: row.culprit_tid });
}

/** One for each cause, delays first. `rows` are all of one owner's; `details` name culprits. */
export function causeParts(rows: Row[], details = rows): Part[] {
	return [...groupBy(rows, (row) => row.cause)]
		.sort(([a], [b]) => causeOrder(a) - causeOrder(b))
		.map(([cause, same]) => ({
			name: causeWords(cause),
			size: timeOf(same),
			colour: causeColour(cause),
			facts: [
				["time", format.duration(timeOf(same))],
				["share", format.share(timeOf(same) / timeOf(rows))],
				...details
					.filter((row) => row.cause === cause && (culpritName(row) ?? row.detail))
					.slice(0, TIP_ROWS)
					.map((row): [string, string] => [
						culpritName(row) ?? format.text(row.detail),
						format.duration(row.duration_ns),
					]),
			],
		}));
}

/** For a table of `breakdown`'s rows, which are of one task or have the columns `keys`. */
export function breakdownRows(run: Run, keys: string[]): TableOptions {
	return {
		...intervalRows(run, (row) => [
			{ ...row, start_ns: row.max_at_ns, duration_ns: row.max_ns },
			`longest time ${causeWords(row.cause, culpritName(row))}`,
		]),
		hint: run.series?.timeline && "Click a row to see its longest instance on the timeline.",
		show: [
			...keys,
			"cause",
			"duration_ns",
			"share",
			"culprit",
			"detail",
			"state",
			"count",
			"max_ns",
			"certainty",
		],
		content: (row, { name }) => (name === "culprit" ? culpritName(row) : undefined),
	};
}

/** The table with one row for each owner and cause. */
function sumsOf(table: string): string {
	return table.replace("breakdown", "breakdown_sums");
}

function barsCard(run: Run, grouping: Grouping, groupings: Grouping[]): Child {
	const table = run.table(sumsOf(grouping.table));
	if (!table) return null;
	const onlyDelays = chosen("of", ["delays", "all"]) === "delays";
	const details = groupBy(run.rows(grouping.table), grouping.identity);
	const groups = [...groupBy(wholeRows(table, grouping.identity), grouping.identity)]
		.map(([owner, rows]) => {
			const all = causeParts(rows, details.get(owner) ?? []);
			const delays = all.slice(0, new Set(delaysOf(rows).map((row) => row.cause)).size);
			return { rows, parts: onlyDelays ? delays : all, delay: timeOf(delaysOf(rows)) };
		})
		.filter(({ parts }) => parts.length);
	const barOf = ({ rows, parts, delay }: (typeof groups)[0]): Bar => ({
		label: grouping.label(rows[0]),
		href:
			grouping.id === "task"
				? linkToTask(run, run.taskOf(rows[0]))
				: linkTo(
						"breakdown",
						{ run },
						{
							by: grouping.id,
							of: address.get("of"),
							"breakdown.find": textOf(rows[0].cgroup ?? rows[0].name),
						},
					),
		figure: `${format.duration(delay)} delayed`,
		parts,
	});
	const body = el("div", "");
	const draw = (): void => {
		const isFound = finderOf("owners.find", groups, ({ rows }) => [
			grouping.label(rows[0]),
			...taskNames(rows[0]),
		]);
		const found = groups.filter(isFound ?? Boolean);
		const legend = causeParts(
			found.flatMap(({ rows }) => (onlyDelays ? delaysOf(rows) : rows)),
			[],
		);
		fill(
			body,
			found.length
				? bars("owners", found.map(barOf), {
						named: true,
						full: onlyDelays ? undefined : "own",
						legend,
						first: 12,
					})
				: empty(isFound ? "Nothing matches." : "Nothing was delayed."),
		);
	};
	draw();
	const tools = [
		searchBox("owners.find", "Search", draw),
		choice(
			"by",
			groupings.map(({ id, title }) => [id, title]),
		),
		choice("of", [
			["delays", "Delays"],
			["all", "All time"],
		]),
	];
	const hint = onlyDelays
		? "The time that each lost, on one scale. The recorded command comes first, and the kernel's threads last."
		: "A full bar is all of its time in the trace. Delays come first.";
	return card(
		{ title: "Where the time went", hint, tools },
		body,
		el("footer", "", cutNotice(table)),
	);
}

export const breakdown: View = {
	id: "breakdown",
	title: "Breakdown",
	hasData: ({ run }) => Boolean(run.table("breakdown")),
	draw: ({ run }) => {
		const groupings = GROUPINGS.filter(({ table, keys }) =>
			run.rows(sumsOf(table)).some((row) => keys.some((key) => row[key] !== null)),
		);
		const grouping = groupings.find(({ id }) => id === address.get("by")) ?? GROUPINGS[0];
		const table = run.table(grouping.table);
		return (
			table && [
				barsCard(run, grouping, groupings),
				tableCard(table, {
					...breakdownRows(run, grouping.keys),
					id: "breakdown",
					title: "Each cause and culprit",
				}),
			]
		);
	},
};
