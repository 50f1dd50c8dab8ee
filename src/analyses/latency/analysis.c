// `latency`: how long each kind of pair, or each step of a sequence, took.
#include <inttypes.h>

#include "analyses/latency/chain.h"
#include "analyses/latency/tables.h"
#include "base/units.h"
#include "model/syscall_names.h"

static const struct option_spec latency_options[] = {
	{"pair", "START,END", "Measure from one event to another, in the same thread."},
	{"sequence", "A,B,C",
	 "Measure each step of a chain of events, in the same process. Here and in --pair, "
	 "kvm_exit=io or sys_exit=ppoll chooses one exit reason, syscall or interrupt."},
	{"key", "FIELD",
	 "Match the events of --pair or --sequence by this field, or by tid, pid, cpu or none. "
	 "Write "
	 "dev,sector for several, and pid=next_pid where the events name one value differently."},
	{"kind", "KIND", "Only the pairs of this kind. May be repeated.",
	 "syscall|irq|softirq|block|lock|kvm|pair|marker|function"},
	{"name", "REGEX", "Only the pairs whose name matches."},
	{"per-task", NULL, "Give each task rows of its own."},
	{"histogram", NULL, "Draw the distributions."},
	{"each", NULL, "List every instance as it ends."},
	{"arch", "ARCH", "Name syscalls as on this architecture, for a trace that does not tell.",
	 SYSCALL_ARCH_CHOICES},
	{0},
};

struct latency {
	struct context *context;
	struct latency_collector collector;
	struct pair_matcher *matcher; // one of these two is NULL
	struct chain *chain;
	struct table *instances; // --each
	struct pattern *pattern; // --name
	ARRAY(int8_t)
	verdicts; // of the pattern, by the name's index: 1, -1, or 0 before it is asked
};

static inline bool is_wanted(struct latency *self, const struct pair *pair)
{
	if (UNLIKELY(self->pattern)) {
		int8_t *verdict = &ARRAY_AT(self->verdicts, pair->name->index);

		if (!*verdict)
			*verdict = pattern_matches(self->pattern, pair->name->text) ? 1 : -1;
		if (*verdict < 0)
			return false;
	}
	return latency_collector_wants(&self->collector, pair);
}

static void on_pair(void *state, const struct pair *pair)
{
	struct latency *self = state;
	if (!is_wanted(self, pair))
		return;

	bool is_whole = self->chain && pair->name == chain_whole(self->chain);

	latency_collector_add(&self->collector, pair, !is_whole);
	if (UNLIKELY(self->instances) && pair->fate == PAIR_COMPLETE && !is_whole &&
	    !self->instances->sink_is_full && filter_has_task(self->context->filter, pair->task))
		latency_add_instance(self->context, self->instances, pair);
}

static void on_pairs(void *state, const struct offload_job *batch)
{
	struct latency *self = state;

	for (const struct pair *pair = batch->first, *end = batch->end; pair < end; pair++)
		if (is_wanted(self, pair))
			latency_collector_add(&self->collector, pair, true);
}

static void on_overlap(void *state, const struct pair *start)
{
	struct latency *self = state;

	if (is_wanted(self, start))
		latency_collector_stats(&self->collector, start->name, start->task)->overlapped++;
}

static unsigned chosen_kinds(const struct options *options)
{
	unsigned kinds = 0;
	const char *word;

	for (size_t i = 0; (word = options_nth(options, "kind", i)); i++)
		for (enum pair_kind kind = 0; kind < PAIR_KIND_COUNT; kind++)
			kinds |= strcmp(word, pair_kind_name(kind)) ? 0 : PAIR_KIND(kind);
	return kinds ? kinds : LATENCY_PAIR_KINDS;
}

static struct error *latency_create(struct context *context, void **state)
{
	enum { SLOWEST_IN_TEXT = 10, SLOWEST = 20 };
	struct latency *self = *state = NEW(struct latency);
	const struct options *options = context->options;
	const char *table = options_text(options, "table");
	bool names_events = options_has(options, "pair") || options_has(options, "sequence");
	int64_t slowest = context->for_people && !table ? SLOWEST_IN_TEXT : SLOWEST;

	self->context = context;
	TRY(options_int(options, "top", 1, &slowest));
	self->collector = (struct latency_collector){
		.filter = context->filter,
		.by_task =
			options_has(options, "per-task") || filter_chooses_tasks(context->filter),
		.slowest_limit = (size_t)slowest,
		.ranks_each_name = options_has(options, "histogram"),
	};
	if (!names_events && options_has(options, "key"))
		return error_create(ERR_USAGE, "--key needs --pair or --sequence");
	if (names_events && options_has(options, "kind"))
		return error_create(ERR_USAGE, "--kind does not go with --pair or --sequence");
	if (options_has(options, "name"))
		TRY(pattern_create(str_from(options_text(options, "name")), "--name",
				   &self->pattern));
	if (options_has(options, "each") && (!table || !strcmp(table, instances_table.name)))
		self->instances = result_stream_table(context->result, &instances_table);
	if (names_events)
		return chain_init(self->chain = NEW(struct chain), context,
				  &(struct chain_observer){on_pair, on_overlap, self});

	// A list of instances is written as they end.
	const struct pair_request request = {chosen_kinds(options), options_text(options, "arch"),
					     self->instances ? on_pair : NULL, self,
					     self->instances ? NULL : on_pairs};

	self->matcher = pair_matcher_create(context->model, &request);
	return NULL;
}

static void latency_destroy(void *state)
{
	struct latency *self = state;

	if (self->chain)
		chain_deinit(self->chain);
	free(self->chain);
	pair_matcher_destroy(self->matcher);
	latency_collector_deinit(&self->collector);
	pattern_destroy(self->pattern);
	free(self->verdicts.items);
	free(self);
}

static bool has_pairs_by_name(const struct trace *trace)
{
	CLEANUP(intern_deinit) struct intern names = {0};
	SCOPED_FREE uint8_t *sides = xcalloc(trace->types.count, sizeof(*sides));

	ARRAY_EACH(type, trace->types) {
		struct str head, tail;
		enum pair_side side = (*type)->count && (*type)->kind == EV_OTHER
					      ? pair_side_of((*type)->name, &head, &tail)
					      : SIDE_NONE;

		if (!side)
			continue;

		SCOPED_FREE char *name = xformat("%.*s%.*s", STR_ARGS(head), STR_ARGS(tail));

		if ((sides[intern_id(&names, str_from(name))] |= side) == (SIDE_START | SIDE_END))
			return true;
	}
	return false;
}

static struct coverage latency_coverage(const struct trace *trace)
{
	static const char remedy[] = "perf record -a -e 'raw_syscalls:*' --exclude-perf -e 'irq:*' "
				     "-e sched:sched_switch,sched:sched_waking";

	if (!trace_has(trace, pair_event_kinds(LATENCY_PAIR_KINDS) & ~KIND(EV_OTHER)) &&
	    !has_pairs_by_name(trace))
		return (struct coverage){false, "entry and exit events", remedy};
	// function_graph's text tells durations by itself.
	if (trace->first_ns == UNKNOWN && !trace_has(trace, KIND(EV_FUNCTION_ENTRY)))
		return (struct coverage){false, "timestamps", remedy};
	if (!trace_splits_time(trace))
		return (struct coverage){true, "sched_switch events", remedy};
	return (struct coverage){.available = true};
}

static bool latency_names_events(const void *self)
{
	return ((const struct latency *)self)->chain != NULL;
}

static void add_remarks(const struct latency *self, const struct latency_outline *outline,
			struct result *result)
{
	int64_t unmatched = outline->unmatched, overlapped = outline->overlapped;
	int64_t unfinished = outline->unfinished;

	if (overlapped)
		result_remark(
			result,
			"Overlapped, and not measured: %s sequence%s that began while another with "
			"the same key was under way. A finer --key tells them apart.",
			format_count(overlapped).text, plural(overlapped));
	if (unmatched)
		result_remark(result,
			      "Unmatched, and not measured: %s start%s or end%s whose partner %s.",
			      format_count(unmatched).text, plural(unmatched), plural(unmatched),
			      trace_has(self->context->model->trace, KIND(EV_LOST))
				      ? "was lost, may have been, or came before the trace"
				      : "is not in the trace");
	if (unfinished)
		result_remark(result, "Still under way when the trace ended: %s.",
			      format_count(unfinished).text);
}

static void suggest_next(const struct latency *self, const struct pair *slowest,
			 struct result *result)
{
	if (!slowest->name || self->context->model->start_ns == UNKNOWN)
		return;

	int64_t tid = slowest->task ? slowest->task->tid : UNKNOWN;
	int64_t start_ns = slowest->start_ns, duration_ns = pair_duration_ns(slowest);
	int64_t run_ns = pair_split(slowest, self->context->model->trace).run_ns;
	bool was_held_up = tid > 0 && run_ns != UNKNOWN && run_ns < duration_ns / 2;
	SCOPED_FREE char *window = xformat("--from @%s --to @%s", format_time(start_ns).text,
					   format_time(start_ns + duration_ns).text);
	SCOPED_FREE char *of_task = xformat("--task %" PRId64 " %s", tid, window);

	if (tid > 0 && run_ns != UNKNOWN &&
	    (slowest->name->kind == PAIR_MARKER || slowest->name->kind == PAIR_FUNCTION)) {
		SCOPED_FREE char *at =
			xformat("--task %" PRId64 " --at @%s", tid, format_time(start_ns).text);

		context_suggest(self->context, result, "why", at,
				"Where the time of the slowest went");
		return;
	}
	context_suggest(self->context, result, was_held_up ? "why" : "events",
			was_held_up ? of_task : window,
			was_held_up ? "What held up the slowest"
				    : "What happened during the slowest");
}

static void warn_of_key(const struct latency *self, struct result *result)
{
	const struct key *key = &self->chain->key;
	struct str name = key_ambiguous_name(key);

	if (name.data)
		result_warn(
			result,
			"--key %.*s is a field of some events, and the context of others; write "
			"A=B where they name one value differently",
			STR_ARGS(name));
	if (key->lacked_pid)
		result_warn(result, "the trace does not tell the process of some threads, so they "
				    "count as one; use --key tid, or perf script -F +pid");
	if (key->missing)
		result_warn(result, "%s in some events, which were left out", key->missing->cause);
	else
		context_warn_of_threadless(self->context, result, self->chain->keyless);
}

static void add_warnings(const struct latency *self, struct result *result)
{
	struct str arch = self->context->model->trace->arch;

	if (self->chain) {
		warn_of_key(self, result);
		return;
	}
	if (pair_matcher_names(self->matcher)->lacked_arch && arch.data)
		result_warn(result, "the syscalls of %.*s are not known, so they go by number",
			    STR_ARGS(arch));
	else if (pair_matcher_names(self->matcher)->lacked_arch)
		result_warn(result, "the trace does not tell its architecture, so syscalls go by "
				    "number; name it with --arch " SYSCALL_ARCH_CHOICES);
	context_warn_of_threadless(self->context, result, pair_matcher_threadless(self->matcher));
}

static struct error *latency_finish(void *state, struct result *result)
{
	struct latency *self = state;
	const struct options *options = self->context->options;
	struct latency_report report = {
		.context = self->context,
		.collector = &self->collector,
		.per_task = options_has(options, "per-task"),
		.histogram = options_has(options, "histogram"),
		.keeps_order = self->chain != NULL,
		.whole = self->chain ? chain_whole(self->chain) : NULL,
	};

	if (self->chain)
		TRY(chain_finish(self->chain));
	else
		pair_matcher_finish(self->matcher);
	add_warnings(self, result);
	// --top ends the reading with the list, and totals of a part would mislead.
	if (self->instances &&
	    (self->instances->sink_is_full || (self->context->for_people && !report.histogram)))
		return NULL;

	struct latency_outline outline = latency_add_tables(&report, result);

	add_remarks(self, &outline, result);
	suggest_next(self, &outline.slowest, result);
	return NULL;
}

// clang-format off
const struct analysis latency_analysis = {
	.manual = {
		.name = "latency",
		.operands = "[TRACE...]",
		.summary = "Which syscall, interrupt or request was slow, and when",
		.description =
			"Without options, it measures every pair that the trace holds: syscalls, hard "
			"and soft interrupts, block requests, lock contention, KVM exits, the slices "
			"that programs mark, function_graph's calls, and any "
			"events named like X_entry and X_exit. --pair measures any two events, and "
			"--sequence each step of a chain.\n"
			"The table worst lists the slowest instances, each split into running, "
			"waiting for a CPU and asleep. Calls that sleep on purpose are ranked apart.",
		.options = latency_options,
		.examples = (const struct example[]){
			{"latency run.data", "Show every kind of pair, and the slowest instances."},
			{"latency run.data --name '^fsync$' --histogram", "Draw one distribution."},
			{"latency run.data --pair sched_waking,sched_switch --key pid=next_pid",
			 "Measure between any two events."},
			{"latency run.data --sequence kvm_exit=io,sys_exit_ppoll,sys_enter_pread64",
			 "Follow a request from a vCPU to its I/O thread."},
			{"latency run.data --each --format csv -o calls.csv", "Write every instance."},
			{0},
		},
		.order = 45,
	},
	.tables = (const struct table_spec *const[]){&latency_table, &sequence_table, &worst_table,
						     &histogram_table, &slowest_table, &instances_table, NULL},
	.coverage = latency_coverage,
	.names_events = latency_names_events,
	.create = latency_create,
	.finish = latency_finish,
	.destroy = latency_destroy,
	.page.flag = "histogram",
};
// clang-format on
