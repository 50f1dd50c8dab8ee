#include "model/filter.h"

#include "base/limits.h"
#include "base/units.h"
#include "model/lineage.h"

const struct option_spec filter_options[] = {
	{"from", "TIME",
	 "Start here: 1.5s from the trace's start, -200ms from its end, @205.490078 on its clock, "
	 "or the time of day, such as 14:03:07.25."},
	{"to", "TIME", "End here."},
	{"cpu", "LIST", "Only these CPUs, such as 0,2-5."},
	{"task", "X",
	 "Only this tid or pid, or the names that match this regular expression. May be repeated."},
	{"tree", "PID", "Only this process, its threads and all its descendants. May be repeated."},
	{"cgroup", "CGROUP",
	 "Only the time spent in this cgroup, such as /system.slice, and in those below it."},
	{0},
};

struct error *time_point_parse(const struct options *options, const char *name,
			       struct time_point *out)
{
	struct str text = str_from(options_text(options, name));
	struct time_point point = {.given = text.data != NULL, .on_clock = str_eat(&text, "@")};
	bool is_negative = point.on_clock && str_eat(&text, "-"); // before a CTF clock's origin

	if (point.given && !duration_parse(text, &point.ns) &&
	    !(point.on_clock && decimal_parse(text, 9, &point.ns)))
		return error_remedy(
			error_create(ERR_USAGE, "--%s: '%s' is not a time", name,
				     options_text(options, name)),
			"Write 1.5s or 200ms to count from the trace's start, -2s from its end, "
			"@205.490078 for seconds on its clock, or 14:03:07.25 for the time of "
			"day.");
	point.ns = is_negative ? -point.ns : point.ns;
	*out = point;
	return NULL;
}

static bool parse_cpu_range(struct str text, uint64_t *first, uint64_t *last)
{
	struct str low = text, high = text;

	str_cut(text, "-", &low, &high);
	return str_to_uint(str_trim(low), first) && str_to_uint(str_trim(high), last) &&
	       *first <= *last && *last < LIMIT_CPUS;
}

static struct error *add_cpus(struct filter *filter, const char *list)
{
	struct str rest = str_from(list);

	for (struct str range; str_split(&rest, ',', &range);) {
		uint64_t first, last;

		if (!parse_cpu_range(range, &first, &last))
			return error_remedy(
				error_create(ERR_USAGE, "--cpu: '%s' is not a list of CPUs", list),
				"Write numbers below %d and rising ranges, such as 0,2-5.",
				LIMIT_CPUS);
		while (first <= last)
			ARRAY_AT(filter->cpus, first++) = true;
	}
	return NULL;
}

static struct error *add_task(struct filter *filter, const char *text)
{
	struct pattern *pattern;
	int64_t id;

	if (text[strspn(text, "0123456789")] == '\0' && str_to_int(str_from(text), &id)) {
		ARRAY_PUSH(filter->ids, id);
		return NULL;
	}
	TRY(pattern_create(str_from(text), "--task", &pattern));
	ARRAY_PUSH(filter->patterns, pattern);
	return NULL;
}

static struct error *add_tree(struct filter *filter, const char *text)
{
	int64_t pid;

	if (!str_to_int(str_from(text), &pid) || pid <= 0)
		return error_remedy(error_create(ERR_USAGE, "--tree: '%s' is not a pid", text),
				    "Find the pid with `coresift tasks`, or choose by name with "
				    "--task.");
	ARRAY_PUSH(filter->trees, pid);
	return NULL;
}

// A path may be copied from the cgroup file system, and may lack its first slash.
static void add_cgroup(struct filter *filter, struct str path)
{
	str_eat(&path, "/sys/fs/cgroup");
	str_eat(&path, "/");
	while (str_ends(path, "/"))
		path.length--;
	ARRAY_PUSH(filter->cgroups, path);
}

struct error *filter_init(struct filter *filter, const struct options *options,
			  const struct naming *naming)
{
	const char *text;

	*filter = (struct filter){.from_ns = -INT64_MAX, .to_ns = INT64_MAX, .naming = naming};
	TRY(time_point_parse(options, "from", &filter->from));
	TRY(time_point_parse(options, "to", &filter->to));
	if (filter->from.given && filter->to.given &&
	    filter->from.on_clock == filter->to.on_clock && filter->from.ns > filter->to.ns)
		return error_create(ERR_USAGE, "--from %s is after --to %s",
				    options_text(options, "from"), options_text(options, "to"));
	for (size_t i = 0; (text = options_nth(options, "cpu", i)); i++)
		TRY(add_cpus(filter, text));
	for (size_t i = 0; (text = options_nth(options, "task", i)); i++)
		TRY(add_task(filter, text));
	for (size_t i = 0; (text = options_nth(options, "tree", i)); i++)
		TRY(add_tree(filter, text));
	for (size_t i = 0; (text = options_nth(options, "cgroup", i)); i++)
		add_cgroup(filter, str_from(text));
	return NULL;
}

void filter_deinit(struct filter *filter)
{
	ARRAY_EACH(pattern, filter->patterns)
		pattern_destroy(*pattern);
	free(filter->patterns.items);
	free(filter->cpus.items);
	free(filter->ids.items);
	free(filter->trees.items);
	free(filter->cgroups.items);
	free(filter->verdicts.items);
	intern_deinit(&filter->judged_names);
}

void filter_start(struct filter *filter, int64_t start_ns)
{
	if (filter->from.given)
		filter->from_ns = time_point_resolve(filter->from, start_ns);
	if (filter->to.given)
		filter->to_ns = time_point_resolve(filter->to, start_ns);
	// Or an interval that spans both ends would seem to be in the window.
	if (filter->from_ns > filter->to_ns)
		filter->from_ns = INT64_MAX;
}

static bool name_matches(struct filter *filter, struct str name)
{
	if (!name.data || !filter->patterns.count)
		return false;

	uint32_t id = intern_id(&filter->judged_names, name);

	if (id == filter->verdicts.count) {
		bool matches = false;

		ARRAY_EACH(pattern, filter->patterns)
			matches = matches || pattern_matches(*pattern, name);
		ARRAY_PUSH(filter->verdicts, matches);
	}
	return filter->verdicts.items[id];
}

bool filter_names_cgroup(const struct filter *filter, const struct cgroup *cgroup)
{
	struct str path = cgroup ? cgroup->path : STR_UNKNOWN;

	if (!str_eat(&path, "/"))
		return false;
	ARRAY_EACH(chosen, filter->cgroups)
		if (str_equal(str_head(path, chosen->length), *chosen) &&
		    (!chosen->length || path.length == chosen->length ||
		     path.data[chosen->length] == '/'))
			return true;
	return false;
}

static bool is_named(struct filter *filter, const struct task *task)
{
	ARRAY_EACH(id, filter->ids)
		if (*id == task->tid || *id == task->pid)
			return true;
	return (!filter->ids.count && !filter->patterns.count) ||
	       name_matches(filter, naming_label(filter->naming, task));
}

static bool is_in_tree(const struct filter *filter, const struct task *task)
{
	ARRAY_EACH(pid, filter->trees)
		if (task_descends_from(task, *pid))
			return true;
	return !filter->trees.count;
}

static bool was_in_cgroup(const struct filter *filter, const struct task *task)
{
	for (const struct membership *each = task->memberships; each; each = each->earlier)
		if (filter_names_cgroup(filter, each->cgroup))
			return true;
	return !filter->cgroups.count;
}

bool filter_has_task(struct filter *filter, const struct task *task)
{
	if (!filter_chooses_tasks(filter))
		return true;

	bool matches = task && is_named(filter, task) && is_in_tree(filter, task) &&
		       was_in_cgroup(filter, task);

	filter->has_chosen_a_task |= matches;
	return matches;
}
