// The worst stalls, and what `why` says of the chosen one.

import * as address from "../address";
import { type Bar, bars } from "../charts/bars";
import type { Run } from "../data/run";
import { type Row, type Table, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import { taskColour } from "../timeline/looks";
import { type Child, el } from "../ui/dom";
import { card, empty } from "../ui/parts";
import { csvButton, subset, tableCard } from "../ui/table";
import { linkToTask } from "./links";

export function openStall(index: number): void {
	address.follow(address.linkTo("timeline", { stall: index }));
	window.scrollTo(0, 0);
}

export function stallsCard(run: Run, chosen: Row | undefined): Child {
	return tableCard(run.table("stalls"), {
		hint: "Keys n and p step through them.",
		show: ["name", "tid", "state", "cpu", "duration_ns"],
		plain: true,
		colour: (row) => taskColour(run.taskOf(row)),
		isOpen: (row) => row === chosen,
		open: (row) => openStall(run.rows("stalls").indexOf(row)),
	});
}

/** The part of a table that is about one stall. */
function partOf(run: Run, name: string, stall: Row): Table | undefined {
	const table = run.table(name);
	const index = run.rows("stalls").indexOf(stall);
	const rows = table?.rows.filter((row) => row.stall === index) ?? [];
	return table && rows.length ? subset(table, rows) : undefined;
}

const CAUSES: Record<string, [words: string, colour: string] | undefined> = {
	wakeup: ["waking up", "asleep"],
	unknown: ["unknown", "unknown"],
};

function causeBars(run: Run, causes: Table): Child {
	const list = causes.rows.map((cause): Bar => {
		const isTask = cause.kind === "task";
		const [words, colour] = CAUSES[textOf(cause.kind)] ?? [`${textOf(cause.kind)} ${format.text(cause.name)}`, "blocked"];
		const name = isTask ? format.task(cause) : words;
		return {
			label: cause.cpu === null ? name : `${name} on CPU ${textOf(cause.cpu)}`,
			href: isTask ? linkToTask(run, cause) : undefined,
			figure: `${format.duration(cause.duration_ns)} · ${format.share(cause.share)}`,
			parts: [{
				name,
				size: sizeOf(cause.share),
				colour: isTask ? taskColour(run.taskOf(cause)) : themed(colour),
				facts: [["nanoseconds", format.count(cause.duration_ns)]],
			}],
		};
	});
	return [el("h3", "", "Where the time went", csvButton(causes)), bars(list, { full: 1, legend: [], first: 8 })];
}

function chainSteps(chain: Table): Child {
	const step = (row: Row): HTMLElement =>
		el("li", { css: { marginLeft: `${Math.min(sizeOf(row.depth), 12) * 18}px` } },
			el("b", "", row.tid === null ? format.text(row.name) : format.task(row)),
			row.state !== null && ` ${format.text(row.state)}`,
			row.detail !== null && ` · ${format.text(row.detail)}`,
			row.duration_ns !== null && el("span", "hint", ` ${format.duration(row.duration_ns)}`));
	return [el("h3", "", "The chain of wakers", csvButton(chain)), el("ul", "chain", chain.rows.map(step))];
}

export function explanationCard(run: Run, stall: Row | undefined): Child {
	if (!run.table("stalls")) return null;
	if (!stall) return card({ title: "Why" }, empty("Choose a stall to zoom to it, and to see what caused it."));
	const causes = partOf(run, "stall_causes", stall);
	const chain = partOf(run, "stall_chain", stall);
	return card(
		{
			title: `Why ${format.task(stall)} was ${format.text(stall.state)} for ${format.duration(stall.duration_ns)}`,
			hint: `From ${format.time(stall.start_ns)} on the trace's clock.`,
		},
		el("p", "story", format.text(stall.text ?? "")),
		causes && causeBars(run, causes),
		chain && stall.state !== "waiting" && chainSteps(chain),
	);
}
