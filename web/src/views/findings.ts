// The findings of `summary`, each a link to its evidence.

import * as address from "../address";
import type { Run } from "../data/run";
import { type Row, textOf } from "../data/table";
import * as format from "../format";
import { timelineChart } from "../timeline/chart";
import { cpuLook } from "../timeline/looks";
import { linkToInterval, markOf } from "../timeline/stalls";
import { Viewport, around } from "../timeline/viewport";
import { type Child, el } from "../ui/dom";
import { card, command, empty, prose } from "../ui/parts";
import { csvButton } from "../ui/table";
import { pairKey } from "./latency";
import { linkToTask } from "./links";

const PREVIEW_ROOM = 116;

type Evidence = [link: string, words: string];

/** For the kinds of finding that are not about the scheduler. */
function ownViewOf(run: Run, finding: Row): Evidence | undefined {
	const kind = textOf(finding.kind);
	if (["exit_storm", "vcpu_preempted"].includes(kind)) return [address.linkTo("kvm"), "KVM"];
	if (kind === "hot_symbol") {
		const hot = run
			.rows("profile")
			.find((row) => textOf(finding.text).startsWith(`${textOf(row.symbol)} `));
		return [address.linkTo("profile", { find: textOf(hot?.symbol) }), "Profile"];
	}
	if (!["lock_contention", "long_interrupt", "slow_io", "slow_syscall"].includes(kind))
		return undefined;
	const pair =
		run
			.rows("latency")
			.find(
				(row) => row.max_at_ns === finding.start_ns && row.max_ns === finding.duration_ns,
			) ?? run.rows("worst").find((row) => row.start_ns === finding.start_ns);
	return [address.linkTo("latency", { pair: pair && pairKey(pair) }), "Latency"];
}

function evidenceOf(run: Run, finding: Row): Evidence | undefined {
	const own = ownViewOf(run, finding);
	const interval = linkToInterval(run, finding);
	const task = linkToTask(run, finding);
	if (own) return own;
	if (interval) return [interval, "Timeline"];
	if (task) return [task, "Task"];
	if (finding.cpu !== null && run.table("task_cpus"))
		return [address.linkTo("cores"), "Core map"];
	return run.series?.timeline ? [address.linkTo("timeline"), "Timeline"] : undefined;
}

/** The first finding comes with its picture. */
function preview(run: Run, finding: Row): Child {
	const marked = markOf(run, finding);
	const link = linkToInterval(run, finding);
	if (!marked || !link || !run.series) return null;
	return el(
		"div",
		"preview",
		timelineChart({
			run,
			viewport: new Viewport(run.series.span, around(marked.range)),
			look: cpuLook(run),
			task: run.taskOf(finding),
			marked,
			open: () => address.follow(link),
			action: "Click to open the timeline",
			room: PREVIEW_ROOM,
			onlyMarkedOfMany: true,
		}).element,
	);
}

function item(run: Run, finding: Row, index: number): HTMLElement {
	const evidence = evidenceOf(run, finding);
	const body = [
		el("span", "rank", String(index + 1)),
		el(
			"span",
			"words",
			el("span", "kind", format.text(finding.kind).replace(/_/g, " ")),
			el("span", "text", prose(format.text(finding.text))),
		),
		el(
			"span",
			"cost",
			finding.cost_ns !== null && [el("b", "", format.duration(finding.cost_ns)), "cost"],
		),
		el("span", "next", evidence && `${evidence[1]} →`),
	];
	return el(
		"li",
		"",
		evidence
			? el("a", { className: "finding", href: evidence[0] }, body)
			: el("div", "finding", body),
		index === 0 && preview(run, finding),
		finding.command !== null && command(format.text(finding.command)),
	);
}

export function findingsCard(run: Run): Child {
	const table = run.table("findings");
	if (!table) return card({ title: "Findings" }, empty(run.answer("findings")?.whenEmpty));
	return card(
		{
			title: "Findings",
			hint: "The most important first. Click one for its evidence.",
			tools: csvButton(table),
		},
		el(
			"ol",
			"findings",
			table.rows.map((finding, i) => item(run, finding, i)),
		),
	);
}
