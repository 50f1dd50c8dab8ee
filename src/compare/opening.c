#include "compare/opening.h"

#include "base/units.h"

static struct short_text format_amount(double ns)
{
	return format_duration((int64_t)fmin(fabs(ns), 9e18));
}

static bool is_cause(const struct change *change)
{
	return change->series->spec->comparison == COMPARED_AS_CAUSES;
}

// The largest change in a time that has this verdict and goes this way, or NULL. A wait for another
// task explains nothing, unless it is a delay.
static const struct change *find_largest(const struct changes *changes, enum change_verdict verdict,
					 double sign, bool causes_only)
{
	ARRAY_EACH(change, changes->all)
		if (change->series && change->verdict == verdict && change->delta * sign > 0 &&
		    change->measure->type == COL_DURATION && (!causes_only || is_cause(change)) &&
		    (verdict != CONTEXT ||
		     (change->measure->role == ROLE_COST && !change->row->culprit.data)))
			return change;
	return NULL;
}

// A cause says more than a state does. A job may also be slower for sleeping longer on purpose.
static const struct change *find_explanation(const struct changes *changes,
					     enum change_verdict verdict, double wall_delta)
{
	double sign = verdict == REGRESSION ? 1 : -1;
	const struct change *best = find_largest(changes, verdict, sign, true);
	const struct change *sleep = find_largest(changes, CONTEXT, sign, true);

	if (!best)
		best = find_largest(changes, verdict, sign, false);
	if (sleep && fabs(sleep->delta) >= fabs(wall_delta) / 2 &&
	    !(best && fabs(best->delta) >= fabs(wall_delta) / 2))
		return sleep;
	return best;
}

// The change in the same cause for the same task, whoever the culprit was.
static double delta_for_all_culprits(const struct change *change)
{
	const struct series *series = change->series;
	double sum = 0;

	ARRAY_EACH(row, series->rows.all) {
		if (row->pool != change->row->pool || !str_equal(row->task, change->row->task))
			continue;

		struct estimate estimate = series_estimate(
			series, row, (size_t)(change->measure - series->measures.items));

		sum += estimate.mean[NEW] - estimate.mean[BASE];
	}
	return sum;
}

void opening_say_change(const struct change *change, struct buffer *text)
{
	const struct series_row *row = change->row;
	const char *activity = row->word.activity ? row->word.activity : change->measure->activity;
	const char *more = change->delta > 0 ? "more" : "less";
	struct short_text size = format_amount(change->delta);
	struct str before, after;

	if (!activity || !row->task.data) {
		buffer_format(text, "%.*s took %s %s.", STR_ARGS(row->name), size.text, more);
		return;
	}
	buffer_format(text, "%.*s spent ", STR_ARGS(row->task));
	if (!row->culprit.data ||
	    !str_cut(str_from(row->word.activity_with_culprit), "%s", &before, &after)) {
		buffer_format(text, "%s %s %s.", size.text, more, activity);
		return;
	}

	double all = delta_for_all_culprits(change);

	if (all / change->delta > 1.1)
		buffer_format(text, "%s %s %s, %s of it ", format_amount(all).text, more, activity,
			      size.text);
	else
		buffer_format(text, "%s %s ", size.text, more);
	buffer_format(text, "%.*s%.*s%.*s.", STR_ARGS(before), STR_ARGS(row->culprit),
		      STR_ARGS(after));
}

static const struct change *find_counted_regression(const struct changes *changes)
{
	ARRAY_EACH(change, changes->all)
		if (change->verdict == REGRESSION && change->measure->type != COL_DURATION)
			return change;
	return NULL;
}

static void say_count(const struct change *change, struct buffer *text)
{
	const struct column *measure = change->measure;

	buffer_format(text, "%.*s's %s rose from %s to %s.", STR_ARGS(change->row->name),
		      measure->activity ? measure->activity : measure->name,
		      format_count((int64_t)change->estimate.mean[BASE]).text,
		      format_count((int64_t)change->estimate.mean[NEW]).text);
}

static void say_wall_time(const struct comparison *comparison, const struct change *wall,
			  struct buffer *text)
{
	struct str name = comparison->runs[comparison->count - 1].result->subject.name;
	struct short_text base = format_amount(wall->estimate.mean[BASE]);
	struct short_text new = format_amount(wall->estimate.mean[NEW]);

	buffer_str(text, name.data ? name : STR("The job"));
	if (wall->verdict == WITHIN_NOISE)
		buffer_format(text, " took about as long as before: %s, against %s. ", new.text,
			      base.text);
	else
		buffer_format(text, " is %s %s, from %s to %s", format_amount(wall->delta).text,
			      wall->delta > 0 ? "slower" : "faster", base.text, new.text);
}

void opening_write(const struct changes *changes, const struct change *wall, struct buffer *text)
{
	bool wall_moved = !isnan(wall->delta) && wall->verdict != WITHIN_NOISE;
	const struct change *worst = find_explanation(changes, REGRESSION, NAN);
	const struct change *counted = find_counted_regression(changes);

	if (!isnan(wall->delta))
		say_wall_time(changes->comparison, wall, text);
	if (wall_moved) {
		const struct change *reason = find_explanation(changes, wall->verdict, wall->delta);
		bool explains = reason && fabs(reason->delta) >= fabs(wall->delta) / 4;

		buffer_text(text, explains ? ": "
				  : reason ? ". The largest single change is that "
					   : ".");
		if (reason)
			opening_say_change(reason, text);
		if (worst && wall->verdict == IMPROVEMENT) {
			buffer_text(text, " But ");
			opening_say_change(worst, text);
		}
	} else if (worst) {
		opening_say_change(worst, text);
	} else if (!counted) {
		buffer_text(text, "No regression stands out from the noise.");
	}
	if (counted) {
		buffer_text(text, wall_moved || worst ? " " : "");
		say_count(counted, text);
	}
}
