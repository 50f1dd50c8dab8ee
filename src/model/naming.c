#include "model/naming.h"

const struct option_spec naming_options[] = {
	{"by-name", NULL, "Merge the tasks of one name into one row."},
	{"merge-per-cpu", NULL, "Merge per-CPU kernel threads: kworker/3:1 becomes kworker."},
	{0},
};

struct error *naming_init(struct naming *naming, const struct options *options,
			  const char *trace_path UNUSED)
{
	*naming = (struct naming){
		.by_name = options_has(options, "by-name"),
		.merge_per_cpu = options_has(options, "merge-per-cpu"),
	};
	return NULL;
}

void naming_deinit(struct naming *naming)
{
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

struct str naming_label(const struct naming *naming, const struct task *task)
{
	struct str label = task->name;

	if (naming->merge_per_cpu)
		per_cpu_stem(label, &label);
	return label;
}

bool naming_merges(const struct naming *naming, const struct task *task)
{
	struct str stem;

	if (naming->by_name)
		return naming_label(naming, task).data != NULL;
	return naming->merge_per_cpu && per_cpu_stem(task->name, &stem);
}
