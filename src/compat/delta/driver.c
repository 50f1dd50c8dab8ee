// perf_script_processor
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/pattern.h"
#include "cli/command.h"
#include "compat/common/files.h"
#include "compat/common/listener.h"
#include "compat/delta/family.h"
#include "compat/delta/loops.h"
#include "model/exit_reasons.h"
#include "trace/field_text.h"

#define EVENTS_FILE "perf_data.csv"

enum verdict { UNJUDGED, KEPT, DROPPED };

struct event_filter {
	struct entries *entries;
	struct pattern *skim;
	ARRAY(uint8_t) verdicts; // by type id
	struct buffer scratch;
	struct output *csv;
};

static void event_filter_deinit(struct event_filter *filter)
{
	pattern_destroy(filter->skim);
	free(filter->verdicts.items);
	buffer_deinit(&filter->scratch);
	output_destroy(filter->csv);
}

static bool is_skimmed(struct event_filter *filter, const struct event_type *type)
{
	uint8_t *verdict = &ARRAY_AT(filter->verdicts, type->id);

	if (UNLIKELY(*verdict == UNJUDGED)) {
		filter->scratch.length = 0;
		write_full_name(&filter->scratch, type);
		*verdict =
			pattern_matches(filter->skim, type->name) ||
					pattern_matches(filter->skim, buffer_view(&filter->scratch))
				? KEPT
				: DROPPED;
	}
	return *verdict == KEPT;
}

static bool mentions_qemu(struct str text)
{
	if (str_contains(text, "qemu-kvm") || str_contains(text, "qemu-system-x86"))
		return true;
	while (str_cut(text, "CPU ", NULL, &text)) {
		size_t digits = 0;

		while (digits < text.length && is_digit(text.data[digits]))
			digits++;
		if (digits && str_starts(str_skip(text, digits), "/KVM"))
			return true;
	}
	return false;
}

// The old tool searched whole lines of `perf script`, so a switch to QEMU counts too.
static bool is_about_qemu(struct event_filter *filter, struct model *model, const struct event *ev)
{
	const struct task *task = model_current(model, ev);

	if (task && mentions_qemu(task->name))
		return true;
	filter->scratch.length = 0;
	fields_write_text(&filter->scratch, ev);
	return mentions_qemu(buffer_view(&filter->scratch));
}

static bool is_io_exit(const struct event *ev)
{
	struct str reason = event_text(ev, KVM_REASON_NAME);
	int64_t isa = event_int(ev, KVM_ISA);

	if (!reason.data)
		reason = event_label(ev, KVM_REASON);
	if (!reason.data && event_int(ev, KVM_ARM_CLASS) == UNKNOWN)
		reason = exit_reason_name(isa == EXIT_ISA_INTEL || isa == EXIT_ISA_AMD
						  ? (enum exit_isa)isa
						  : EXIT_ISA_UNKNOWN,
					  event_int(ev, KVM_REASON));
	return str_is(reason, "io") || str_contains(reason, "IO_");
}

static struct error *on_event(void *self, struct model *model, const struct event *ev)
{
	struct event_filter *filter = self;

	if (ev->flags & EVENT_UNTIMED || !is_skimmed(filter, ev->type) ||
	    (ev->type->kind == EV_KVM_EXIT && (ev->kind != EV_KVM_EXIT || !is_io_exit(ev))) ||
	    !is_about_qemu(filter, model, ev))
		return NULL;

	// The old tool had a recording printed by `perf script`, which cuts times to microseconds.
	bool is_cut = !strcmp(model->trace->reader->name, "perf-data");

	return entries_add(filter->entries, ev->type,
			   ev->time_ns - (is_cut ? ev->time_ns % NS_PER_US : 0));
}

static void copy_entry(void *self, const struct entry *entry)
{
	const struct event_filter *filter = self;
	struct buffer *out = &filter->csv->buffer;

	buffer_int(out, entry->time_ns / NS_PER_S);

	size_t point = (size_t)(buffer_reserve(out, ASCII_UINT_BYTES) - out->data);

	ascii_put_uint(out->data + point, (uint64_t)(NS_PER_S + entry->time_ns % NS_PER_S));
	out->data[point] = '.';
	out->length += filter->entries->has_nanoseconds ? 10 : 7;
	buffer_char(out, ',');
	buffer_str(out, entry->cell);
	buffer_char(out, '\n');
}

static struct error *compile_skim(const struct delta_config *config, struct pattern **out)
{
	struct error *err = config->skim.data ? pattern_create(config->skim, config->skim_key, out)
					      : error_create(ERR_BAD_DATA, "[%s] has no %s",
							     config->section, config->skim_key);

	if (err)
		err->code = ERR_BAD_DATA;
	return error_in_file(err, config->path);
}

// Later runs prefer the CSV to the recording, so it appears only once all has gone well.
static struct error *process_recording(struct loops_request request, struct entries *entries)
{
	CLEANUP(event_filter_deinit) struct event_filter filter = {entries};

	TRY(compile_skim(request.config, &filter.skim));
	TRY(delta_create(request.folder, EVENTS_FILE, request.input, &filter.csv));
	TRY(listener_run(&(struct listener){&filter, KIND(EV_KVM_EXIT), .reads_fields = true,
					    .event = on_event},
			 request.input));
	entries_close(entries);
	if (!entries->count)
		return error_in_file(error_create(ERR_NO_ANSWER,
						  "it has no event of QEMU that matches %s in %s",
						  request.config->skim_key, request.config->path),
				     request.input);
	buffer_text(&filter.csv->buffer, "tstamp,entry\n");
	request.see = copy_entry;
	request.self = &filter;
	TRY(loops_write(&request, entries));
	return output_commit(filter.csv);
}

// A thread that takes the signals, so that no handler needs a global to find the files.
struct cleanup {
	char *rows, *log;
	sigset_t signals, old_mask;
	pthread_t thread;
	bool is_running;
};

static void *clean_up_on_interrupt(void *self)
{
	struct cleanup *cleanup = self;
	int number = 0;

	sigwait(&cleanup->signals, &number);
	if (number == SIGURG)
		return NULL;
	unlink(cleanup->rows);
	unlink(cleanup->log);
	pthread_sigmask(SIG_UNBLOCK, &cleanup->signals, NULL);
	raise(number);
	_exit(128 + number);
}

static void cleanup_init(struct cleanup *cleanup, const char *folder)
{
	*cleanup = (struct cleanup){path_join(folder, LOOPS_FILE), path_join(folder, LOOPS_LOG)};
	sigemptyset(&cleanup->signals);
	sigaddset(&cleanup->signals, SIGINT);
	sigaddset(&cleanup->signals, SIGTERM);
	sigaddset(&cleanup->signals, SIGURG);
	pthread_sigmask(SIG_BLOCK, &cleanup->signals, &cleanup->old_mask);
	cleanup->is_running =
		!pthread_create(&cleanup->thread, NULL, clean_up_on_interrupt, cleanup);
}

static void cleanup_deinit(struct cleanup *cleanup)
{
	if (cleanup->is_running) {
		pthread_kill(cleanup->thread, SIGURG);
		pthread_join(cleanup->thread, NULL);
	}
	pthread_sigmask(SIG_SETMASK, &cleanup->old_mask, NULL);
	free(cleanup->rows);
	free(cleanup->log);
}

// NULL if there is none. The caller frees it.
static char *find_input(const char *path)
{
	static const char *const names[] = {EVENTS_FILE, "raw_perf", "perf.data"};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		SCOPED_FREE char *candidate = path_join(path, names[i]);

		if (path_exists(candidate))
			return TAKE(candidate);
	}
	return str_ends(str_from(path), ".data") && path_exists(path) && !path_is_folder(path)
		       ? xstrdup(path)
		       : NULL;
}

struct error *delta_driver_run(struct drop_in_call *call)
{
	const char *path = options_text(&call->flags, "path");
	CLEANUP(delta_config_deinit) struct delta_config config = {0};
	CLEANUP(entries_deinit) struct entries entries = {0};
	int64_t type = 0;

	if (call->operands.count)
		return drop_in_misuse(call, EXIT_USAGE, "name the folder or the recording with -p");
	TRY(options_int(&call->flags, "type", -INT64_MAX, &type));
	TRY(delta_config_read(&config, delta_config_default_path(), type));
	path = path ? path : DELTA_DEFAULT_FOLDER;

	SCOPED_FREE char *input = find_input(path);

	if (!input)
		return error_remedy(
			error_in_file(error_create(ERR_BAD_DATA, "nothing to read"), path),
			"Give -p a folder with " EVENTS_FILE ", raw_perf or perf.data, "
			"or a file that ends in .data.");

	SCOPED_FREE char *folder = path_folder(input);
	CLEANUP(cleanup_deinit) struct cleanup cleanup;

	cleanup_init(&cleanup, folder);

	struct loops_request request = {&config, input, folder, cleanup.log};

	if (!str_is(str_basename(str_from(input)), EVENTS_FILE))
		return process_recording(request, &entries);
	TRY(entries_read(&entries, input));
	return loops_write(&request, &entries);
}
