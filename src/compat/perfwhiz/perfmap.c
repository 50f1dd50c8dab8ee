#include <spawn.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/console.h"
#include "compat/common/files.h"
#include "compat/perfwhiz/dashboard.h"
#include "compat/perfwhiz/family.h"
#include "compat/perfwhiz/listings.h"
#include "report/document.h"

struct perfmap {
	struct drop_in_call *call;
	struct run_stats_request request;
	run_stats_list runs;
	struct str label;
	char *task; // the regular expression, or NULL for a text report
};

static void perfmap_deinit(struct perfmap *self)
{
	ARRAY_EACH(stats, self->runs)
		run_stats_deinit(stats);
	free(self->runs.items);
	name_map_deinit(&self->request.map);
	pattern_destroy(self->request.pattern);
	free(self->task);
}

static const char *flag(const struct perfmap *self, const char *name)
{
	return options_text(&self->call->flags, name);
}

static struct error *compile_task(struct perfmap *self)
{
	SCOPED(pattern) struct pattern *alone = NULL;
	SCOPED_FREE char *anchored = xformat("^(?:%s)", self->task);
	struct error *err = pattern_create(str_from(self->task), "--task", &alone);

	if (err || (err = pattern_create(str_from(anchored), "--task", &self->request.pattern)))
		err->code = ERR_BAD_DATA;
	return err;
}

static struct error *choose_tasks(struct perfmap *self)
{
	struct run_stats_request *request = &self->request;
	const char *task = flag(self, "task"), *leader = flag(self, "successors-of");

	if (flag(self, "list"))
		return NULL;
	if (leader) {
		request->keeps_successors = true;
		if (!str_to_int(str_from(leader), &request->tid))
			request->name = str_from(leader);
		return NULL;
	}
	if (!task || !*task)
		return drop_in_misuse(self->call, 1, "choose the tasks to chart with -t");
	request->keeps_points = flag(self, "heatmaps") != NULL;
	if (request->keeps_points && self->call->operands.count > 1)
		return drop_in_misuse(self->call, 1, "--heatmaps takes one file");
	self->task = xformat("%s%s", task[0] == '*' ? "." : "", task);
	if (!request->keeps_points || !str_to_int(str_from(task), &request->tid))
		return compile_task(self);
	request->name = str_from(task);
	return NULL;
}

// The length of the start, or the end, that all short names have in common, up to a digit.
static size_t common_length(const run_stats_list *runs, bool from_end)
{
	struct str first = runs->items[0].short_name;

	for (size_t length = 0;; length++) {
		ARRAY_EACH(stats, *runs) {
			struct str name = stats->short_name;

			if (length >= name.length)
				return length;

			char own = name.data[from_end ? name.length - 1 - length : length];

			if (is_digit(own) ||
			    own != first.data[from_end ? first.length - 1 - length : length])
				return length;
		}
	}
}

static void shorten_names(run_stats_list *runs)
{
	size_t prefix = common_length(runs, false);
	bool any_is_empty = false;

	ARRAY_EACH(stats, *runs)
		stats->short_name = str_skip(stats->short_name, prefix);

	size_t suffix = common_length(runs, true);

	ARRAY_EACH(stats, *runs) {
		stats->short_name.length -= suffix;
		any_is_empty |= !stats->short_name.length;
	}
	ARRAY_EACH(stats, *runs)
		if (any_is_empty)
			stats->short_name = stats->name;
}

static struct error *read_window(struct perfmap *self)
{
	struct run_stats_request *request = &self->request;
	int64_t from_ms = 0, cap_ms = 0, last_us;

	TRY(options_int(&self->call->flags, "from", 0, &from_ms));
	TRY(options_int(&self->call->flags, "cap", 0, &cap_ms));
	request->from_us = MIN(from_ms, INT64_MAX / 4000) * 1000;
	request->end_us =
		cap_ms ? request->from_us + MIN(cap_ms, INT64_MAX / 4000) * 1000 : INT64_MAX;
	// The end of a single file is found as it is read.
	for (size_t i = 0;
	     !cap_ms && self->call->operands.count > 1 && i < self->call->operands.count; i++) {
		TRY(run_stats_find_end(self->call->operands.items[i], &last_us));
		request->end_us = MIN(request->end_us, last_us);
	}
	return NULL;
}

static struct error *read_files(struct perfmap *self)
{
	struct run_stats_request *request = &self->request;

	TRY(read_window(self));
	ARRAY_EACH(name, self->call->operands) {
		struct run_stats *stats = &ARRAY_AT(self->runs, self->runs.count);

		stats->name = stats->short_name = cdict_stem(*name);
		TRY(run_stats_read(stats, request, *name));
		if (request->from_us >= stats->last_us)
			return error_create(ERR_USAGE, "--from leaves nothing: %s ends at %.3f ms",
					    *name, (double)stats->last_us / 1000);
	}
	if (request->end_us == INT64_MAX)
		request->end_us = self->runs.items[0].last_us;
	if (self->runs.count > 1)
		shorten_names(&self->runs);
	self->label = flag(self, "label")    ? str_from(flag(self, "label"))
		      : self->runs.count > 1 ? STR("diff")
					     : str_basename(self->runs.items[0].name);
	return NULL;
}

static struct error *print_listings(struct perfmap *self)
{
	SCOPED(output) struct output *output = NULL;

	TRY(output_create(NULL, &output));
	if (flag(self, "list"))
		buffer_text(&output->buffer, "List of tids and task names sorted by context "
					     "switches and kvm event count\n");
	ARRAY_EACH(stats, self->runs) {
		if (flag(self, "list"))
			list_members(&output->buffer, stats);
		else if (!list_successors(&output->buffer, stats, self->label))
			console_warn("%.*s has no task %s", STR_ARGS(stats->name),
				     flag(self, "successors-of"));
	}
	return output_commit(output);
}

static char *page_path(const struct perfmap *self)
{
	SCOPED_BUFFER struct buffer name = {0};
	SCOPED_FREE char *beside = path_folder(self->call->operands.items[0]);
	const char *kind = self->request.keeps_points ? "heatmaps" : "charts";
	struct str task = str_from(self->task);

	str_eat(&task, ".*");
	if (flag(self, "label")) {
		for (const char *at = flag(self, "label"); *at; at++)
			buffer_char(&name, *at == ' ' ? (char)'-' : *at);
		buffer_format(&name, "-%s.html", kind);
	} else {
		buffer_format(&name, "%.*s%s-%s_%.*s.html",
			      STR_ARGS(str_basename(self->runs.items[0].name)),
			      self->runs.count > 1 ? "-diff" : "", kind, STR_ARGS(task));
	}
	safe_file_name(&name, 0);
	return path_join(flag(self, "output-dir") ? flag(self, "output-dir") : beside,
			 buffer_view(&name).data);
}

// The browser is left to run on its own.
static void open_in_browser(const char *path)
{
	const char *browser = getenv("BROWSER");
	SCOPED_FREE char *whole = realpath(path, NULL);
	pid_t child;

	if (!browser || !*browser)
		browser = getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
	if (browser && whole &&
	    posix_spawnp(&child, browser, NULL, NULL, (char *[]){(char *)browser, whole, NULL},
			 environ) != 0)
		console_warn("cannot start %s to show the page", browser);
}

static struct error *write_page(struct perfmap *self)
{
	CLEANUP(result_deinit) struct result result = {0};
	SCOPED(output) struct output *output = NULL;
	SCOPED_FREE char *path = page_path(self);
	SCOPED_FREE char *title = str_dup(self->label);

	if (self->request.keeps_points
		    ? !heat_maps_tabulate(&self->runs.items[0], &self->request, &result)
		    : !dashboard_tabulate(&self->runs, &self->request, &result))
		return error_create(
			ERR_NO_ANSWER,
			"no task that ran in the window matches '%s'; --list shows them",
			self->task);
	console_warnings(&result, NULL);
	TRY(output_create_inside(path, &output));
	document_write_tables(&output->buffer, title, &result);
	TRY(output_commit(output));
	console_note("wrote %s", path);
	if (!flag(self, "headless"))
		open_in_browser(path);
	return NULL;
}

struct error *perfmap_run(struct drop_in_call *call)
{
	CLEANUP(perfmap_deinit) struct perfmap self = {call, .request.tid = UNKNOWN};
	const char *folder = flag(&self, "output-dir"), *converted = flag(&self, "convert");

	if (!call->operands.count)
		return drop_in_misuse(call, 1, "name a cdict file");
	if (folder && !path_is_folder(folder))
		return error_in_file(error_create(ERR_SYSTEM, "there is no such folder"), folder);
	if (converted && call->operands.count > 1)
		return drop_in_misuse(call, 1, "--convert takes one file");
	TRY(source_read_map(&self.request.map, flag(&self, "map")));
	if (converted)
		return source_rewrite(call->operands.items[0], converted, &self.request.map);
	self.request.merges = flag(&self, "merge-sys-tasks") != NULL;
	self.request.appends_tid = flag(&self, "append-tid") != NULL;
	TRY(choose_tasks(&self));
	TRY(read_files(&self));
	return self.task ? write_page(&self) : print_listings(&self);
}
