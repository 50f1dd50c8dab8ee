#include "record/trigger.h"

#include <errno.h>
#include <json.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/child.h"
#include "record/machine.h"

enum { CHECK_DONE = 0, CHECK_USAGE = 2, CHECK_RULE_FAILED = 3 };

struct check_run {
	int streams[3];
	int status;
	struct buffer said;
};

static void check_run_deinit(struct check_run *self)
{
	close(self->streams[STDOUT_FILENO]);
	close(self->streams[STDERR_FILENO]);
	buffer_deinit(&self->said);
}

// Returns an errno.
static int run_check(struct check_run *self, const char *const *rules, int trace)
{
	SCOPED_FREE char *program = realpath("/proc/self/exe", NULL);
	// Once an upgrade has replaced it, only the link still leads to it.
	const char *const head[] = {program ? program : "/proc/self/exe", "check", "--format=json",
				    "--", "-"};
	ARRAY(const char *) argv = {0};
	struct child check = {0};
	int status = 0;

	*self = (struct check_run){
		{trace, memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC)}};
	for (size_t i = 0; i < COUNT_OF(head); i++)
		ARRAY_PUSH(argv, head[i]);
	for (const char *const *rule = rules; *rule; rule++)
		ARRAY_PUSH(argv, *rule);
	ARRAY_PUSH(argv, NULL);
	lseek(trace, 0, SEEK_SET);

	int failure = child_start(
		&check, &(struct child_setup){argv.items, self->streams, .own_group = true});

	free(argv.items);
	if (failure)
		return failure;
	waitpid(check.pid, &status, 0);
	self->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	machine_read(NULL, &self->said, "/proc/self/fd/%d", self->streams[STDERR_FILENO]);
	return 0;
}

// The first line of the error that it printed; `*rest` becomes the remedy.
static struct str cause_in(struct str *rest)
{
	struct str cause = STR("it crashed");

	if (str_cut(*rest, "error: ", NULL, rest))
		str_split(rest, '\n', &cause);
	return cause;
}

struct error *trigger_validate(const char *const *rules)
{
	CLEANUP(check_run_deinit) struct check_run run;
	int nothing = memfd_create("empty", MFD_CLOEXEC);
	int failure = run_check(&run, rules, nothing);

	close(nothing);
	if (failure)
		return error_system(failure, NULL, "run `check`");
	if (run.status != CHECK_USAGE)
		return NULL;

	struct str rest = buffer_view(&run.said), cause = cause_in(&rest);
	struct error *err = error_create(ERR_USAGE, "%.*s", STR_ARGS(cause));
	SCOPED_BUFFER struct buffer remedy = {0};

	for (struct str line; str_split(&rest, '\n', &line) && str_eat(&line, "  ");)
		buffer_format(&remedy, "%s%.*s", remedy.length ? "\n" : "", STR_ARGS(line));
	return remedy.length ? error_remedy(err, "%s", buffer_view(&remedy).data) : err;
}

static const char *text_in(const json_object *row, const char *column)
{
	return json_object_get_string(json_object_object_get(row, column));
}

static bool is_ours(const json_object *row, const int32_t *own_tids)
{
	int64_t tid = json_object_get_int64(json_object_object_get(row, "tid"));

	for (; *own_tids; own_tids++)
		if (*own_tids == tid)
			return true;
	return tid && str_is(str_from(text_in(row, "name")), program_invocation_short_name);
}

static void read_rows(const json_object *rows, const int32_t *own_tids, struct verdict *out)
{
	bool has_decided = false;

	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		const json_object *row = json_object_array_get_idx(rows, i);
		const char *name = text_in(row, "name"), *reason = text_in(row, "reason");

		if (json_object_get_boolean(json_object_object_get(row, "passed")) &&
		    !is_ours(row, own_tids)) {
			snprintf(out->text, sizeof(out->text), "'%s'%s%s", text_in(row, "rule"),
				 name ? " for " : "", name ? name : "");
			out->is_true = true;
			return;
		}
		has_decided |= !reason;
		snprintf(out->text, sizeof(out->text), "%s", has_decided ? "" : reason);
	}
}

void trigger_check(const char *const *rules, int trace, const int32_t *own_tids,
		   struct verdict *out)
{
	CLEANUP(check_run_deinit) struct check_run run;
	int failure = run_check(&run, rules, trace);
	struct str said = buffer_view(&run.said);

	*out = (struct verdict){0};
	if (failure || (run.status != CHECK_DONE && run.status != CHECK_RULE_FAILED)) {
		struct str cause = failure ? str_from(strerror(failure)) : cause_in(&said);

		snprintf(out->text, sizeof(out->text), "`check` failed: %.*s", STR_ARGS(cause));
		return;
	}
	lseek(run.streams[STDOUT_FILENO], 0, SEEK_SET);

	json_object *tables = json_object_from_fd(run.streams[STDOUT_FILENO]);
	const json_object *rows = json_object_object_get(tables, "rules");

	if (json_object_is_type(rows, json_type_array))
		read_rows(rows, own_tids, out);
	json_object_put(tables);
}
