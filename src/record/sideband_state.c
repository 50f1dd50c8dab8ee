#include "record/sideband_state.h"

#include <errno.h>
#include <signal.h>

#include "readers/perf/format.h"
#include "record/cgroups.h"

enum {
	MOST_MAPPINGS = 4096, // of one process; then its oldest goes
	FEW_NAMES = 256, // are not worth sweeping
	RECORD_UNNAMED = 0, // ours: the cgroup with this id has gone
};

// The starts of the records' bodies. Those of a thread, a name and a mapping start with the pid.
struct fork_body {
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time_ns;
};

struct name_body {
	uint32_t pid, tid;
	char name[16];
};

struct mapping_body {
	uint32_t pid, tid;
	uint64_t start, length;
};

struct function_body {
	uint64_t address;
	uint32_t length;
	uint16_t type, is_unregistered;
};

struct held_record {
	int64_t time_ns;
	uint64_t order;
	size_t owners; // a child shares its parent's mappings
	struct record_header header;
	union {
		struct fork_body fork;
		struct name_body name;
		struct mapping_body mapping;
		struct function_body function;
		uint64_t cgroup_id; // its path follows
	} body; // and whatever more the record has
};

struct thread {
	struct fork_body fork;
	char name[16];
};

struct process {
	size_t threads;
	ARRAY(struct held_record *) mappings;
};

static void release(struct held_record *record)
{
	if (record && !--record->owners)
		free(record);
}

static void unmap_all(struct process *process)
{
	ARRAY_EACH(mapping, process->mappings)
		release(*mapping);
	process->mappings.count = 0;
}

static void process_destroy(struct process *process)
{
	unmap_all(process);
	free(process->mappings.items);
	free(process);
}

void sideband_state_deinit(struct sideband_state *self)
{
	ARRAY_EACH(record, self->waiting)
		release(*record);
	MAP_EACH(entry, &self->threads)
		free(entry->value);
	MAP_EACH(entry, &self->processes)
		process_destroy(entry->value);
	MAP_EACH(entry, &self->named)
		release(entry->value);
	free(self->waiting.items);
	map_deinit(&self->threads);
	map_deinit(&self->processes);
	map_deinit(&self->named);
}

static void hold(struct sideband_state *self, struct record_header header, const void *body,
		 int64_t time_ns)
{
	struct held_record *record = xcalloc(1, sizeof(*record) + header.size);

	*record = (struct held_record){time_ns, self->taken++, 1, header};
	memcpy((char *)record + offsetof(struct held_record, body), body,
	       header.size - (size_t)RECORD_HEADER_BYTES);
	ARRAY_PUSH(self->waiting, record);
}

void sideband_state_take(struct sideband_state *self, const uint8_t *record, size_t trailer_bytes,
			 int64_t time_ns)
{
	const uint32_t useful = 1 << RECORD_MMAP | 1 << RECORD_MMAP2 | 1 << RECORD_COMM |
				1 << RECORD_FORK | 1 << RECORD_EXIT | 1 << RECORD_KSYMBOL |
				1 << RECORD_CGROUP;
	struct record_header header = record_header_at(record, false);

	if (header.type >= 32 || !(useful >> header.type & 1) ||
	    header.size < RECORD_HEADER_BYTES + trailer_bytes)
		return;
	header.size -= (uint16_t)trailer_bytes;
	hold(self, header, record + RECORD_HEADER_BYTES, time_ns);
}

static struct process *process_of(struct sideband_state *self, uint32_t pid)
{
	struct process *process = map_get(&self->processes, pid);

	if (!process)
		map_put(&self->processes, pid, process = NEW(struct process));
	return process;
}

static void end_thread(struct sideband_state *self, uint32_t tid)
{
	struct thread *thread = map_remove(&self->threads, tid);

	if (thread && !--process_of(self, thread->fork.pid)->threads)
		process_destroy(map_remove(&self->processes, thread->fork.pid));
	free(thread);
}

static struct thread *thread_of(struct sideband_state *self, uint32_t pid, uint32_t tid)
{
	struct thread *thread = map_get(&self->threads, tid);

	if (thread && thread->fork.pid == pid)
		return thread;
	end_thread(self, tid);
	thread = NEW(struct thread);
	thread->fork = (struct fork_body){pid, UINT32_MAX, tid, UINT32_MAX};
	map_put(&self->threads, tid, thread);
	process_of(self, pid)->threads++;
	return thread;
}

static void apply_fork(struct sideband_state *self, const struct held_record *record)
{
	struct fork_body fork = record->body.fork;
	struct thread *thread = thread_of(self, fork.pid, fork.tid);
	const struct thread *parent = map_get(&self->threads, fork.parent_tid);
	const struct process *parents = map_get(&self->processes, fork.parent_pid);
	struct process *process = process_of(self, fork.pid);

	fork.time_ns = 0;
	thread->fork = fork;
	if (record->header.misc & MISC_FORK_MADE_UP)
		return;
	if (parent)
		memmove(thread->name, parent->name, sizeof(thread->name));
	if (!parents || parents == process)
		return;
	unmap_all(process);
	ARRAY_EACH(mapping, parents->mappings) {
		(*mapping)->owners++;
		ARRAY_PUSH(process->mappings, *mapping);
	}
}

static void apply_name(struct sideband_state *self, const struct held_record *record)
{
	const struct name_body *body = &record->body.name;

	memcpy(thread_of(self, body->pid, body->tid)->name, body->name, sizeof(body->name));
	if (record->header.misc & MISC_COMM_EXEC)
		unmap_all(process_of(self, body->pid));
}

static void apply_mapping(struct sideband_state *self, struct held_record *record)
{
	const struct mapping_body *new = &record->body.mapping;
	size_t kept = 0;

	// The kernel's own have the pid -1, and belong to no thread.
	if (new->pid != UINT32_MAX && !map_get(&self->processes, new->pid))
		thread_of(self, new->pid, new->pid);

	struct process *process = process_of(self, new->pid);

	for (size_t i = 0; i < process->mappings.count; i++) {
		struct held_record *each = process->mappings.items[i];
		const struct mapping_body *old = &each->body.mapping;

		if ((old->start >= new->start &&
		     old->start + old->length <= new->start + new->length) ||
		    (!i && process->mappings.count >= MOST_MAPPINGS))
			release(each);
		else
			process->mappings.items[kept++] = each;
	}
	process->mappings.count = kept;
	record->owners++;
	ARRAY_PUSH(process->mappings, record);
}

static void apply_named(struct sideband_state *self, struct held_record *record, bool is_gone)
{
	release(map_remove(&self->named, record->body.cgroup_id));
	if (is_gone)
		return;
	record->owners++;
	map_put(&self->named, record->body.cgroup_id, record);
}

static void apply(struct sideband_state *self, struct held_record *record)
{
	switch (record->header.type) {
	case RECORD_FORK:
		apply_fork(self, record);
		break;
	case RECORD_EXIT:
		end_thread(self, record->body.fork.tid);
		break;
	case RECORD_COMM:
		apply_name(self, record);
		break;
	case RECORD_KSYMBOL:
		apply_named(self, record, record->body.function.is_unregistered);
		break;
	case RECORD_CGROUP:
	case RECORD_UNNAMED:
		apply_named(self, record, record->header.type == RECORD_UNNAMED);
		break;
	default:
		apply_mapping(self, record);
		break;
	}
}

static int by_time(const void *left, const void *right)
{
	const struct held_record *a = *(struct held_record *const *)left;
	const struct held_record *b = *(struct held_record *const *)right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->order, b->order);
}

// Each CPU's records come apart from the others', so an exit may arrive before its fork.
void sideband_state_advance(struct sideband_state *self, int64_t time_ns)
{
	ARRAY(struct held_record *) due = {0};
	size_t kept = 0;

	ARRAY_EACH(record, self->waiting)
		if ((*record)->time_ns <= time_ns)
			ARRAY_PUSH(due, *record);
		else
			self->waiting.items[kept++] = *record;
	self->waiting.count = kept;
	sort_items(due.items, due.count, sizeof(struct held_record *), by_time);
	ARRAY_EACH(record, due) {
		apply(self, *record);
		release(*record);
	}
	free(due.items);
}

static const char *body_of(const struct held_record *record)
{
	return (const char *)record + offsetof(struct held_record, body);
}

void sideband_state_sweep(struct sideband_state *self, int64_t time_ns)
{
	const struct record_header exit = {RECORD_EXIT, 0,
					   RECORD_HEADER_BYTES + sizeof(struct fork_body)};
	const struct record_header unnamed = {RECORD_UNNAMED, 0, RECORD_HEADER_BYTES + 8};

	MAP_EACH(entry, &self->threads)
		if (entry->key && entry->key <= INT32_MAX && kill((pid_t)entry->key, 0) &&
		    errno == ESRCH)
			hold(self, exit, &((struct thread *)entry->value)->fork, time_ns);
	if (self->named.count < FEW_NAMES)
		return;
	MAP_EACH(entry, &self->named) {
		const struct held_record *record = entry->value;

		if (record->header.type == RECORD_CGROUP &&
		    !cgroup_exists(NULL, str_from(body_of(record) + 8)))
			hold(self, unnamed, &entry->key, time_ns);
	}
}

// A trailer of zeros means that a record was made up, and comes before all time.
static void put_record(struct buffer *out, struct record_header header, const void *body,
		       size_t trailer_bytes)
{
	size_t body_bytes = header.size - (size_t)RECORD_HEADER_BYTES;

	header.size += (uint16_t)trailer_bytes;
	buffer_write(out, &header, sizeof(header));
	buffer_write(out, body, body_bytes);
	memset(buffer_reserve(out, trailer_bytes), 0, trailer_bytes);
	out->length += trailer_bytes;
}

void sideband_state_write(const struct sideband_state *self, size_t trailer_bytes,
			  struct buffer *out)
{
	const struct record_header fork = {RECORD_FORK, MISC_FORK_MADE_UP,
					   RECORD_HEADER_BYTES + sizeof(struct fork_body)};
	const struct record_header name = {RECORD_COMM, 0,
					   RECORD_HEADER_BYTES + sizeof(struct name_body)};

	MAP_EACH(entry, &self->named) {
		const struct held_record *record = entry->value;

		put_record(out, record->header, body_of(record), trailer_bytes);
	}
	// To perf a fork starts a thread afresh, so processes come first, and names last.
	for (int is_later = 0; is_later < 2; is_later++) {
		MAP_EACH(entry, &self->threads) {
			const struct fork_body *body = &((struct thread *)entry->value)->fork;

			if ((body->pid != body->tid) == is_later && body->parent_pid != UINT32_MAX)
				put_record(out, fork, body, trailer_bytes);
		}
	}
	MAP_EACH(entry, &self->threads) {
		const struct thread *thread = entry->value;
		struct name_body body = {thread->fork.pid, thread->fork.tid};

		memcpy(body.name, thread->name, sizeof(body.name) - 1);
		if (body.name[0])
			put_record(out, name, &body, trailer_bytes);
	}
	MAP_EACH(entry, &self->processes) {
		const uint32_t ids[] = {(uint32_t)entry->key,
					entry->key == UINT32_MAX ? 0 : (uint32_t)entry->key};

		ARRAY_EACH(mapping, ((struct process *)entry->value)->mappings) {
			size_t at = out->length + RECORD_HEADER_BYTES;

			put_record(out, (*mapping)->header, body_of(*mapping), trailer_bytes);
			memcpy(out->data + at, ids, sizeof(ids));
		}
	}
}
