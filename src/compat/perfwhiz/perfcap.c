#include <sys/stat.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/runs.h"
#include "compat/common/files.h"
#include "compat/perfwhiz/family.h"
#include "compat/perfwhiz/settings.h"
#include "compat/perfwhiz/source.h"
#include "compat/perfwhiz/vm_names.h"
#include "export/cdict/capture.h"
#include "record/machine.h"
#include "record/openstack.h"
#include "record/perf.h"
#include "render/render.h"

#define RECORDING "perf.data"

enum { EXIT_NO_ACTION = 3 };

struct perfcap {
	struct drop_in_call *call;
	struct perfcap_settings settings;
	struct vm_names names;
	struct output *cdict, *stats; // each is NULL unless it is wanted
	int64_t duration_ns;
};

static void perfcap_deinit(struct perfcap *self)
{
	perfcap_settings_deinit(&self->settings);
	vm_names_deinit(&self->names);
	output_destroy(self->cdict);
	output_destroy(self->stats);
}

static const char *flag(const struct perfcap *self, const char *name)
{
	return options_text(&self->call->flags, name);
}

static struct error *check_exists(const char *path)
{
	if (!path || !strcmp(path, "-") || path_exists(path))
		return NULL;
	return error_in_file(error_create(ERR_SYSTEM, "there is no such file"), path);
}

static struct error *check_flags(struct perfcap *self)
{
	const char *seconds = flag(self, "sleep"), *folder = flag(self, "dest-folder");

	if (seconds &&
	    (!decimal_parse(str_from(seconds), 9, &self->duration_ns) || !self->duration_ns))
		return drop_in_misuse(self->call, EXIT_USAGE, "-s must give a number of seconds");
	if (self->call->operands.count > 1)
		return drop_in_misuse(self->call, EXIT_USAGE, "name at most one run");
	if (folder && !path_is_folder(folder))
		return error_in_file(error_create(ERR_USAGE, "there is no such folder"), folder);
	TRY(check_exists(flag(self, "map")));
	if (flag(self, "remap") && !flag(self, "map"))
		return drop_in_misuse(self->call, 1, "--remap needs --map");
	if (!flag(self, "remap") && !flag(self, "switches") && !flag(self, "stats") &&
	    !flag(self, "all"))
		return drop_in_misuse(self->call, EXIT_NO_ACTION,
				      "choose --switches, --stats or --all");
	return NULL;
}

static struct error *remap(const struct perfcap *self)
{
	CLEANUP(name_map_deinit) struct name_map map = {0};

	TRY(source_read_map(&map, flag(self, "map")));
	return source_rewrite(flag(self, "remap"), flag(self, "remap"), &map);
}

static struct error *read_settings(struct perfcap *self)
{
	self->settings = (struct perfcap_settings){flag(self, "use-perf-data"), flag(self, "map"),
						   flag(self, "use-perf"), flag(self, "rc"),
						   flag(self, "password")};
	TRY(perfcap_settings_fill(&self->settings, ".mkcdict.cfg"));
	TRY(check_exists(self->settings.map));
	return check_exists(self->settings.perf_data);
}

static struct error *create_output(const struct perfcap *self, const char *action,
				   const char *ending, struct output **out)
{
	const char *run = self->call->operands.count ? self->call->operands.items[0] : "perf";
	const char *folder = flag(self, "dest-folder");
	SCOPED_FREE char *name = xformat("%.*s%s", STR_ARGS(cdict_stem(run)), ending);
	SCOPED_FREE char *path = path_join(folder && name[0] != '/' ? folder : "", name);

	if (!flag(self, action) && !flag(self, "all"))
		return NULL;
	TRY(output_spare_input(path, self->settings.perf_data));
	TRY(output_create(path, out));
	if ((*out)->target)
		fchmod((*out)->buffer.fd, 0664);
	return NULL;
}

static void scan_threads(void *threads)
{
	vm_threads_scan(threads, NULL);
}

// perf refuses to start if asked for kvm:* by a kernel that has not loaded KVM.
static bool lacks_kvm_events(void)
{
	SCOPED_FREE char *events = NULL;
	SCOPED(error) struct error *err = machine_find_events(NULL, &events);
	SCOPED_FREE char *kvm = err ? NULL : path_join(events, "kvm");

	return kvm && !path_exists(kvm);
}

static struct error *record(struct perfcap *self)
{
	const char *words[] = {"-e", "sched:*", lacks_kvm_events() ? NULL : "-e", "kvm:*", NULL};
	CLEANUP(perf_outcome_deinit) struct perf_outcome outcome = {0};

	TRY(perf_record(&(struct perf_job){.perf = self->settings.perf,
					   .words = words,
					   .path = RECORDING,
					   .duration_ns = self->duration_ns,
					   .tick = scan_threads,
					   .context = &self->names.threads},
			&outcome));
	if (outcome.kept_as)
		console_note("the earlier " RECORDING " is now %s", outcome.kept_as);
	return NULL;
}

static void name_threads(struct perfcap *self)
{
	struct openstack_access access = {self->settings.rc, self->settings.password};

	scan_threads(&self->names.threads);

	SCOPED(error) struct error *err = openstack_name_threads(&access, &self->names.threads);

	if (err && err->code != ERR_NO_ANSWER) {
		SCOPED_FREE char *cause = error_describe(err);

		console_warn("VMs are not named from OpenStack: %s", cause);
	}
}

static struct error *write_table(struct buffer *out, struct table *table, const char *sorted_by)
{
	enum { WIDTH = 160 };
	CLEANUP(renderer_deinit) struct renderer renderer = {0};

	if (!table || !table->row_count)
		return NULL;
	table_sort(table, sorted_by, FALLING);
	renderer_init(&renderer,
		      &(struct presentation){&text_format, table->spec.name,
					     (int64_t)table->row_count, sorted_by, WIDTH},
		      out);
	return renderer_write(&renderer, &(struct result){.tables = {&table, 1, 1}});
}

// A task that a map has named no longer has its comm.
static void rename_tasks(struct perfcap *self, struct table *table)
{
	for (size_t row = 0; table && row < table->row_count; row++) {
		union cell *name = &table_row(table, row)[table_column(table, "name")];
		int64_t tid = table_cell(table, row, "tid").number;
		const struct vm_thread *thread = vm_threads_find(&self->names.threads, tid);

		if (thread && str_equal(name->text, thread->comm))
			name->text = vm_names_rename(&self->names, (int32_t)tid, name->text);
	}
}

static struct error *write_stats(struct perfcap *self, const struct result *result)
{
	struct table *tasks = result_find_table(result, "tasks");
	struct table *exits = result_find_table(result, "exits");

	rename_tasks(self, tasks);
	rename_tasks(self, exits);
	escape_terminal(&self->stats->buffer, result->heading);
	buffer_char(&self->stats->buffer, '\n');
	TRY(write_table(&self->stats->buffer, tasks, "switch_ins"));
	TRY(write_table(&self->stats->buffer, result_find_table(result, "reasons"), "count"));
	TRY(write_table(&self->stats->buffer, exits, "count"));
	return output_commit(self->stats);
}

static struct error *convert(struct perfcap *self)
{
	const char *trace = self->settings.perf_data ? self->settings.perf_data : RECORDING;
	const struct analysis *chosen[] = {&cdict_capture, analysis_find("tasks"),
					   analysis_find("kvm"), NULL};
	struct cdict_request request = {self->cdict ? &self->cdict->buffer : NULL,
					.skips_guest_samples = true, .rename = vm_names_rename,
					.context = &self->names};
	CLEANUP(options_deinit) struct options options = {0};
	CLEANUP(result_deinit) struct result result = {0};

	if (!self->stats)
		chosen[1] = NULL;
	if (self->settings.map)
		options_set(&options, option_spec_find(naming_options, STR("map")),
			    self->settings.map);
	TRY(run_job((struct job){trace, &options, chosen + !self->cdict, .lenient = true,
				 .argument = &request},
		    &result));
	if (!request.is_written && (self->cdict || !result.tables.count))
		return error_remedy(error_in_file(error_create(ERR_NO_ANSWER,
							       "it has no scheduler or KVM events"),
						  trace),
				    "Record them with: perf record -a -e 'sched:*' -e 'kvm:*'");
	if (request.skipped_samples)
		console_warn(
			"events that fired in an interrupt of a guest, which the cdict leaves out "
			"as perf script does: %s; `coresift export --as cdict` keeps them",
			format_count(request.skipped_samples).text);
	if (self->cdict)
		TRY(output_commit(self->cdict));
	return self->stats ? write_stats(self, &result) : NULL;
}

struct error *perfcap_run(struct drop_in_call *call)
{
	CLEANUP(perfcap_deinit) struct perfcap self = {call, .duration_ns = NS_PER_S};

	TRY(check_flags(&self));
	if (flag(&self, "remap"))
		return remap(&self);
	TRY(read_settings(&self));
	TRY(create_output(&self, "switches", ".cdict", &self.cdict));
	TRY(create_output(&self, "stats", ".stats", &self.stats));
	if (!self.settings.perf_data)
		TRY(record(&self));
	name_threads(&self);
	return convert(&self);
}
