#include "compat/delta/entries.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "compat/common/files.h"
#include "compat/common/listener.h"

enum { RECORD_BYTES = sizeof(int64_t) + sizeof(uint32_t) };

void entries_deinit(struct entries *entries)
{
	ARRAY_EACH(metric, entries->metrics)
		spool_deinit(&metric->rows);
	intern_deinit(&entries->names);
	intern_deinit(&entries->metric_names);
	free(entries->kinds.items);
	free(entries->metrics.items);
	free(entries->sorted.items);
	free(entries->ids_of_types.items);
	arena_deinit(&entries->arena);
	spool_deinit(&entries->spool);
}

static void write_metric(struct buffer *out, struct str name)
{
	for (size_t at = 0; at < name.length; at++) {
		struct str rest = str_skip(name, at);

		if (str_eat(&rest, "_enter_") || str_eat(&rest, "_exit_")) {
			buffer_str(out, str_head(name, at));
			buffer_text(out, "__");
			buffer_str(out, rest);
			return;
		}
	}

	size_t ending = str_ends(name, "_entry") ? 6 : str_ends(name, "_exit") ? 5 : 0;

	buffer_str(out, str_head(name, name.length - ending));
	buffer_text(out, ending ? "___" : "");
}

static uint32_t learn_type(struct entries *entries, const struct event_type *type)
{
	SCOPED_BUFFER struct buffer text = {0};

	write_full_name(&text, type);

	struct str name = buffer_view(&text);

	(void)(str_eat(&name, "sched:") || str_eat(&name, "kvm:") || str_eat(&name, "syscalls:") ||
	       str_eat(&name, "raw_syscalls:"));

	uint32_t id = intern_id(&entries->names, name);

	if (id < entries->kinds.count)
		return id;
	name = intern_text(&entries->names, id);
	text.length = 0;
	write_metric(&text, name);

	uint32_t metric = intern_id(&entries->metric_names, buffer_view(&text));

	ARRAY_AT(entries->metrics, metric) =
		(struct metric){intern_text(&entries->metric_names, metric), .last_ns = UNKNOWN};
	text.length = 0;
	escape_csv(&text, name);
	ARRAY_PUSH(entries->kinds,
		   (struct entry_kind){arena_copy(&entries->arena, buffer_view(&text)), metric});
	return id;
}

struct error *entries_add(struct entries *entries, const struct event_type *type, int64_t time_ns)
{
	uint32_t *known = &ARRAY_AT(entries->ids_of_types, type->id);

	if (UNLIKELY(!*known))
		*known = learn_type(entries, type) + 1;

	uint32_t id = *known - 1;

	entries->count++;
	entries->has_nanoseconds |= time_ns % NS_PER_US != 0;
	buffer_write(&entries->spool.pending, &time_ns, sizeof(time_ns));
	buffer_write(&entries->spool.pending, &id, sizeof(id));
	return spool_end_record(&entries->spool);
}

static int compare_metrics(const void *a, const void *b)
{
	return str_compare((*(struct metric *const *)a)->name, (*(struct metric *const *)b)->name);
}

void entries_close(struct entries *entries)
{
	ARRAY_EACH(metric, entries->metrics)
		ARRAY_PUSH(entries->sorted, metric);
	sort_items(entries->sorted.items, entries->sorted.count, sizeof(struct metric *),
		   compare_metrics);
	for (uint32_t i = 0; i < entries->sorted.count; i++)
		entries->sorted.items[i]->place = i;
}

static struct error *on_event(void *entries, UNUSED struct model *model, const struct event *ev)
{
	return ev->flags & EVENT_UNTIMED ? NULL : entries_add(entries, ev->type, ev->time_ns);
}

struct error *entries_read(struct entries *entries, const char *path)
{
	TRY(listener_run(&(struct listener){entries, .event = on_event}, path));
	entries_close(entries);
	if (entries->count)
		return NULL;
	return error_remedy(error_in_file(error_create(ERR_BAD_DATA, "it has no events"), path),
			    "Write rows such as 1523.000125,kvm_exit below the header.");
}

struct error *entries_next(struct entries *entries, struct entry *entry)
{
	*entry = (struct entry){0};
	if (!entries->unread.length)
		TRY(spool_next(&entries->spool, &entries->unread));
	if (!entries->unread.length)
		return NULL;
	entry->time_ns = (int64_t)load_u64(entries->unread.data, false);
	entry->id = load_u32(entries->unread.data + sizeof(int64_t), false);
	entries->unread = str_skip(entries->unread, RECORD_BYTES);

	const struct entry_kind *kind = &entries->kinds.items[entry->id];
	struct metric *metric = entry->metric = &entries->metrics.items[kind->metric];

	entry->cell = kind->cell;
	entry->difference_ns =
		metric->last_ns == UNKNOWN ? UNKNOWN : entry->time_ns - metric->last_ns;
	metric->last_ns = entry->time_ns;
	return NULL;
}

void entries_list_metrics(const struct entries *entries, struct buffer *out)
{
	buffer_text(out, "Unique metrics found:\n");
	ARRAY_EACH(metric, entries->sorted) {
		buffer_char(out, '\t');
		escape_terminal(out, (*metric)->name);
		buffer_char(out, '\n');
	}
}

struct error *entry_keep(const struct entry *entry, enum delta_unit unit)
{
	struct buffer *out = &entry->metric->rows.pending;

	buffer_str(out, entry->cell);
	buffer_char(out, ',');
	write_decimal(out, entry->difference_ns, unit);
	buffer_char(out, '\n');
	return spool_end_record(&entry->metric->rows);
}

struct error *entries_write_metric_files(struct entries *entries, const char *folder,
					 const char *input)
{
	CLEANUP(intern_deinit) struct intern taken = {0};

	ARRAY_EACH(metric, entries->sorted) {
		SCOPED_BUFFER struct buffer name = {0};
		SCOPED(output) struct output *output = NULL;

		buffer_str(&name, (*metric)->name);
		safe_file_name(&name, 0);
		buffer_text(&name, ".csv");
		if (intern_id(&taken, buffer_view(&name)) != (*metric)->place)
			return error_create(ERR_BAD_DATA, "two metrics would both be written to %s",
					    name.data);
		TRY(delta_create(folder, name.data, input, &output));
		buffer_text(&output->buffer, "entry,tstamp\n");
		TRY(spool_drain(&(*metric)->rows, &output->buffer));
		TRY(output_commit(output));
	}
	return NULL;
}

void write_decimal(struct buffer *out, int64_t ns, enum delta_unit unit)
{
	if (ns == UNKNOWN)
		return;

	uint64_t amount = (uint64_t)(ns < 0 ? -ns : ns);
	uint64_t one = unit == IN_SECONDS ? NS_PER_S : NS_PER_US;
	char *at = buffer_reserve(out, 2 * (size_t)ASCII_UINT_BYTES + 1);

	if (ns < 0)
		*at++ = '-';

	char *point = ascii_put_uint(at, amount / one);

	// The leading 1 keeps the fraction's zeros, and then gives way to the point.
	at = ascii_put_uint(point, one + amount % one);
	*point = '.';
	while (at > point + 2 && at[-1] == '0')
		at--;
	buffer_advance_to(out, at);
}

struct error *delta_create(const char *folder, const char *name, const char *input,
			   struct output **out)
{
	SCOPED_FREE char *path = path_join(folder, name);

	TRY(output_spare_input(path, input));
	return *folder ? output_create_inside(path, out) : output_create(path, out);
}
