// The findings of `summary`, each a link to a picture of its cause.

import * as address from "../address";
import type { Run } from "../data/run";
import { type Row, textOf } from "../data/table";
import * as format from "../format";
import { completed, linkTo, linkToTask } from "../selection";
import { timelineChart } from "../timeline/chart";
import { laneOf } from "../timeline/lanes";
import { cpuLook } from "../timeline/looks";
import { Viewport, around } from "../timeline/viewport";
import { type Child, el } from "../ui/dom";
import { card, command, empty, link, prose } from "../ui/parts";
import { csvButton } from "../ui/table";
import { pairKey } from "./latency";

const PREVIEW_ROOM = 116;
const CERTAINTIES: Record<string, string | undefined> = {
	measured: "Events in the trace say so.",
	inferred: "A pattern in the trace points to it, but no event says so.",
};

type Evidence = [link: string, words: string];

/** For the kinds of finding that the timeline does not show best. */
function ownViewOf(run: Run, finding: Row): Evidence | undefined {
	const kind = textOf(finding.kind);
	if (["exit_storm", "vcpu_preempted"].includes(kind)) return [linkTo("kvm", { run }), "KVM"];
	if (kind === "confined" && run.table("task_cpus"))
		return [linkTo("cores", { run }), "Core map"];
	if (kind !== "hot_symbol") return undefined;
	const hot = run
		.rows("profile")
		.find((row) => textOf(finding.text).startsWith(`${textOf(row.symbol)} `));
	return [linkTo("profile", { run }, { mode: "samples", find: textOf(hot?.symbol) }), "Profile"];
}

/** The pair of which the finding's interval is an instance. */
function latencyOf(run: Run, { start_ns, duration_ns }: Row): Evidence | undefined {
	const pair = run
		.rows("slowest")
		.find((row) => row.start_ns === start_ns && row.duration_ns === duration_ns);
	return pair && [linkTo("latency", { run }, { pair: pairKey(pair) }), "Latency"];
}

/** The best first. */
function evidenceOf(run: Run, finding: Row): Evidence[] {
	const timeline = run.series?.timeline && linkTo("timeline", { run, finding });
	const task = linkToTask(run, run.taskOf(finding));
	const all: (Evidence | undefined | null | false | "")[] = [
		ownViewOf(run, finding),
		timeline && finding.start_ns !== null && [timeline, "Timeline"],
		latencyOf(run, finding),
		finding.kind === "deadline_miss" &&
			run.table("deadlines") && [
				linkTo("deadlines", { run, task: run.taskOf(finding) }),
				"Deadlines",
			],
		task && [task, "Task"],
	];
	const found = all.filter((each): each is Evidence => Boolean(each));
	if (found.length) return found;
	if (finding.cpu !== null && run.table("task_cpus"))
		return [[linkTo("cores", { run }), "Core map"]];
	return timeline ? [[timeline, "Timeline"]] : [];
}

/** The first finding comes with its picture. */
function preview(run: Run, finding: Row): Child {
	const selection = completed({ run, finding });
	const { task, others = [], interval } = selection;
	if (!interval || !run.series?.timeline) return null;
	const how = {
		action: "open the timeline",
		open: () => address.follow(linkTo("timeline", { run, finding })),
	};
	return el(
		"div",
		"preview",
		timelineChart({
			selection,
			lanes: (task ? [task, ...others] : others).map((each) => ({
				...laneOf(run, each),
				calls: [],
			})),
			viewport: new Viewport(run.series.span, around(interval.range)),
			look: cpuLook(run),
			openTask: () => how,
			openInterval: () => how,
			room: PREVIEW_ROOM,
			onlyMarkedOfMany: true,
		}).element,
	);
}

function headline(finding: Row): HTMLElement {
	const certainty = textOf(finding.certainty);
	const text = format.text(finding.text);
	// The first sentence is the news, and the rest its evidence.
	const rest = text.indexOf(". ") + 1 || text.length;
	return el(
		"span",
		"words",
		el(
			"span",
			"kind",
			format.words(finding.kind),
			certainty &&
				el(
					"span",
					{ className: `certainty ${certainty}`, title: CERTAINTIES[certainty] ?? "" },
					certainty,
				),
		),
		el("span", "text", el("b", "", prose(text.slice(0, rest))), prose(text.slice(rest))),
	);
}

function remedy(finding: Row): Child {
	return (
		Boolean(finding.remedy) &&
		el(
			"p",
			"remedy",
			el("b", "", "Remedy "),
			el("span", "", prose(format.text(finding.remedy))),
		)
	);
}

function links(evidence: Evidence[]): Child {
	return evidence.map(([href, words]) => link(href, `${words} →`));
}

function symptomList(run: Run, symptoms: Row[]): Child {
	return (
		symptoms.length > 0 &&
		el(
			"details",
			"symptoms",
			el("summary", "", `It explains ${format.counted(symptoms.length, "symptom")}`),
			symptoms.map((symptom) =>
				el(
					"div",
					"symptom",
					headline(symptom),
					links(evidenceOf(run, symptom).slice(0, 1)),
				),
			),
		)
	);
}

function item(run: Run, finding: Row, symptoms: Row[], index: number): HTMLElement {
	const evidence = evidenceOf(run, finding);
	const best = evidence.shift();
	const body = [
		el("span", "rank", String(index + 1)),
		headline(finding),
		el(
			"span",
			"cost",
			finding.cost_ns !== null && [el("b", "", format.duration(finding.cost_ns)), "cost"],
		),
		el("span", "next", best && `${best[1]} →`),
	];
	return el(
		"li",
		"",
		best ? el("a", { className: "finding", href: best[0] }, body) : el("div", "finding", body),
		index === 0 && preview(run, finding),
		el(
			"div",
			"sequel",
			remedy(finding),
			symptomList(run, symptoms),
			el(
				"div",
				"leads",
				finding.command !== null && command(format.text(finding.command)),
				links(evidence),
			),
		),
	);
}

/** The finding that a symptom is folded into: of the kind that it names, and of its task if any is. */
function explanationOf(symptom: Row, findings: Row[]): Row | undefined {
	const causes = findings.filter((row) => !row.symptom_of && row.kind === symptom.symptom_of);
	return causes.find((row) => row.task_id === symptom.task_id) ?? causes[0];
}

export function findingsCard(run: Run): Child {
	const table = run.table("findings");
	if (!table) return card({ title: "Findings" }, empty(run.answer("findings")?.whenEmpty));
	const symptomsOf = (finding: Row | undefined): Row[] =>
		table.rows.filter((row) => explanationOf(row, table.rows) === finding);
	return card(
		{
			title: "Findings",
			hint: "The most important first. Click one for a picture of its cause.",
			tools: csvButton(table),
		},
		el(
			"ol",
			"findings",
			symptomsOf(undefined).map((finding, i) => item(run, finding, symptomsOf(finding), i)),
		),
	);
}

/** Above the picture that a finding has led to. */
export function findingBanner(run: Run, finding: Row): Child {
	const others = evidenceOf(run, finding).filter(([, words]) => words !== "Timeline");
	return el(
		"section",
		"card banner",
		headline(finding),
		remedy(finding),
		el("div", "leads", links(others)),
	);
}
