#include "compat/perfwhiz/listings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/utf8.h"

static int digits_of(int64_t number)
{
	return snprintf(NULL, 0, "%" PRId64, number);
}

// Returns the name's own width.
static size_t write_padded(struct buffer *out, struct str name, size_t width)
{
	SCOPED_BUFFER struct buffer shown = {0};

	escape_terminal(&shown, name);

	size_t own = utf8_width(buffer_view(&shown));

	buffer_str(out, buffer_view(&shown));
	buffer_repeat(out, " ", width - MIN(own, width));
	return own;
}

static size_t width_of(struct str name)
{
	SCOPED_BUFFER struct buffer scratch = {0};

	return write_padded(&scratch, name, 0);
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	if (a->rows != b->rows)
		return COMPARE(b->rows, a->rows);
	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : str_compare(a->name, b->name);
}

void list_members(struct buffer *out, struct run_stats *stats)
{
	int tid_width = strlen("pid"), count_width = 0;
	size_t name_width = strlen("task_name");

	sort_items(stats->members.items, stats->members.count, sizeof(struct member *),
		   compare_members);
	ARRAY_EACH(member, stats->members) {
		size_t width = width_of((*member)->name);

		tid_width = MAX(tid_width, digits_of((*member)->tid));
		count_width = MAX(count_width, digits_of((*member)->rows));
		name_width = MAX(name_width, width);
	}
	escape_terminal(out, stats->name);
	buffer_format(out, ":\n%-*s  ", tid_width, "pid");
	write_padded(out, STR("task_name"), name_width);
	buffer_char(out, '\n');
	ARRAY_EACH(member, stats->members) {
		if (member > stats->members.items && member[-1]->tid == (*member)->tid)
			buffer_format(out, "%*s  ", tid_width, "");
		else
			buffer_format(out, "%-*" PRId64 "  ", tid_width, (*member)->tid);
		write_padded(out, (*member)->name, name_width);
		buffer_format(out, "    %*" PRId64 "\n", count_width, (*member)->rows);
	}
	buffer_text(out, "dtype: int64\n");
}

static int compare_successors(const void *left, const void *right)
{
	const struct successor *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : str_compare(a->name, b->name);
}

static void write_successors(struct buffer *out, struct run_stats *stats)
{
	int count_width = 6, share_width = 7;
	size_t name_width = 0;
	int64_t total = 0;

	sort_items(stats->successors.items, stats->successors.count, sizeof(struct successor),
		   compare_successors);
	ARRAY_EACH(successor, stats->successors) {
		size_t width = width_of(successor->name);

		name_width = MAX(name_width, width);
		count_width = MAX(count_width, digits_of(successor->count) + 1);
		total += successor->count;
	}
	if (total) {
		double most = 100.0 * (double)stats->successors.items[0].count / (double)total;

		share_width = MAX(share_width, snprintf(NULL, 0, "%.2f%%", most) + 1);
	}
	write_padded(out, STR(""), name_width);
	buffer_format(out, " %*s %*s\n", count_width, "count", share_width, "percent");
	ARRAY_EACH(successor, stats->successors) {
		write_padded(out, successor->name, name_width);
		buffer_format(out, " %*" PRId64 " %*.2f%%\n", count_width, successor->count,
			      share_width - 1, 100.0 * (double)successor->count / (double)total);
	}
}

bool list_successors(struct buffer *out, struct run_stats *stats, struct str label)
{
	escape_terminal(out, stats->name);
	buffer_text(out, ":\n");
	ARRAY_EACH(member, stats->members) {
		if (!(*member)->task)
			continue;
		buffer_text(out, "Successors of ");
		escape_terminal(out, (*member)->name);
		buffer_format(out, ":%" PRId64 " (", (*member)->tid);
		escape_terminal(out, label);
		buffer_text(out, ")\n");
		write_successors(out, stats);
		return true;
	}
	return false;
}
