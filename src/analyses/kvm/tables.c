#include "analyses/kvm/tables.h"

#include <inttypes.h>

#include "analyses/kvm/devices.h"
#include "base/units.h"
#include "model/groups.h"

// clang-format off
#define TIME_COLUMNS                                                                               \
	{"exits", COL_COUNT, ROLE_TOTAL, 1},                                                       \
	{"guest_ns", COL_DURATION, ROLE_TOTAL, 1, "guest"},                                        \
	{"host_ns", COL_DURATION, ROLE_TOTAL, 2, "host"},                                          \
	{"halted_ns", COL_DURATION, ROLE_TOTAL, 2, "halted", ENDS_AT_WAKE},                        \
	{"preempted_ns", COL_DURATION, ROLE_TOTAL, 2, "preempted", STARTS_AT_WAKE},                \
	{"unknown_ns", COL_DURATION, ROLE_TOTAL, 0, "unknown", .meaning = MEANS_UNKNOWN_TIME}

#define REASON_COLUMNS(total_role)                                                                 \
	{"reason", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC},                                  \
	{"count", COL_COUNT, ROLE_TOTAL, 1},                                                       \
	{"total_ns", COL_DURATION, total_role, 1, "total"},                                        \
	{"host_ns", COL_DURATION, ROLE_TOTAL, 2, "host"},                                          \
	{"halted_ns", COL_DURATION, ROLE_TOTAL, 6, "halted", ENDS_AT_WAKE},                        \
	{"preempted_ns", COL_DURATION, ROLE_TOTAL, 2, "preempted", STARTS_AT_WAKE},                \
	{"p50_ns", COL_DURATION, ROLE_DETAIL, 5, "p50"},                                           \
	{"p99_ns", COL_DURATION, ROLE_DETAIL, 3, "p99"},                                           \
	{"max_ns", COL_DURATION, ROLE_DETAIL, 4, "max"},                                           \
	{"max_at_ns", COL_TIME, ROLE_DETAIL, 7, "max at"},                                         \
	{"untimed", COL_COUNT, ROLE_TOTAL},                                                        \
	{"deliberate", COL_BOOL, ROLE_DETAIL, .meaning = MEANS_DELIBERATE}

#define TIME_CHART(names) {CHART_STACKED_BARS, .labels = (names), .muted = "halted_ns unknown_ns", \
			   .values = "guest_ns host_ns preempted_ns", .axis = "time"}
// clang-format on

static const struct column vcpu_columns[] = {
	{"pid", COL_ID, ROLE_DETAIL, 4},
	{"vm", COL_TEXT, ROLE_DETAIL, 3, "VM"},
	{"vcpu", COL_ID, ROLE_DETAIL, 5, "vCPU"},
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	TIME_COLUMNS,
	TASK_ID_COLUMN,
};
const struct table_spec vcpus_table = {"vcpus",
				       "Where each vCPU's time went",
				       TABLE_COLUMNS(vcpu_columns),
				       .comparison = COMPARED,
				       .when_empty = "No vCPU passes the filters.",
				       .chart = TIME_CHART("tid name")};

static const struct column vm_columns[] = {
	{"pid", COL_ID, ROLE_KEY, 2},
	{"vm", COL_TEXT, ROLE_KEY, 2, "VM"},
	{"vcpus", COL_COUNT, ROLE_DETAIL, 1, "vCPUs"},
	TIME_COLUMNS,
};
const struct table_spec vms_table = {"vms", "Each VM", TABLE_COLUMNS(vm_columns),
				     .chart = TIME_CHART("pid vm")};

static const struct column exit_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	REASON_COLUMNS(ROLE_COST),
	TASK_ID_COLUMN,
};
const struct table_spec exits_table = {"exits",
				       "Each vCPU's exits, by their time in the host",
				       TABLE_COLUMNS(exit_columns),
				       .comparison = COMPARED,
				       .view = VIEW_ON_REQUEST,
				       .chart = {CHART_STACKED_BARS, "Exits of each vCPU",
						 .labels = "tid name", .values = "count",
						 .across = "reason", .axis = "exits"}};

static const struct column reason_columns[] = {REASON_COLUMNS(ROLE_TOTAL)};
const struct table_spec reasons_table = {
	"reasons", "Exit reasons, by their time in the host", TABLE_COLUMNS(reason_columns),
	.chart = {CHART_RANGES, "How long exits took", .values = "p50_ns p99_ns max_ns",
		  .axis = "duration", .log_scale = true}};

static const struct column target_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 3},
	{"kind", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC},
	{"target", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC},
	{"access", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC},
	{"count", COL_COUNT, ROLE_TOTAL, 1},
	{"total_ns", COL_DURATION, ROLE_TOTAL, 1, "total"},
	{"device", COL_TEXT, ROLE_DETAIL, 2, .origin = TEXT_PUBLIC},
	TASK_ID_COLUMN,
};
const struct table_spec targets_table = {
	"exit_targets", "Ports, addresses and registers that caused exits",
	TABLE_COLUMNS(target_columns),
	.chart = {CHART_STACKED_BARS, .labels = "kind target access device", .values = "total_ns",
		  .across = "tid"}};

// A row of `vcpus` or of `vms`.
struct row {
	int64_t pid, number, tid, task_id;
	struct str vm, name;
	int64_t vcpus, exits, guest_ns;
	struct exit_time time;
	bool has_guest_time, has_exit_time;
};

struct report {
	struct context *context;
	struct kvm_collector *collector;
	const struct trace *trace;
	struct groups groups;
	ARRAY(struct row) rows; // by group, and then one for the exits without a thread
	ARRAY(struct row *) row_of_vcpu; // NULL where a filter hides it
};

// An exit time as cells; each is UNKNOWN where the trace cannot tell.
struct parts {
	int64_t total_ns, host_ns, halted_ns, preempted_ns, unknown_ns;
};

static struct parts parts_of(const struct report *report, const struct exit_time *time,
			     bool is_timed)
{
	int64_t unknown_ns = trace_splits_time(report->trace) ? time->unknown_ns : time->total_ns;
	bool splits = is_timed && trace_splits_time(report->trace) &&
		      (!unknown_ns || unknown_ns < time->total_ns);
	int64_t away_ns =
		add_saturating(unknown_ns, add_saturating(time->halted_ns, time->preempted_ns));

	return (struct parts){known_if(is_timed, time->total_ns),
			      known_if(splits, MAX(time->total_ns - away_ns, 0)),
			      known_if(splits, time->halted_ns),
			      known_if(splits, time->preempted_ns), known_if(is_timed, unknown_ns)};
}

static bool is_present(const struct vcpu *vcpu)
{
	return vcpu && (vcpu->exits || vcpu->has_guest_time || vcpu->has_exit_time);
}

static bool is_vcpu(void *self, const struct task *task)
{
	return is_present(ARRAY_AT(((struct kvm_collector *)self)->by_task, task->index + 1));
}

// Where the events have no number, QEMU's name for the thread has: "CPU 3/KVM".
static int64_t number_of(const struct vcpu *vcpu)
{
	struct str name = vcpu->task ? vcpu->task->name : STR_UNKNOWN;
	int64_t number = vcpu->number;

	if (number == UNKNOWN && str_eat(&name, "CPU ") && str_cut(name, "/KVM", &name, NULL))
		str_to_int(name, &number);
	return number;
}

// A map may name the vCPU's VM, or else only its process.
static struct str vm_of(const struct naming *naming, const struct task *task)
{
	const struct mapped_name *process = name_map_find(&naming->map, task->pid);
	struct str vm = naming_vm(naming, task);

	return vm.data || !process ? vm : process->vm.data ? process->vm : process->name;
}

static void row_merge(struct row *into, const struct row *from)
{
	if (!into->vcpus) {
		*into = *from;
		return;
	}
	into->pid = known_if(into->pid == from->pid, into->pid);
	into->number = known_if(into->number == from->number, into->number);
	into->vm = into->vm.data && from->vm.data && str_equal(into->vm, from->vm) ? into->vm
										   : STR_UNKNOWN;
	into->vcpus += from->vcpus;
	into->exits += from->exits;
	accumulate(&into->guest_ns, from->guest_ns);
	exit_time_add(&into->time, &from->time);
	into->has_guest_time |= from->has_guest_time;
	into->has_exit_time |= from->has_exit_time;
}

static struct row row_of(const struct report *report, const struct vcpu *vcpu,
			 const struct group *group)
{
	const struct task *task = vcpu->task;

	return (struct row){
		.pid = task ? id_or_unknown(task->pid) : UNKNOWN,
		.number = number_of(vcpu),
		.tid = group ? group->tid : UNKNOWN,
		.task_id = group ? group->task_id : UNKNOWN,
		.vm = task ? vm_of(report->context->naming, task) : STR_UNKNOWN,
		.name = group ? group->name : STR_UNKNOWN,
		.vcpus = 1,
		.exits = vcpu->exits,
		.guest_ns = vcpu->guest_ns,
		.time = vcpu->time,
		.has_guest_time = vcpu->has_guest_time,
		.has_exit_time = vcpu->has_exit_time,
	};
}

static void report_init(struct report *report, struct context *context)
{
	struct kvm_collector *collector = kvm_collector_of(context->facts);
	struct groups *groups = &report->groups;

	report->collector = collector;
	report->trace = context->model->trace;
	report->context = context;
	groups_init(groups, &context->model->tasks, context->filter, is_vcpu, collector);
	(void)ARRAY_AT(report->rows, groups->rows.count); // so that rows never move
	ARRAY_EACH(each, collector->vcpus) {
		const struct vcpu *vcpu = *each;
		const struct group *group =
			vcpu->task ? groups->of_task.items[vcpu->task->index] : NULL;
		struct row *row = NULL, own = row_of(report, vcpu, group);

		if (group ||
		    (!vcpu->task && is_present(vcpu) && !filter_chooses_tasks(context->filter))) {
			row = &report->rows.items[group ? group_index(groups, group)
							: groups->rows.count];
			row_merge(row, &own);
		}
		ARRAY_PUSH(report->row_of_vcpu, row);
	}
}

static void report_deinit(struct report *report)
{
	groups_deinit(&report->groups);
	free(report->rows.items);
	free(report->row_of_vcpu.items);
}

#define TIME_CELLS(row, parts)                                                                     \
	CELL_INT((row)->exits), CELL_INT(known_if((row)->has_guest_time, (row)->guest_ns)),        \
		CELL_INT((parts).host_ns), CELL_INT((parts).halted_ns),                            \
		CELL_INT((parts).preempted_ns), CELL_INT((parts).unknown_ns)

// Time that could not be split is shown only where there is some.
static void show_unknown_time(const struct report *report, struct table *table)
{
	struct column *column =
		(struct column *)&table->spec.columns[table_column(table, "unknown_ns")];

	if (!trace_splits_time(report->trace))
		column->heading = "outside the guest";
	ARRAY_EACH(row, report->rows)
		if (parts_of(report, &row->time, row->has_exit_time).unknown_ns > 0)
			column->rank = 2;
}

static void add_vcpus(const struct report *report, struct result *result)
{
	struct table *table = result_add_table(result, &vcpus_table);

	ARRAY_EACH(row, report->rows) {
		struct parts parts = parts_of(report, &row->time, row->has_exit_time);

		if (row->vcpus)
			TABLE_ADD(table, CELL_INT(row->pid), CELL_TEXT(row->vm),
				  CELL_INT(row->number), CELL_INT(row->tid), CELL_TEXT(row->name),
				  TIME_CELLS(row, parts), CELL_INT(row->task_id));
	}
	table_sort(table, "tid", RISING);
	table_sort(table, "pid", RISING);
	show_unknown_time(report, table);
}

// A VM is a process. Where the trace has no pids, the map may tell.
static void add_vms(const struct report *report, struct result *result)
{
	struct table *table = result_add_table(result, &vms_table);
	CLEANUP(intern_deinit) struct intern keys = {0};
	ARRAY(struct row) vms = {0};
	size_t vcpu_rows = 0;

	ARRAY_EACH(each, report->collector->vcpus) {
		struct row row = row_of(report, *each, NULL);
		struct str key = row.pid == UNKNOWN
					 ? row.vm
					 : (struct str){(const char *)&row.pid, sizeof(row.pid)};

		if (key.data && report->row_of_vcpu.items[(*each)->index])
			row_merge(&ARRAY_AT(vms, intern_id(&keys, key)), &row);
	}
	ARRAY_EACH(vm, vms) {
		struct parts parts = parts_of(report, &vm->time, vm->has_exit_time);

		TABLE_ADD(table, CELL_INT(vm->pid), CELL_TEXT(vm->vm), CELL_INT(vm->vcpus),
			  TIME_CELLS(vm, parts));
	}
	table_sort(table, "pid", RISING);
	show_unknown_time(report, table);
	ARRAY_EACH(row, report->rows)
		vcpu_rows += row->vcpus > 0;
	if (vms.count == vcpu_rows)
		table->spec.view = VIEW_ON_REQUEST;
	free(vms.items);
}

// A halt's time is mostly sleep, which a trace without switches cannot take out of it.
static void rank_reasons(const struct report *report, struct table *table)
{
	table_sort(table, "reason", RISING);
	table_sort(table, "total_ns", FALLING);
	table_sort(table, "deliberate", RISING);
	table_sort(table, "host_ns", FALLING);
	if (!trace_splits_time(report->trace))
		table->spec.title = "Exit reasons, by their total time, with halts last";
}

struct reason_row {
	const struct row *vcpu;
	struct reason_stats stats; // a shallow copy, unless it is a sum
	bool is_sum;
};

static void add_to_reason_row(struct reason_row *row, const struct reason_stats *stats)
{
	const struct reason_stats first = row->stats;

	if (!first.reason) {
		row->stats = *stats;
		return;
	}
	if (!row->is_sum) {
		*row = (struct reason_row){row->vcpu, .is_sum = true};
		reason_stats_merge(&row->stats, &first);
	}
	reason_stats_merge(&row->stats, stats);
}

static void add_reason_row(const struct report *report, struct table *table,
			   const struct reason_row *row)
{
	const struct histogram *durations = &row->stats.durations;
	struct parts parts = parts_of(report, &row->stats.time, durations->count > 0);
	const union cell cells[] = {
		CELL_INT(row->vcpu->tid),
		CELL_TEXT(row->vcpu->name),
		CELL_TEXT(row->stats.reason->text),
		CELL_INT(row->stats.count),
		CELL_INT(parts.total_ns),
		CELL_INT(parts.host_ns),
		CELL_INT(parts.halted_ns),
		CELL_INT(parts.preempted_ns),
		CELL_INT(histogram_percentile(durations, 500)),
		CELL_INT(histogram_percentile(durations, 990)),
		CELL_INT(known_if(durations->count, durations->max)),
		CELL_INT(known_if(durations->count, row->stats.max_at_ns)),
		CELL_INT(row->stats.count - durations->count),
		CELL_INT(row->stats.reason->deliberate),
		CELL_INT(row->vcpu->task_id),
	};
	size_t skipped =
		table->spec.column_count < COUNT_OF(cells) ? 2 : 0; // `reasons` names no vCPU

	table_add_row(table, cells + skipped, table->spec.column_count);
}

static void add_reasons(const struct report *report, struct result *result, bool by_vcpu)
{
	struct table *table = result_add_table(result, by_vcpu ? &exits_table : &reasons_table);
	CLEANUP(intern_deinit) struct intern keys = {0};
	ARRAY(struct reason_row) rows = {0};

	ARRAY_EACH(vcpu, report->collector->vcpus) {
		const struct row *of_vcpu = report->row_of_vcpu.items[(*vcpu)->index];

		if (!of_vcpu)
			continue;
		MAP_EACH(entry, &(*vcpu)->reasons) {
			uint64_t key[] = {by_vcpu ? (uint64_t)(of_vcpu - report->rows.items) : 0,
					  entry->key};
			struct reason_row *row = &ARRAY_AT(
				rows,
				intern_id(&keys, (struct str){(const char *)key, sizeof(key)}));

			row->vcpu = of_vcpu;
			add_to_reason_row(row, entry->value);
		}
	}
	ARRAY_EACH(row, rows) {
		add_reason_row(report, table, row);
		if (row->is_sum)
			histogram_deinit(&row->stats.durations);
	}
	free(rows.items);
	if (by_vcpu)
		table_sort(table, "tid", RISING);
	rank_reasons(report, table);
}

static void add_target_row(const struct report *report, struct table *table,
			   const struct target_stats *stats)
{
	static const char *const kinds[] = {"port", "mmio", "msr"};
	static const char *const accesses[] = {"read", "write", NULL};
	const struct target *target = &stats->target;
	const struct row *vcpu = &report->rows.items[target->vcpu];
	SCOPED_FREE char *address = xformat("0x%" PRIx64, target->address);
	// Ports and registers exist on x86 alone; other machines have other things at its
	// addresses.
	bool may_be_x86 = !report->trace->arch.data || str_contains(report->trace->arch, "86");

	TABLE_ADD(
		table, CELL_INT(vcpu->tid), CELL_TEXT(vcpu->name), CELL_CSTR(kinds[target->kind]),
		CELL_CSTR(target->is_rest ? "other" : address), CELL_CSTR(accesses[target->access]),
		CELL_INT(stats->count), CELL_INT(known_if(stats->timed, stats->total_ns)),
		CELL_TEXT(may_be_x86 ? target_device(target->kind, target->address) : STR_UNKNOWN),
		CELL_INT(vcpu->task_id));
}

static void add_targets(const struct report *report, struct result *result)
{
	struct table *table = result_add_table(result, &targets_table);
	CLEANUP(intern_deinit) struct intern keys = {0};
	ARRAY(struct target_stats) rows = {0};

	ARRAY_EACH(stats, report->collector->targets) {
		const struct row *vcpu = report->row_of_vcpu.items[stats->target.vcpu];
		struct target key = stats->target;

		if (!vcpu)
			continue;
		key.vcpu = (uint32_t)(vcpu - report->rows.items);

		struct target_stats *row = &ARRAY_AT(
			rows, intern_id(&keys, (struct str){(const char *)&key, sizeof(key)}));

		row->target = key;
		row->count += stats->count;
		row->timed += stats->timed;
		accumulate(&row->total_ns, stats->total_ns);
	}
	ARRAY_EACH(row, rows)
		add_target_row(report, table, row);
	free(rows.items);
	table_sort(table, "total_ns", FALLING);
}

static void add_remarks(const struct report *report, struct result *result)
{
	const struct context *context = report->context;
	const struct row *worst = report->rows.items;
	int64_t broken = report->collector->broken;

	ARRAY_EACH(row, report->rows)
		if (row->time.preempted_ns > worst->time.preempted_ns)
			worst = row;
	if (broken)
		result_remark(result,
			      "Counted but not timed, because events are missing: %s exit%s.",
			      format_count(broken).text, plural(broken));
	if (!worst->time.preempted_ns || worst->tid == UNKNOWN) {
		context_suggest(context, result, "kvm", "--table exits", "The exits of each vCPU");
		return;
	}

	SCOPED_FREE char *task = xformat("--task %" PRId64, worst->tid);
	double whole = (double)worst->time.total_ns + (double)worst->guest_ns;

	result_remark(
		result,
		"The vCPU preempted longest was %.*s (tid %" PRId64 "): %s, or %s of its time. "
		"--table exits has the exits of each vCPU.",
		STR_ARGS(worst->name), worst->tid, format_duration(worst->time.preempted_ns).text,
		format_share((double)worst->time.preempted_ns / whole).text);
	context_suggest(context, result, "why", task, "What kept it waiting");
}

void kvm_add_tables(struct context *context, struct result *result)
{
	CLEANUP(report_deinit) struct report report = {0};

	report_init(&report, context);
	add_vcpus(&report, result);
	add_vms(&report, result);
	if (!context->shown_rows)
		add_reasons(&report, result, true);
	add_reasons(&report, result, false);
	add_targets(&report, result);
	add_remarks(&report, result);
}
