// `kvm`: where each vCPU's time went, and what its exits cost.
#include "analyses/kvm/tables.h"

static struct coverage kvm_coverage(const struct trace *trace)
{
	static const char remedy[] =
		"perf record -a -e 'kvm:*' -e sched:sched_switch,sched:sched_waking";

	if (!trace_has(trace, KIND(EV_KVM_EXIT)))
		return (struct coverage){false, "kvm_exit events", remedy};
	if (trace->first_ns == UNKNOWN)
		return (struct coverage){false, "timestamps", remedy};
	if (!trace_has(trace, KIND(EV_KVM_ENTRY)))
		return (struct coverage){true, "kvm_entry events", remedy};
	if (!trace_splits_time(trace))
		return (struct coverage){true, "sched_switch events", remedy};
	if (!trace_has(trace, WAKE_KINDS))
		return (struct coverage){true, "sched_waking events", remedy};
	return (struct coverage){.available = true};
}

static void add_warnings(struct context *context, struct result *result)
{
	const struct trace *trace = context->model->trace;
	struct coverage coverage = kvm_coverage(trace);
	const char *effect = !trace_has(trace, KIND(EV_KVM_ENTRY))
				     ? "exits are counted but not timed"
			     : !trace_splits_time(trace)
				     ? "time in the host, halted and preempted cannot be told apart"
				     : "a woken vCPU's wait for a CPU counts as halted";

	if (trace_has(trace, KIND(EV_SLICE)))
		result_warn(result, "a cdict does not tell why a task left its CPU, so %s", effect);
	else if (coverage.missing)
		result_warn(result, "the trace has no %s, so %s; record them with: %s",
			    coverage.missing, effect, coverage.remedy);
	context_warn_of_threadless(
		context, result,
		pair_matcher_threadless(kvm_collector_of(context->facts)->matcher));
}

static struct error *kvm_create(struct context *context, void **self)
{
	*self = context;
	kvm_collector_of(context->facts);
	return NULL;
}

static struct error *kvm_finish(void *self, struct result *result)
{
	kvm_add_tables(self, result);
	add_warnings(self, result);
	return NULL;
}

// clang-format off
const struct analysis kvm_analysis = {
	.manual = {
		.name = "kvm",
		.operands = "[TRACE...]",
		.summary = "What each vCPU's exits cost",
		.description =
			"For each VM and vCPU: its time in the guest, in the host, halted and "
			"preempted. For each exit reason: its count, total and percentiles. An exit "
			"lasts until the thread's next entry, so the part that the vCPU spent asleep "
			"or waiting for a CPU is given beside each total.\n"
			"I/O exits are broken down by port, MMIO by address and MSR exits by "
			"register. VMs take their names from --map.",
		.examples = (const struct example[]){
			{"kvm run.data --map vms.csv", "Show each VM and vCPU, and the costliest exits."},
			{"kvm run.data --table exits --task 347", "Show the exits of one vCPU."},
			{"kvm run.data --table exits --format svg -o exits.svg",
			 "Chart the exits of each vCPU."},
			{0},
		},
		.order = 43,
	},
	.tables = (const struct table_spec *const[]){&vcpus_table, &vms_table, &exits_table,
						     &reasons_table, &targets_table, NULL},
	.coverage = kvm_coverage,
	.create = kvm_create,
	.finish = kvm_finish,
};
// clang-format on
