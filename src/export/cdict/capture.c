#include "export/cdict/capture.h"

#include "base/units.h"
#include "model/exit_reasons.h"
#include "readers/cdict/writer.h"
#include "trace/sample.h"

struct thread {
	int64_t runtime_ns; // since it last left a CPU
	int64_t entry_us, exit_us; // its latest of each
	bool has_entered, has_exited;
};

struct capture {
	struct context *context;
	struct cdict_request *request;
	struct error *failure;

	// Only at the end is it certain that a trace has no sched_stat_runtime. So until the first
	// one comes, every row is also written with its duration from switch to switch.
	struct cdict_writer accounted, measured;
	bool is_accounted;

	int64_t start_us; // what `usecs` counts from, or UNKNOWN
	ARRAY(struct thread) threads; // by task index
	ARRAY(bool) has_switched; // by CPU
	struct intern reason_names;
	ARRAY(int64_t) reason_codes; // by id in `reason_names`
	int64_t unknown_reasons;
};

static const kind_set row_kinds = SWITCH_KINDS | KIND(EV_STAT_SLEEP) | KIND(EV_STAT_IOWAIT) |
				  KIND(EV_KVM_ENTRY) | KIND(EV_KVM_EXIT);

// The task under the name that the event gives it, if it gives one.
static struct task task_as_named(struct capture *self, int32_t tid, struct str name)
{
	struct task task = *model_task(self->context->model, tid);

	if (name.data)
		task.name = name;
	return task;
}

static struct cdict_cell label_cell(const struct capture *self, const struct task *task)
{
	struct str label = naming_label(self->context->naming, task);

	if (self->request->rename && !name_map_find(&self->context->naming->map, task->tid))
		label = self->request->rename(self->request->context, task->tid, label);
	return cdict_text(label.data ? label : STR(""));
}

static int64_t time_us(const struct capture *self)
{
	return self->context->model->now_ns / NS_PER_US;
}

// Fills in what all rows share. False if the filters leave the row out.
static bool start_row(struct capture *self, enum cdict_event event, int32_t cpu,
		      const struct task *task, struct cdict_row *row)
{
	struct filter *filter = self->context->filter;

	if (!filter_has_time(filter, self->context->model->now_ns) ||
	    !filter_has_cpu(filter, cpu) ||
	    (filter_chooses_tasks(filter) && !filter_has_task(filter, task)))
		return false;
	if (self->start_us == UNKNOWN)
		self->start_us = time_us(self);
	*row = (struct cdict_row){{
		[CDICT_EVENT] = cdict_text(str_from(cdict_event_names[event])),
		[CDICT_CPU] = cdict_int(known_if(cpu != NO_ID, cpu)),
		[CDICT_USECS] = cdict_int(time_us(self) - self->start_us),
		[CDICT_PID] = cdict_int(task->tid),
		[CDICT_TASK_NAME] = label_cell(self, task),
		[CDICT_NEXT_PID] = CDICT_NIL,
		[CDICT_NEXT_COMM] = CDICT_NIL,
	}};
	return true;
}

static void write_row(struct capture *self, struct cdict_writer *writer, struct cdict_row *row,
		      int64_t duration_us)
{
	row->cells[CDICT_DURATION] = cdict_int(duration_us);
	if (!self->failure && (self->failure = cdict_writer_add(writer, row)))
		self->context->model->stop = true;
}

// For a row whose duration does not depend on how run time is found.
static void write_both(struct capture *self, struct cdict_row *row, int64_t duration_us)
{
	write_row(self, &self->accounted, row, duration_us);
	if (!self->is_accounted)
		write_row(self, &self->measured, row, duration_us);
}

static void on_runtime(struct capture *self, const struct event *ev)
{
	int32_t tid = event_id(ev, TASK_TID);

	if (tid == NO_ID)
		return;
	self->is_accounted = true;
	accumulate(
		&ARRAY_AT(self->threads, model_task(self->context->model, tid)->index).runtime_ns,
		MAX(event_int(ev, STAT_NS), 0));
}

// `next` may be NULL. `ran_ns` is from switch to switch, or UNKNOWN if the first was not seen.
static void add_switch(struct capture *self, int32_t cpu, const struct task *prev,
		       const struct task *next, int64_t ran_ns, bool has_row)
{
	struct thread *thread = &ARRAY_AT(self->threads, prev->index);
	int64_t runtime_ns = thread->runtime_ns;
	struct cdict_row row;

	thread->runtime_ns = 0;
	if (!has_row || !start_row(self, CDICT_SWITCH, cpu, prev, &row))
		return;
	if (next) {
		row.cells[CDICT_NEXT_PID] = cdict_int(next->tid);
		row.cells[CDICT_NEXT_COMM] = label_cell(self, next);
	}
	write_row(self, &self->accounted, &row, runtime_ns / NS_PER_US);
	if (!self->is_accounted && ran_ns != UNKNOWN)
		write_row(self, &self->measured, &row, ran_ns / NS_PER_US);
}

static void on_switch(struct capture *self, const struct event *ev)
{
	struct model *model = self->context->model;
	const struct cpu *cpu = model_cpu(model, ev->cpu);
	const struct task *running = cpu ? cpu->running : NULL;
	int32_t prev_tid = event_id(ev, SWITCH_PREV_TID), next_tid = event_id(ev, SWITCH_NEXT_TID);

	if (prev_tid == NO_ID && running)
		prev_tid = running->tid;
	if (prev_tid == NO_ID)
		return;

	struct task prev = task_as_named(self, prev_tid, event_text(ev, SWITCH_PREV_NAME));
	struct task next = task_as_named(self, MAX(next_tid, 0), event_text(ev, SWITCH_NEXT_NAME));
	bool *has_switched = &ARRAY_AT(self->has_switched, ev->cpu + 1);
	int64_t ran_ns = UNKNOWN;

	if (ev->kind == EV_SLICE)
		ran_ns = event_int(ev, SWITCH_RAN_NS);
	else if (task_is_idle(&prev))
		ran_ns = 0; // as the kernel accounts it
	else if (running && running->tid == prev_tid && cpu->switched_in)
		ran_ns = model->now_ns - cpu->since_ns;
	add_switch(self, ev->cpu, &prev, next_tid == NO_ID ? NULL : &next, ran_ns,
		   *has_switched || ev->kind == EV_SLICE);
	*has_switched = true;
}

// Where switches come in halves, the model puts them together.
static void on_interval(void *state, const struct interval *run)
{
	struct capture *self = state;

	if (self->context->model->trace->has_half_switches && run->state == TASK_RUNNING &&
	    run->switched_out)
		add_switch(self, run->cpu, run->task, run->next, run->end_ns - run->start_ns,
			   run->switched_in);
}

static void on_delay(struct capture *self, const struct event *ev)
{
	int32_t tid = event_id(ev, TASK_TID);
	struct cdict_row row;

	if (tid == NO_ID)
		return;

	struct task task = task_as_named(self, tid, event_text(ev, TASK_NAME));

	if (!start_row(self, ev->kind == EV_STAT_SLEEP ? CDICT_SLEEP : CDICT_IOWAIT, ev->cpu, &task,
		       &row))
		return;
	row.cells[CDICT_NEXT_PID] = cdict_int(0);
	write_both(self, &row, MAX(event_int(ev, STAT_NS), 0) / NS_PER_US);
}

// Whoever reads a cdict takes its codes for x86's, so arm64's are left out.
static int64_t exit_code(struct capture *self, const struct event *ev)
{
	int64_t code = event_int(ev, KVM_REASON);
	struct str name = event_text(ev, KVM_REASON_NAME);

	if (event_int(ev, KVM_ARM_CLASS) != UNKNOWN) {
		code = UNKNOWN;
	} else if (code == UNKNOWN && name.data) {
		uint32_t id = intern_id(&self->reason_names, name);

		if (id == self->reason_codes.count)
			ARRAY_PUSH(self->reason_codes, exit_reason_x86_code(name));
		code = self->reason_codes.items[id];
	}
	self->unknown_reasons += code == UNKNOWN;
	return code;
}

static void on_kvm(struct capture *self, const struct event *ev)
{
	const struct task *task = model_current(self->context->model, ev);
	bool is_exit = ev->kind == EV_KVM_EXIT;
	struct cdict_row row;

	if (!task || task_is_idle(task))
		return;

	struct thread *thread = &ARRAY_AT(self->threads, task->index);
	int64_t now_us = time_us(self), elapsed_ns = event_int(ev, KVM_ELAPSED_NS);
	int64_t duration_us = is_exit ? known_if(thread->has_entered, now_us - thread->entry_us)
				      : known_if(thread->has_exited, now_us - thread->exit_us);

	*(is_exit ? &thread->exit_us : &thread->entry_us) = now_us;
	*(is_exit ? &thread->has_exited : &thread->has_entered) = true;
	if (elapsed_ns != UNKNOWN)
		duration_us = elapsed_ns / NS_PER_US;
	// An event without a partner gives no row, and yet may start the clock.
	if (!start_row(self, is_exit ? CDICT_KVM_EXIT : CDICT_KVM_ENTRY, ev->cpu, task, &row) ||
	    duration_us == UNKNOWN)
		return;
	if (is_exit)
		row.cells[CDICT_NEXT_COMM] = cdict_int(exit_code(self, ev));
	write_both(self, &row, duration_us);
}

static void on_event(void *state, const struct event *ev)
{
	struct capture *self = state;
	struct sample sample;

	if (ev->flags & EVENT_UNTIMED)
		return;
	if (self->request->skips_guest_samples && event_sample(ev, &sample) &&
	    sample.space == SPACE_GUEST) {
		self->request->skipped_samples++;
		return;
	}
	if (ev->kind == EV_RUNTIME)
		on_runtime(self, ev);
	else if (ev->kind == EV_STAT_SLEEP || ev->kind == EV_STAT_IOWAIT)
		on_delay(self, ev);
	else if (ev->kind == EV_KVM_ENTRY || ev->kind == EV_KVM_EXIT)
		on_kvm(self, ev);
	else if (!self->context->model->trace->has_half_switches &&
		 (ev->kind == EV_SWITCH || ev->kind == EV_SLICE))
		on_switch(self, ev);
}

static struct coverage coverage(const struct trace *trace)
{
	if (trace_has(trace, row_kinds))
		return (struct coverage){.available = true};
	return (struct coverage){.missing = "scheduler or KVM events",
				 .remedy = "perf record -a -e 'sched:*' -e 'kvm:*'"};
}

static struct error *create(struct context *context, void **state)
{
	struct capture *self = *state = NEW(struct capture);

	self->context = context;
	self->request = context->argument;
	context->request.samples |= self->request->skips_guest_samples;
	self->start_us = UNKNOWN;
	model_observe(context->model, &(struct observer){.self = self,
							 .kinds = row_kinds | KIND(EV_RUNTIME),
							 .event = on_event,
							 .interval = on_interval});
	return NULL;
}

static struct error *finish(void *state, struct result *result)
{
	struct capture *self = state;
	struct cdict_writer *writer = self->is_accounted ? &self->accounted : &self->measured;

	if (self->failure)
		return TAKE(self->failure);
	if (self->unknown_reasons)
		result_warn(result, "exits whose reason has no x86 code, and is left nil: %s",
			    format_count(self->unknown_reasons).text);
	result_remark(result, "wrote %s row%s", format_count(writer->rows).text,
		      plural(writer->rows));
	self->request->is_written = true;
	return cdict_writer_finish(writer, self->request->out);
}

static void destroy(void *state)
{
	struct capture *self = state;

	error_destroy(self->failure);
	cdict_writer_deinit(&self->accounted);
	cdict_writer_deinit(&self->measured);
	intern_deinit(&self->reason_names);
	free(self->reason_codes.items);
	free(self->threads.items);
	free(self->has_switched.items);
	free(self);
}

const struct analysis cdict_capture = {
	.manual.name = "export --as cdict",
	.coverage = coverage,
	.create = create,
	.finish = finish,
	.destroy = destroy,
};
