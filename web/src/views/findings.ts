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
import { card, command, empty } from "../ui/parts";
import { csvButton } from "../ui/table";
import { linkToTask } from "./links";

const PREVIEW_ROOM = 116;

/** By what kinds of finding are about. The others are about the scheduler. */
const SUBJECTS: [kind: RegExp, view: string, title: string, table: string][] = [
	[/vcpu|exit/, "kvm", "KVM", "vcpus"],
	[/symbol/, "profile", "Profile", "profile"],
	[/syscall|lock_|interrupt|irq/, "latency", "Latency", "latency"],
];

function evidenceOf(run: Run, finding: Row): [link: string, words: string] | undefined {
	const interval = linkToInterval(run, finding);
	const task = linkToTask(run, finding);
	const subject = SUBJECTS.find(([kind, , , table]) => kind.test(textOf(finding.kind)) && run.table(table));
	if (interval) return [interval, "Timeline"];
	if (subject) return [address.linkTo(subject[1]), subject[2]];
	if (task) return [task, "Task"];
	if (finding.cpu !== null && run.table("task_cpus")) return [address.linkTo("cores"), "Core map"];
	return run.series?.timeline ? [address.linkTo("timeline"), "Timeline"] : undefined;
}

/** The first finding comes with its picture. */
function preview(run: Run, finding: Row): Child {
	const marked = markOf(run, finding);
	const link = linkToInterval(run, finding);
	if (!marked || !link || !run.series) return null;
	return el("div", "preview", timelineChart({
		run,
		viewport: new Viewport(run.series.span, around(marked.range)),
		look: cpuLook(run),
		task: run.taskOf(finding),
		marked,
		open: () => address.follow(link),
		action: "Click to open the timeline",
		room: PREVIEW_ROOM,
		onlyMarkedOfMany: true,
	}).element);
}

function item(run: Run, finding: Row, index: number): HTMLElement {
	const evidence = evidenceOf(run, finding);
	const body = [
		el("span", "rank", String(index + 1)),
		el("span", "words",
			el("span", "kind", format.text(finding.kind).replace(/_/g, " ")),
			el("span", "text", format.text(finding.text))),
		el("span", "cost", finding.cost_ns !== null && [el("b", "", format.duration(finding.cost_ns)), "cost"]),
		el("span", "next", evidence && `${evidence[1]} →`),
	];
	return el("li", "",
		evidence ? el("a", { className: "finding", href: evidence[0] }, body) : el("div", "finding", body),
		index === 0 && preview(run, finding),
		finding.command !== null && command(format.text(finding.command)));
}

export function findingsCard(run: Run): Child {
	if (!run.holds("findings")) return null;
	const table = run.table("findings");
	if (!table) return card({ title: "Findings" }, empty("Nothing stands out in this trace."));
	return card(
		{ title: "Findings", hint: "The most important first. Click one for its evidence.", tools: csvButton(table) },
		el("ol", "findings", table.rows.map((finding, i) => item(run, finding, i))),
	);
}
