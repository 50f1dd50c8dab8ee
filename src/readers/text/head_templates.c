#include "readers/text/head_templates.h"

// So that no value of so many digits is past its limit.
enum { MOST_ID_DIGITS = 9, MOST_CPU_DIGITS = 4 };

void head_templates_deinit(struct head_templates *templates)
{
	templates_destroy(TAKE(templates->all));
}

bool head_is_worth_learning(struct head_templates *templates, struct str line, const char *colon)
{
	if (!templates)
		return false;
	if (!templates->all)
		templates->all = templates_create(
			SHORT_TEMPLATE_BYTES, sizeof(struct head_template), templates->is_portable);
	if (templates->colon_at == (size_t)(colon - line.data))
		return templates_want(templates->all);
	templates->colon_at = (size_t)(colon - line.data);
	return false;
}

// Finds the last number before `*end`, with only those characters after it, and moves `*end` there.
static bool take_number(struct str line, const char **end, const char *between, int64_t value,
			struct digits *out)
{
	const char *after = *end;

	while (after > line.data && after[-1] && strchr(between, after[-1]))
		after--;
	*end = scan_back_digits(line.data, after);
	*out = digits_in(line, *end, after);
	return out->count && digits_read(line.data, *out) == value;
}

static bool locate_time(struct str line, const char **end, int64_t time_ns,
			struct head_template *found)
{
	const char *fraction = scan_back_digits(line.data, *end);

	if (fraction == *end || *end - fraction > NS_DIGITS || fraction == line.data ||
	    fraction[-1] != '.')
		return false;
	found->fraction = digits_in(line, fraction, *end);
	found->fraction_unit_ns = (int64_t)scan_power_of_ten(NS_DIGITS - found->fraction.count);
	*end = fraction - 1;
	return take_number(line, end, "", time_ns / NS_PER_S, &found->seconds);
}

// The kernel's flags stand between the CPU and the time.
static bool locate_cpu(struct str line, const char **end, int32_t cpu, struct head_template *found)
{
	const char *at = scan_back_blanks(line.data, *end);

	while (at > line.data && (is_word(at[-1]) || at[-1] == '.'))
		at--;
	*end = scan_back_blanks(line.data, at);
	return *end > line.data && (*end)[-1] == ']' &&
	       take_number(line, end, "]", cpu, &found->cpu) && found->cpu.count <= MOST_CPU_DIGITS;
}

static bool locate_ids(struct str line, const char *end, const struct head *head,
		       enum id_order order, struct head_template *found)
{
	// The fraction of a time of day may happen to equal the tid.
	if (order == PID_THEN_TID)
		return take_number(line, &end, "[ ", head->tid, &found->tid) &&
		       (end == line.data || end[-1] != '.') &&
		       (head->pid == NO_ID || take_number(line, &end, "/", head->pid, &found->pid));
	return (head->pid == NO_ID || take_number(line, &end, "[ )", head->pid, &found->pid)) &&
	       take_number(line, &end, "[ ()-", head->tid, &found->tid);
}

void head_learn(struct head_templates *templates, struct str line, const char *colon,
		const struct head *head, enum id_order order)
{
	struct head_template found = {
		.task_at = (uint8_t)(head->task.data ? head->task.data - line.data : 0),
		.task_length = (uint8_t)head->task.length,
		.flags = head->flags,
	};
	const char *end = colon;

	if (locate_time(line, &end, head->time_ns, &found) &&
	    longest_number(scan_span(line.data, end)) <= MOST_ID_DIGITS &&
	    (head->cpu == NO_ID || locate_cpu(line, &end, head->cpu, &found)) &&
	    locate_ids(line, end, head, order, &found))
		templates_add(templates->all, &found);
}
