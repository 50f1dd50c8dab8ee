#include "model/naming.h"

#include <unistd.h>

const struct option_spec naming_options[] = {
	{"map", "FILE",
	 "Name tasks from a CSV file with rows of TID,NAME, or perfwhiz's seven columns. Without "
	 "it, "
	 "TRACE.map.csv is used if it exists.",
	 .is_input = true},
	{"by-name", NULL, "Merge the tasks of one name into one row."},
	{"merge-per-cpu", NULL, "Merge per-CPU kernel threads: kworker/3:1 becomes kworker."},
	{0},
};

static char *find_map_beside(const char *trace_path)
{
	struct str path = str_from(trace_path);

	while (str_ends(path, "/"))
		path.length--;

	SCOPED_FREE char *candidate = xformat("%.*s.map.csv", STR_ARGS(path));

	return path.length && !str_is(path, "-") && !access(candidate, F_OK) ? TAKE(candidate)
									     : NULL;
}

static struct error *read_map(struct naming *naming, const char *given, const char *trace_path)
{
	SCOPED(input) struct input *input = NULL;

	naming->map_path = given ? xstrdup(given) : find_map_beside(trace_path);
	if (!naming->map_path)
		return NULL;
	naming->map_was_found = !given;
	if (given && !strcmp(given, "-") && str_is(str_from(trace_path), "-"))
		return error_create(ERR_USAGE, "the trace and --map cannot both be standard input");
	// A file that the user did not name came with the trace, and must not make us block.
	TRY(given ? input_open(given, &input) : input_open_regular(naming->map_path, true, &input));
	return name_map_read(&naming->map, input);
}

struct error *naming_init(struct naming *naming, const struct options *options,
			  const char *trace_path)
{
	*naming = (struct naming){
		.by_name = options_has(options, "by-name"),
		.merge_per_cpu = options_has(options, "merge-per-cpu"),
	};
	return read_map(naming, options_text(options, "map"), trace_path);
}

void naming_deinit(struct naming *naming)
{
	name_map_deinit(&naming->map);
	free(naming->map_path);
	*naming = (struct naming){0};
}

// "ksoftirqd/3" and any "kworker/...", but not "CPU 0/KVM" or "jbd2/vdb-8".
static bool per_cpu_stem(struct str name, struct str *stem)
{
	struct str before, after;
	uint64_t number;

	if (!str_cut(name, "/", &before, &after) || !before.length ||
	    !(str_is(before, "kworker") || str_to_uint(after, &number)))
		return false;
	*stem = before;
	return true;
}

static struct str full_name(const struct naming *naming, const struct task *task)
{
	const struct mapped_name *mapped = name_map_find(&naming->map, task->tid);

	return mapped ? mapped->name : task->name;
}

struct str naming_vm(const struct naming *naming, const struct task *task)
{
	const struct mapped_name *mapped = name_map_find(&naming->map, task->tid);

	return mapped ? mapped->vm : STR_UNKNOWN;
}

struct str naming_label(const struct naming *naming, const struct task *task)
{
	struct str label = full_name(naming, task);

	if (naming->merge_per_cpu)
		per_cpu_stem(label, &label);
	return label;
}

bool naming_merges(const struct naming *naming, const struct task *task)
{
	struct str stem;

	if (naming->by_name)
		return naming_label(naming, task).data != NULL;
	return naming->merge_per_cpu && per_cpu_stem(full_name(naming, task), &stem);
}
