#include "analyses/latency/key.h"

#include "base/buffer.h"
#include "model/pending.h"

// Only the last name can stand for the context, so that pid=next_pid means two fields.
static enum key_source source_named(struct str name)
{
	while (str_cut(name, "=", NULL, &name))
		continue;
	if (str_is(name, "tid") || str_is(name, "thread") || str_is(name, "common_pid"))
		return KEY_THREAD;
	if (str_is(name, "pid") || str_is(name, "process"))
		return KEY_PROCESS;
	if (str_is(name, "cpu") || str_is(name, "common_cpu"))
		return KEY_CPU;
	return str_is(name, "none") ? KEY_NONE : KEY_FIELD;
}

struct error *key_init(struct key *key, const char *text, enum key_source fallback,
		       const struct naming *naming)
{
	struct str rest = str_from(text);

	*key = (struct key){{{.fallback = fallback}},
			    .count = !text,
			    .reads_fields = text != NULL,
			    .naming = naming};
	for (struct str part; str_split(&rest, ',', &part);) {
		part = str_trim(part);
		if (!part.length || key->count == MOST_KEY_PARTS)
			return error_remedy(
				error_create(ERR_USAGE,
					     "--key: '%s' is not a list of 1 to %d fields", text,
					     MOST_KEY_PARTS),
				"Write req, or dev,sector, or pid=next_pid where the names "
				"differ.");
		key->parts[key->count++] = (struct key_part){part, source_named(part)};
	}
	return NULL;
}

void key_deinit(struct key *key)
{
	error_destroy(key->missing);
}

struct field_search {
	struct field_sink sink; // first, so that it leads back here
	const struct key *key;
	uint64_t values[MOST_KEY_PARTS];
	size_t ranks[MOST_KEY_PARTS]; // of the name that gave the value, from 1; 0 for none yet
	size_t depth;
	struct buffer *seen; // collects the fields' names, if it is set
};

// A text trace may spell as a word what another format has as a number.
static uint64_t value_of(const struct field *field)
{
	uint64_t bits = field->bits;

	return field->form != FIELD_TEXT || str_to_uint(field->text, &bits) ? bits
									    : str_hash(field->text);
}

static void search_field(struct field_sink *sink, const struct field *field)
{
	struct field_search *search = (struct field_search *)sink;
	bool opens = field->form == FIELD_LIST || field->form == FIELD_RECORD;

	search->depth += opens;
	search->depth -= field->form == FIELD_END;
	if (search->depth || field->form == FIELD_END || field->form == FIELD_NULL)
		return;
	if (search->seen)
		buffer_format(search->seen, "%.*s, ", STR_ARGS(field->name));
	for (size_t i = 0; i < search->key->count; i++) {
		struct str names = search->key->parts[i].names, name;

		for (size_t rank = 1; rank != search->ranks[i] && str_split(&names, '=', &name);
		     rank++) {
			if (field->name.data && str_equal(name, field->name)) {
				search->values[i] = value_of(field);
				search->ranks[i] = rank;
				break;
			}
		}
	}
}

static void note_missing(struct key *key, const struct event *ev, struct str names)
{
	SCOPED_BUFFER struct buffer seen = {0};
	struct field_search search = {{search_field}, key, .seen = &seen};

	if (key->missing)
		return;
	event_fields(ev, &search.sink);
	key->missing = error_remedy(error_create(ERR_NO_ANSWER, "--key: %.*s has no field %.*s",
						 STR_ARGS(ev->type->name), STR_ARGS(names)),
				    "Use one of its fields: %sor else tid, pid, cpu or none. Write "
				    "A=B where the events name one value differently.",
				    buffer_view(&seen).data);
}

// Where the trace has no pids, a map may tell the VM. Otherwise all threads count as one process.
static uint64_t process_of(struct key *key, const struct task *task)
{
	struct str vm = task->pid == NO_ID ? naming_vm(key->naming, task) : STR_UNKNOWN;

	key->lacked_pid |= task->pid == NO_ID && !vm.data;
	return vm.data ? str_hash(vm) : (uint64_t)task->pid;
}

// In a trace that names neither threads nor CPUs, all events have one key.
static bool context_value(struct key *key, enum key_source source, const struct moment *now,
			  uint64_t *out)
{
	*out = 0;
	if (source == KEY_NONE || (!now->task && now->cpu == NO_ID))
		return true;
	if (source == KEY_CPU) {
		*out = (uint64_t)now->cpu;
		return now->cpu != NO_ID;
	}
	if (!now->task)
		return false;
	if (task_is_idle(now->task)) // each CPU has its own
		*out = map_key_pair(1, (uint32_t)now->cpu);
	else if (source == KEY_THREAD)
		*out = (uint64_t)now->task->tid;
	else
		*out = process_of(key, now->task);
	return true;
}

bool key_of_event(struct key *key, const struct event *ev, const struct moment *now, uint64_t *out)
{
	struct field_search search = {{search_field}, key};
	uint64_t mixed = 0;

	if (key->reads_fields)
		event_fields(ev, &search.sink);
	for (size_t i = 0; i < key->count; i++) {
		struct key_part *part = &key->parts[i];

		*(search.ranks[i] ? &part->took_field : &part->took_context) = true;
		if (!search.ranks[i] && part->fallback == KEY_FIELD) {
			note_missing(key, ev, part->names);
			return false;
		}
		if (!search.ranks[i] && !context_value(key, part->fallback, now, &search.values[i]))
			return false;
		mixed = pending_key_mix(mixed, search.values[i]);
	}
	*out = mixed;
	return true;
}

struct str key_ambiguous_name(const struct key *key)
{
	for (const struct key_part *part = key->parts; part < key->parts + key->count; part++)
		if (part->took_field && part->took_context && part->fallback != KEY_FIELD &&
		    !str_contains(part->names, "="))
			return part->names;
	return STR_UNKNOWN;
}

bool key_is_touched(const struct key *key, struct losses *losses, const struct moment *from,
		    const struct moment *to)
{
	enum key_source source = key->parts[0].took_field ? KEY_FIELD : key->parts[0].fallback;

	if (source == KEY_CPU)
		return losses_on_cpu(losses, from);
	return source == KEY_THREAD ? losses_touch_thread(losses, from, to)
				    : losses_anywhere(losses, from);
}
