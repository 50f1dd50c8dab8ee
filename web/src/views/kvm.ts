// Where each vCPU's time went, and why it left the guest.

import { type Bar, bars } from "../charts/bars";
import type { Run } from "../data/run";
import { groupBy, identityOf, sizeOf, sum } from "../data/table";
import * as format from "../format";
import { linkToTask } from "../selection";
import { themed } from "../theme";
import type { Child } from "../ui/dom";
import { card, choice, chosen } from "../ui/parts";
import { csvButton, tableCard } from "../ui/table";
import { intervalRows, taskRows } from "./links";
import type { View } from "./view";

const TIMES = [
	["guest", "guest_ns", "running"],
	["host", "host_ns", "series-0"],
	["preempted", "preempted_ns", "waiting"],
	["halted", "halted_ns", "asleep"],
	["outside the guest", "unknown_ns", "unknown"],
];

function timeBars(run: Run): Bar[] {
	return run.rows("vcpus").map((vcpu) => ({
		label: format.task(vcpu),
		href: linkToTask(run, run.taskOf(vcpu)),
		figure: `${format.duration(vcpu.guest_ns)} in the guest`,
		parts: TIMES.map(([name, column, colour]) => ({
			name,
			size: sizeOf(vcpu[column]),
			colour: themed(colour),
			facts: [["time", format.duration(vcpu[column])]],
		})),
	}));
}

/** `measure` is a column of `exits`. */
export function exitBars(run: Run, measure: string): Bar[] {
	const exits = groupBy(run.rows("exits"), identityOf);
	// One order of reasons in every bar lets the eye compare them.
	const order = new Map(run.rows("reasons").map((row, i) => [row.reason, i]));
	return run.rows("vcpus").map((vcpu) => ({
		label: format.task(vcpu),
		figure:
			measure === "count"
				? format.counted(vcpu.exits, "exit")
				: format.duration(
						sum(exits.get(identityOf(vcpu)) ?? [], (exit) => sizeOf(exit[measure])),
					),
		parts: (exits.get(identityOf(vcpu)) ?? [])
			.sort((a, b) => (order.get(a.reason) ?? 0) - (order.get(b.reason) ?? 0))
			.map((exit) => ({
				name: format.text(exit.reason),
				size: sizeOf(exit[measure]),
				weight: sizeOf(exit.count),
				facts: [
					["exits", format.count(exit.count)],
					["total", format.duration(exit.total_ns)],
					["in the host", format.duration(exit.host_ns)],
					["p99", format.duration(exit.p99_ns)],
					["max", format.duration(exit.max_ns)],
				],
			})),
	}));
}

function exitsCard(run: Run): Child {
	const table = run.table("exits");
	const measures: [string, string][] = [
		["count", "Count"],
		["total_ns", "Total time"],
	];
	if (table?.rows.some((row) => row.host_ns !== null)) measures.push(["host_ns", "Host time"]);
	return (
		table &&
		card(
			{
				title: "Exits by reason",
				hint: "Total time includes halts and waits for a CPU; host time does not.",
				tools: [choice("by", measures), csvButton(table)],
			},
			bars(
				"reason-bars",
				exitBars(
					run,
					chosen(
						"by",
						measures.map(([value]) => value),
					),
				),
				{ named: true },
			),
		)
	);
}

export const kvm: View = {
	id: "kvm",
	title: "KVM",
	hasData: ({ run }) => Boolean(run.table("vcpus")),
	draw: ({ run }) => [
		exitsCard(run),
		card({ title: "Where each vCPU's time went" }, bars("vcpu-bars", timeBars(run))),
		tableCard(run.table("vcpus"), { ...taskRows(run), colour: undefined, title: "vCPUs" }),
		tableCard(run.table("reasons")),
		tableCard(run.table("exits"), {
			...intervalRows(run, (row) => [
				{ ...row, start_ns: row.max_at_ns, duration_ns: row.max_ns },
				`longest ${format.text(row.reason)} exit`,
			]),
			hint: run.series?.timeline && "Click a row to see its longest exit on the timeline.",
		}),
		tableCard(run.table("exit_targets")),
		tableCard(run.table("vms")),
	],
};
