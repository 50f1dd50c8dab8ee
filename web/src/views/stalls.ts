// The worst stalls, and what `why` says of the chosen one.

import * as address from "../address";
import { type Bar, bars } from "../charts/bars";
import type { Run } from "../data/run";
import { type Row, type Table, sizeOf, textOf } from "../data/table";
import * as format from "../format";
import { themed } from "../theme";
import { taskColour } from "../timeline/looks";
import { type Child, el } from "../ui/dom";
import { button, card, prose } from "../ui/parts";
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
	const rows = table?.rows.filter((row) => row.stall === stall.stall) ?? [];
	return table && rows.length ? subset(table, rows) : undefined;
}

const CAUSES: Record<string, [words: string, colour: string] | undefined> = {
	wakeup: ["waking up", "asleep"],
	unknown: ["unknown", "unknown"],
};

function causeBars(run: Run, causes: Table): Child {
	const list = causes.rows.map((cause): Bar => {
		const isTask = cause.kind === "task";
		const [words, colour] = CAUSES[textOf(cause.kind)] ?? [
			`${textOf(cause.kind)} ${format.text(cause.name)}`,
			"blocked",
		];
		const name = isTask ? format.task(cause) : words;
		return {
			label: cause.cpu === null ? name : `${name} on CPU ${textOf(cause.cpu)}`,
			href: isTask ? linkToTask(run, cause) : undefined,
			figure: `${format.duration(cause.duration_ns)} · ${format.share(cause.share)}`,
			parts: [
				{
					name,
					size: sizeOf(cause.share),
					colour: isTask ? taskColour(run.taskOf(cause)) : themed(colour),
					facts: [["nanoseconds", format.count(cause.duration_ns)]],
				},
			],
		};
	});
	return [
		el("h3", "", "Where the time went", csvButton(causes)),
		bars(list, { full: 1, legend: [], first: 8 }),
	];
}

function chainSteps(chain: Table): Child {
	const step = (row: Row): HTMLElement =>
		el(
			"li",
			{ css: { marginLeft: `${Math.min(sizeOf(row.depth), 12) * 18}px` } },
			el("b", "", row.tid === null ? format.text(row.name) : format.task(row)),
			row.state !== null && ` ${format.text(row.state)}`,
			row.detail !== null && ` in ${format.text(row.detail)}`,
			row.duration_ns !== null && el("span", "hint", ` ${format.duration(row.duration_ns)}`),
		);
	return [
		el("h3", "", "The chain of wakers", csvButton(chain)),
		el("ul", "chain", chain.rows.map(step)),
	];
}

/** Until a stall is chosen, it explains the longest. */
export function explanationCard(run: Run, chosen: Row | undefined): Child {
	const stall = chosen ?? run.table("stalls")?.rows[0];
	if (!stall) return null;
	const causes = partOf(run, "stall_causes", stall);
	const chain = partOf(run, "stall_chain", stall);
	return card(
		{
			title: `Why ${format.task(stall)} was ${format.text(stall.state)} for ${format.duration(stall.duration_ns)}`,
			hint: !chosen && "The longest stall on this page.",
			tools: !chosen && button("Zoom to it", "Show this stall (n)", () => openStall(0)),
		},
		partOf(run, "stall_text", stall)?.rows.map((row) =>
			el("p", "story", prose(format.text(row.text))),
		),
		causes && causeBars(run, causes),
		chain && chain.rows.length > 1 && stall.state !== "waiting" && chainSteps(chain),
	);
}
