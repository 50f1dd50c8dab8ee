#include "record/stack_symbols.h"

#include <sys/stat.h>

#include "readers/readers.h"
#include "record/procfs.h"
#include "symbols/stored.h"
#include "symbols/symbolizer.h"

struct stack_counts {
	int64_t all, without_callers;
};

struct collector {
	struct field_sink sink;
	uint64_t function; // what the sink has found
	const struct trace *trace;
	struct symbolizer *symbolizer;
	ARRAY(const char *) roots; // of containers
	ARRAY(struct stack_counts) by_binary; // of timer samples in a program's own code
};

static void collector_deinit(struct collector *self)
{
	symbolizer_destroy(self->symbolizer);
	free(self->by_binary.items);
	free(self->roots.items);
}

static uint64_t identity_of(const char *folder)
{
	struct stat status;

	return stat(folder, &status)
		       ? 0
		       : map_key_pair((uint32_t)status.st_dev, (uint32_t)status.st_ino);
}

// A container's programs are not at their paths here. One of its processes leads to its files.
static void find_containers(struct collector *self, struct arena *arena)
{
	enum { MOST_CONTAINERS = 512 };
	CLEANUP(map_deinit) struct map seen = {0};
	id_list pids = {0};

	map_put(&seen, 0, self);
	map_put(&seen, identity_of("/"), self);
	procfs_processes(NULL, &pids);
	ARRAY_EACH(pid, pids) {
		SCOPED_FREE char *root = xformat("/proc/%d/root", *pid);
		uint64_t identity = identity_of(root);

		if (map_get(&seen, identity) || self->roots.count == MOST_CONTAINERS)
			continue;
		map_put(&seen, identity, self);
		ARRAY_PUSH(self->roots, arena_copy(arena, str_from(root)).data);
	}
	free(pids.items);
}

static struct error *create_symbolizer(struct collector *self, struct arena *arena)
{
	find_containers(self, arena);

	SCOPED(error)
	struct error *err = symbolizer_create_for(
		&(struct symbol_request){self->roots.items, self->roots.count}, &self->symbolizer);

	// One of them has just ended.
	return err ? symbolizer_create(NULL, NULL, &self->symbolizer) : NULL;
}

static void count_callers(struct collector *self, struct place_list stack)
{
	const struct place *places = symbolizer_catalog(self->symbolizer)->places.items;
	const struct binary *leaf = places[stack.ids[0]].binary;

	if (leaf->kind != BINARY_FILE)
		return;

	struct stack_counts *counts = &ARRAY_AT(self->by_binary, leaf->id);

	counts->all++;
	counts->without_callers += stack.count < 2 || stack.ids[1] == PLACE_UNKNOWN;
}

static void take_function(struct field_sink *sink, const struct field *field)
{
	if (str_is(field->name, "function") &&
	    (field->form == FIELD_HEX || field->form == FIELD_UINT))
		((struct collector *)sink)->function = field->bits;
}

// A timer's function tells a cgroup's period from a task's sleep.
static void resolve_timer(struct collector *self, const struct event *ev)
{
	self->function = 0;
	event_fields(ev, &self->sink);
	if (self->function)
		symbolizer_resolve(
			self->symbolizer, self->trace, ev,
			&(struct sample){.address = self->function, .space = SPACE_KERNEL});
}

static void take_event(struct collector *self, const struct event *ev)
{
	struct sample sample;

	symbolizer_follow(self->symbolizer, ev);
	if (str_starts(ev->type->name, "hrtimer_"))
		resolve_timer(self, ev);
	if (!event_sample(ev, &sample))
		return;

	bool has_stack = sample.chain.size || sample.registers.size;

	if (!has_stack && ev->kind != EV_SAMPLE)
		return;

	struct place_list stack = symbolizer_resolve(self->symbolizer, self->trace, ev, &sample);

	if (ev->kind == EV_SAMPLE && has_stack && !sample.registers.size)
		count_callers(self, stack);
}

static struct str worst_binary(const struct collector *self)
{
	const struct catalog *catalog = symbolizer_catalog(self->symbolizer);
	struct str name = STR_UNKNOWN;
	int64_t most = 20; // fewer say nothing

	for (size_t id = 0; id < self->by_binary.count; id++) {
		const struct stack_counts *counts = &self->by_binary.items[id];

		if (counts->without_callers > MAX(most, counts->all / 2)) {
			most = counts->without_callers;
			name = catalog->binaries.items[id]->name;
		}
	}
	return name;
}

struct error *stack_symbols_collect(const char *path, struct machine *machine, struct arena *arena,
				    struct str *without_frame_pointers)
{
	const struct trace_request request = {ALL_KINDS, .fields = true, .samples = true};
	SCOPED(input) struct input *input = NULL;
	SCOPED(trace) struct trace *trace = NULL;
	SCOPED_FREE struct batch *batch = NEW(struct batch);
	CLEANUP(collector_deinit) struct collector self = {{take_function}};

	TRY(input_open_regular(path, false, &input));
	TRY(trace_open(input, &request, &trace));
	TRY(create_symbolizer(&self, arena));
	self.trace = trace;
	do {
		TRY(trace_next(trace, batch));
		for (size_t i = 0; i < batch->count; i++)
			take_event(&self, &batch->events[i]);
	} while (batch->count);
	stored_symbols_add(symbolizer_catalog(self.symbolizer), machine, arena);
	*without_frame_pointers = arena_copy(arena, worst_binary(&self));
	return NULL;
}
