// The table `timeline`: the tasks of the chain, and the CPUs that matter most, around the stall.
#include "analyses/diagnosis.h"
#include "analyses/why/explain.h"
#include "analyses/why/watch.h"

enum { MOST_TASKS = 5, MOST_CPUS = 6 };

static const struct column columns[] = {
	{"lane", COL_TEXT, ROLE_KEY, 1},
	{"kind", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"tid", COL_ID, ROLE_DETAIL, 1},
	{"name", COL_TEXT, ROLE_DETAIL, 1},
	{"start_ns", COL_TIME, ROLE_KEY, 1},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1},
	TASK_ID_COLUMN,
};
const struct table_spec stall_timeline_table = {"timeline", NULL, TABLE_COLUMNS(columns),
						.view = VIEW_TIMELINE};

struct drawing {
	const struct watching *watching;
	const struct watch *watch;
	struct table *table;
	int32_t cpus[MOST_CPUS];
	size_t cpu_count;
};

static void add_stretch(const struct drawing *drawing, const char *lane, uint32_t filler,
			int64_t offset_ns, int64_t ns)
{
	const struct watching *watching = drawing->watching;
	const struct task *task = NULL;
	const char *kind = "interrupt";

	if (filler >= STRIP_TASK) {
		task = watching->pass.facts.model->tasks.all.items[filler - STRIP_TASK]->original;
		kind = task->index == drawing->watch->stall->task->index ? "running" : "task";
	} else if (filler >= STRIP_STATE) {
		kind = task_state_name(filler - STRIP_STATE);
	}
	if (task && task_is_idle(task)) {
		task = NULL;
		kind = "idle";
	}
	TABLE_ADD(drawing->table, CELL_CSTR(lane), CELL_CSTR(kind), cell_tid(task),
		  CELL_TEXT(task_label(watching->context->facts, task)),
		  CELL_INT(drawing->watch->scale.start_ns + offset_ns), CELL_INT(ns),
		  CELL_INT(task_id_of(task)));
}

static void add_strip(const struct drawing *drawing, const char *lane, const struct strip *strip)
{
	const struct strip_scale *scale = &drawing->watch->scale;
	int64_t length_ns = scale->end_ns - scale->start_ns;
	int64_t cells = length_ns / scale->cell_ns + (length_ns % scale->cell_ns > 0);

	for (int64_t first = 0, next; first < cells; first = next) {
		uint32_t filler = strip_filler(strip, scale, first);

		for (next = first + 1; next < cells && strip_filler(strip, scale, next) == filler;)
			next++;
		if (filler != STRIP_NOTHING)
			add_stretch(drawing, lane, filler, first * scale->cell_ns,
				    (next == cells ? length_ns : next * scale->cell_ns) -
					    first * scale->cell_ns);
	}
}

static void add_task(const struct drawing *drawing, const struct task *task)
{
	const struct watch *watch = drawing->watch;
	const struct prose prose = {drawing->watching->context->facts};
	struct strip strip = {0};

	INTERVAL_LOG_EACH(each, drawing->watching->log, task, watch->scale.start_ns,
			  watch->scale.end_ns)
		strip_paint(&strip, &watch->scale, STRIP_STATE + each->interval.state,
			    each->interval.start_ns, each->interval.end_ns);
	add_strip(drawing, phrase_task(&prose, task).text, &strip);
}

static bool can_add_cpu(const struct drawing *drawing, int32_t cpu)
{
	const struct watch *watch = drawing->watch;

	for (size_t i = 0; i < drawing->cpu_count; i++)
		if (drawing->cpus[i] == cpu)
			return false;
	return drawing->cpu_count < MOST_CPUS && (size_t)cpu < watch->strips.count &&
	       watch->strips.items[cpu];
}

static void choose_cpu(struct drawing *drawing, int32_t cpu)
{
	if (can_add_cpu(drawing, cpu))
		drawing->cpus[drawing->cpu_count++] = cpu;
}

// Those on which the stall and its chain took place; then, for a wait, the idlest of the others.
static void choose_cpus(struct drawing *drawing)
{
	const struct watch *watch = drawing->watch;

	ARRAY_EACH(part, watch->parts)
		choose_cpu(drawing, part->like.cpu);
	ARRAY_EACH(link, watch->links)
		choose_cpu(drawing, link->interval.cpu);
	ARRAY_EACH(link, watch->links)
		if (link->interval.waker.known && state_is_sleep(link->interval.state))
			choose_cpu(drawing, link->interval.waker.cpu);
	for (size_t round = 0; watch->stall->state == TASK_WAITING && round < MOST_CPUS; round++) {
		int32_t idlest = NO_ID;

		for (int32_t cpu = 0; (size_t)cpu < watch->strips.count; cpu++)
			if (can_add_cpu(drawing, cpu) &&
			    (idlest == NO_ID ||
			     idle_time_of(&watch->idle, cpu) > idle_time_of(&watch->idle, idlest)))
				idlest = cpu;
		choose_cpu(drawing, idlest);
	}
}

void timeline_add(const struct watching *watching, const struct watch *watch, struct result *result)
{
	struct drawing drawing = {watching, watch, result_add_table(result, &stall_timeline_table)};

	TABLE_ADD(drawing.table, CELL_CSTR("stall"), CELL_CSTR("stall"), CELL_INT(UNKNOWN),
		  CELL_TEXT(STR_UNKNOWN), CELL_INT(watch->stall->start_ns),
		  CELL_INT(interval_ns(watch->stall)), CELL_INT(UNKNOWN));
	for (size_t i = 0; i < MIN(watch->links.count, MOST_TASKS); i++)
		if (watch->links.items[i].kind != LINK_INTERRUPT)
			add_task(&drawing, watch->links.items[i].interval.task);
	choose_cpus(&drawing);
	for (size_t i = 0; i < drawing.cpu_count; i++)
		add_strip(&drawing, phrase_cpu(drawing.cpus[i]).text,
			  watch->strips.items[drawing.cpus[i]]);
}
