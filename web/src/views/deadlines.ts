// Periodic tasks: each response against its deadline, and each miss a link to its cause.

import * as address from "../address";
import { causeWords } from "../causes";
import { type Response, responsesChart } from "../charts/responses";
import type { Run } from "../data/run";
import { type Row, identityOf, numberOf, sizeOf } from "../data/table";
import * as format from "../format";
import { intervalOf, linkTo, selected } from "../selection";
import { taskColour } from "../timeline/looks";
import type { Child } from "../ui/dom";
import { revealTop } from "../ui/focus";
import { card, tiles } from "../ui/parts";
import { cutNotice, subset, tableCard } from "../ui/table";
import type { Tip } from "../ui/tooltip";
import { culpritName } from "./breakdown";
import { opening } from "./links";
import type { View } from "./view";

function rowsOf(run: Run, table: string, periodic: Row): Row[] {
	return run.rows(table).filter((row) => identityOf(row) === identityOf(periodic));
}

function linkToResponse(run: Run, row: Row, label: string): string | undefined {
	const interval = intervalOf(
		run,
		{ start_ns: row.release_ns, duration_ns: row.response_ns },
		label,
	);
	return run.series?.timeline && interval
		? linkTo("timeline", { run, task: run.taskOf(row), interval })
		: undefined;
}

function responseOf(run: Run, row: Row, isMiss: boolean): Response {
	const target = (): ReturnType<Response["target"]> => {
		const link = linkToResponse(run, row, isMiss ? "late response" : "response");
		const facts: Tip["facts"] = [["released", format.time(row.release_ns)]];
		if (isMiss)
			facts.push(
				["cause", causeWords(row.cause, culpritName(row))],
				["releases skipped", format.count(row.skipped)],
			);
		return {
			tip: {
				title: `${isMiss ? "Late" : "Response"}: ${format.duration(row.response_ns)}`,
				facts,
				action: link && "see it on the timeline",
			},
			open: link === undefined ? undefined : () => address.follow(link),
		};
	};
	return {
		release: run.offset(row.release_ns) ?? 0,
		duration: sizeOf(row.response_ns),
		isMiss,
		target,
	};
}

function responsesCard(run: Run, periodic: Row): Child {
	const misses = rowsOf(run, "misses", periodic);
	const late = new Set(misses.map((row) => row.release_ns));
	const others = rowsOf(run, "responses", periodic).filter((row) => !late.has(row.release_ns));
	const responses = [
		...misses.map((row) => responseOf(run, row, true)),
		...others.map((row) => responseOf(run, row, false)),
	].filter(({ duration }) => duration > 0);
	const isPart = responses.length < sizeOf(periodic.activations);
	return card(
		{
			title: `Responses of ${format.task(periodic)}`,
			hint: [
				"From each release to the end of its work. Click one for its cause.",
				isPart &&
					` Of its ${format.count(periodic.activations)} activations, the page has ${format.count(responses.length)}: the late ones, and the longest among neighbours.`,
			],
		},
		tiles([
			{ label: "Period", value: format.duration(periodic.period_ns) },
			{
				label: "Deadline",
				value:
					periodic.deadline_ns === null ? "none" : format.duration(periodic.deadline_ns),
			},
			{
				label: "Missed releases",
				value: format.count(periodic.misses),
				tone: periodic.misses === null ? undefined : periodic.misses ? "bad" : "good",
			},
			{ label: "Median response", value: format.duration(periodic.response_p50_ns) },
			{ label: "Longest response", value: format.duration(periodic.response_max_ns) },
		]),
		run.series &&
			responses.length > 0 &&
			responsesChart(responses, run.series.span, numberOf(periodic.deadline_ns)),
	);
}

function missesCard(run: Run, periodic: Row): Child {
	const table = run.table("misses");
	const rows = rowsOf(run, "misses", periodic);
	return (
		table &&
		rows.length > 0 &&
		tableCard(subset(table, rows), {
			title: "Its late activations",
			hint: cutNotice(table),
			show: ["release_ns", "response_ns", "skipped", "cause", "culprit"],
			content: (row, { name }) => (name === "culprit" ? culpritName(row) : undefined),
			open: opening((row) => linkToResponse(run, row, "late response")),
		})
	);
}

export const deadlines: View = {
	id: "deadlines",
	title: "Deadlines",
	hasData: ({ run }) => Boolean(run.table("deadlines")),
	draw: ({ run }) => {
		const { task } = selected(run);
		const rows = run.rows("deadlines");
		const periodic = rows.find((row) => task && run.taskOf(row) === task) ?? rows[0];
		return [
			responsesCard(run, periodic),
			missesCard(run, periodic),
			tableCard(run.table("deadlines"), {
				colour: (row) => taskColour(run.taskOf(row)),
				isOpen: (row) => row === periodic,
				open: (row) => () => {
					address.follow(linkTo("deadlines", { run, task: run.taskOf(row) }));
					revealTop();
				},
			}),
		];
	},
};
