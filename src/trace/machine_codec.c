// The stored form of `struct machine`: a run of tables, each a count of rows and a count of fields,
// and then the values. Later versions add fields and tables only at the end.
#include <endian.h>

#include "base/cursor.h"
#include "trace/machine.h"

#define MAGIC "coresift"

enum { VALUE_UNKNOWN, VALUE_NUMBER, VALUE_TEXT, MOST_ROWS = 4 << 20 };

struct stored_field {
	size_t offset;
	bool is_text;
};

#define FIELD(noun, name)                                                                          \
	{                                                                                          \
		offsetof(struct noun, name), _Generic(((struct noun *)0)->name, struct str         \
						      : true, int64_t                              \
						      : false)                                     \
	}
#define COUNTER(name) FIELD(machine_cgroup, before.name), FIELD(machine_cgroup, after.name)

static const struct stored_field machine_fields[] = {
	FIELD(machine, subject_pid),      FIELD(machine, subject_cgroup),
	FIELD(machine, recorder_pid),     FIELD(machine, perf_pid),
	FIELD(machine, rt_runtime_ns),    FIELD(machine, rt_period_ns),
	FIELD(machine, isolated_cpus),    FIELD(machine, has_only_blocking_syscalls),
	FIELD(machine, in_pid_namespace), FIELD(machine, cut_short_by),
};

static const struct stored_field task_fields[] = {
	FIELD(machine_task, tid),        FIELD(machine_task, pid),
	FIELD(machine_task, parent_pid), FIELD(machine_task, seen_ns),
	FIELD(machine_task, name),       FIELD(machine_task, command),
	FIELD(machine_task, cgroup),     FIELD(machine_task, memory_cgroup),
	FIELD(machine_task, affinity),   FIELD(machine_task, affinity_since_ns),
	FIELD(machine_task, policy),     FIELD(machine_task, rt_priority),
	FIELD(machine_task, nice),
};

static const struct stored_field cgroup_fields[] = {
	FIELD(machine_cgroup, path),
	FIELD(machine_cgroup, cpu_quota_ns),
	FIELD(machine_cgroup, cpu_period_ns),
	FIELD(machine_cgroup, memory_max_bytes),
	FIELD(machine_cgroup, memory_high_bytes),
	COUNTER(at_ns),
	COUNTER(periods),
	COUNTER(throttled_periods),
	COUNTER(throttled_ns),
	COUNTER(memory_max_hits),
	COUNTER(memory_high_hits),
	COUNTER(oom_kills),
	COUNTER(cpu_pressure_ns),
	COUNTER(memory_pressure_ns),
	COUNTER(io_pressure_ns),
	FIELD(machine_cgroup, is_v1),
};

static const struct stored_field cpu_fields[] = {
	FIELD(machine_cpu, cpu),  FIELD(machine_cpu, package),  FIELD(machine_cpu, core),
	FIELD(machine_cpu, node), FIELD(machine_cpu, capacity),
};

static const struct stored_field vm_thread_fields[] = {
	FIELD(machine_vm_thread, tid),
	FIELD(machine_vm_thread, name),
	FIELD(machine_vm_thread, vm),
};

static const struct stored_field binary_fields[] = {
	FIELD(machine_binary, path),
	FIELD(machine_binary, build_id),
	FIELD(machine_binary, is_stripped),
	FIELD(machine_binary, symbol_count),
};

static const struct stored_field symbol_fields[] = {
	FIELD(machine_symbol, start),
	FIELD(machine_symbol, size),
	FIELD(machine_symbol, name),
};

struct row_type {
	const struct stored_field *fields;
	size_t field_count, size;
};

#define ROW_TYPE(fields, row) ((struct row_type){fields, COUNT_OF(fields), sizeof(row)})

// In their stored order, after the machine's own row.
#define EACH_TABLE(DO)                                                                             \
	DO(tasks, task_fields);                                                                    \
	DO(cgroups, cgroup_fields);                                                                \
	DO(cpus, cpu_fields);                                                                      \
	DO(vm_threads, vm_thread_fields);                                                          \
	DO(binaries, binary_fields);                                                               \
	DO(symbols, symbol_fields)

static void clear_row(struct row_type type, void *row)
{
	memset(row, 0, type.size);
	for (size_t i = 0; i < type.field_count; i++)
		if (!type.fields[i].is_text)
			*(int64_t *)((char *)row + type.fields[i].offset) = UNKNOWN;
}

void machine_init(struct machine *machine)
{
	clear_row(ROW_TYPE(machine_fields, *machine), machine);
}

void machine_deinit(struct machine *machine)
{
#define RELEASE(table, fields) free(machine->table.items)
	EACH_TABLE(RELEASE);
}

static void put_u32(struct buffer *out, size_t value)
{
	buffer_write(out, &(uint32_t){htole32((uint32_t)value)}, 4);
}

static void put_value(struct buffer *out, const void *value, bool is_text)
{
	const struct str *text = value;
	const int64_t *number = value;

	if (is_text ? !text->data : *number == UNKNOWN) {
		buffer_char(out, VALUE_UNKNOWN);
	} else if (is_text) {
		buffer_char(out, VALUE_TEXT);
		put_u32(out, text->length);
		buffer_str(out, *text);
	} else {
		buffer_char(out, VALUE_NUMBER);
		buffer_write(out, &(uint64_t){htole64((uint64_t)*number)}, 8);
	}
}

static void put_table(struct buffer *out, struct row_type type, const void *rows, size_t count)
{
	put_u32(out, count);
	put_u32(out, type.field_count);
	for (size_t row = 0; row < count; row++)
		for (size_t i = 0; i < type.field_count; i++)
			put_value(out, (const char *)rows + row * type.size + type.fields[i].offset,
				  type.fields[i].is_text);
}

void machine_encode(const struct machine *machine, struct buffer *out)
{
	buffer_text(out, MAGIC);
	put_table(out, ROW_TYPE(machine_fields, *machine), machine, 1);
#define PUT(table, fields)                                                                         \
	put_table(out, ROW_TYPE(fields, *machine->table.items), machine->table.items,              \
		  machine->table.count)
	EACH_TABLE(PUT);
}

struct decoding {
	struct cursor cur;
	struct arena *arena;
	bool is_damaged;
};

// `field` is NULL for one that a later version has added.
static void take_value(struct decoding *self, const struct stored_field *field, char *row)
{
	uint8_t form = cursor_u8(&self->cur);
	int64_t number = form == VALUE_NUMBER ? (int64_t)cursor_u64(&self->cur) : UNKNOWN;
	struct str text =
		form == VALUE_TEXT ? cursor_str(&self->cur, cursor_u32(&self->cur)) : STR_UNKNOWN;

	self->is_damaged |= form > VALUE_TEXT || cursor_overran(&self->cur);
	if (field && field->is_text)
		*(struct str *)(row + field->offset) = arena_copy(self->arena, text);
	else if (field)
		*(int64_t *)(row + field->offset) = number;
}

static void *take_table(struct decoding *self, struct row_type type, size_t *count)
{
	uint64_t rows = cursor_u32(&self->cur), fields = cursor_u32(&self->cur);

	self->is_damaged |= cursor_overran(&self->cur) || 2 * fields < type.field_count ||
			    rows > MOST_ROWS || rows * fields > cursor_left(&self->cur);
	if (self->is_damaged || !rows)
		return NULL;

	char *items = arena_alloc(self->arena, rows * type.size);

	for (size_t row = 0; row < rows; row++) {
		clear_row(type, items + row * type.size);
		for (size_t i = 0; i < fields && !self->is_damaged; i++)
			take_value(self, i < type.field_count ? &type.fields[i] : NULL,
				   items + row * type.size);
	}
	*count = rows;
	return items;
}

static bool has_its_symbols(const struct machine *machine)
{
	uint64_t left = machine->symbols.count;

	ARRAY_EACH(binary, machine->binaries) {
		if ((uint64_t)binary->symbol_count > left)
			return false;
		left -= (uint64_t)binary->symbol_count;
	}
	return true;
}

const struct machine *machine_decode(struct str bytes, struct arena *arena)
{
	bool has_magic = str_eat(&bytes, MAGIC);
	struct decoding self = {cursor_over(bytes.data, bytes.length, HOST_IS_BIG_ENDIAN), arena,
				!has_magic};
	size_t count = 0;
	struct machine *machine = take_table(&self, ROW_TYPE(machine_fields, *machine), &count);

	if (!machine)
		return NULL;
#define TAKE_TABLE(table, fields)                                                                  \
	machine->table.items =                                                                     \
		take_table(&self, ROW_TYPE(fields, *machine->table.items), &machine->table.count)
	EACH_TABLE(TAKE_TABLE);
	return self.is_damaged || !has_its_symbols(machine) ? NULL : machine;
}
