#include "compare/comparison.h"

#include "base/units.h"

enum scaling scaling_from_options(const struct options *options)
{
	struct str when = str_from(options_text(options, "scale"));

	if (str_is(when, "always"))
		return SCALE_ALWAYS;
	return str_is(when, "never") ? SCALE_NEVER : SCALE_AUTO;
}

// A job that does twice the work is recorded for twice as long, so scaling would undo the change.
// Other runs are scaled to the first base, whose numbers then are those that its own tables show.
void comparison_init(struct comparison *comparison, const struct compared_run *runs, size_t count,
		     enum scaling scaling)
{
	unsigned lacks_in_all = ~0U;
	bool timed = true;

	*comparison = (struct comparison){.runs = runs, .count = count, .asked = scaling};
	for (size_t run = count; run-- > 0;) {
		const struct result *result = runs[run].result;

		timed &= result->window_ns > 0;
		comparison->jobs += result->subject.is_whole_job;
		comparison->lacks_in_some |= result->lacks;
		lacks_in_all &= result->lacks;
		if (runs[run].side == BASE)
			comparison->window_ns = (double)result->window_ns;
	}
	comparison->lacks_in_some &= ~lacks_in_all;
	comparison->window_ns = timed ? comparison->window_ns : NAN;
	comparison->is_scaled =
		timed && (scaling == SCALE_ALWAYS || (scaling == SCALE_AUTO && !comparison->jobs));
	comparison->scales = xcalloc(count, sizeof(double));
	for (size_t run = 0; run < count; run++)
		comparison->scales[run] =
			comparison->is_scaled
				? comparison->window_ns / (double)runs[run].result->window_ns
				: 1;
	names_init(&comparison->names, runs, count);
}

void comparison_deinit(struct comparison *comparison)
{
	names_deinit(&comparison->names);
	free(comparison->scales);
}

struct str comparison_describe_scale(const struct comparison *comparison, struct arena *arena)
{
	if (comparison->is_scaled)
		return arena_format(arena, "Totals are scaled to the base's duration of %s%s.",
				    format_duration((int64_t)MIN(comparison->window_ns, 9e18)).text,
				    comparison->asked == SCALE_AUTO
					    ? "; for recordings of a whole job, use --scale never"
					    : "");
	if (comparison->asked == SCALE_NEVER)
		return STR("Totals are not scaled.");
	if (isnan(comparison->window_ns))
		return STR("Totals are not scaled, because a trace does not tell its duration.");
	return comparison->jobs == comparison->count
		       ? STR("Totals are not scaled, because each trace records a whole job.")
		       : STR("Totals are not scaled, because a trace records a whole job, although "
			     "another does not.");
}

// Student's t for a two-sided 95% interval.
static double critical_t(size_t freedom)
{
	static const double small[] = {12.706, 4.303, 3.182, 2.776, 2.571,
				       2.447,  2.365, 2.306, 2.262};

	return freedom <= COUNT_OF(small) ? small[freedom - 1] : 1.96 + 2.6 / (double)freedom;
}

struct estimate comparison_estimate(const struct comparison *comparison, const double *values)
{
	struct estimate estimate = {.error = NAN, .noise = NAN};
	double runs[2] = {0}, squares = 0;

	for (size_t run = 0; run < comparison->count; run++) {
		estimate.mean[comparison->runs[run].side] += values[run];
		runs[comparison->runs[run].side]++;
	}
	estimate.mean[BASE] /= runs[BASE];
	estimate.mean[NEW] /= runs[NEW];
	if (comparison->count <= 2)
		return estimate;
	for (size_t run = 0; run < comparison->count; run++)
		squares += pow(values[run] - estimate.mean[comparison->runs[run].side], 2);
	// The variance is pooled, so that repeats on one side are enough.
	estimate.error =
		sqrt(squares / (double)(comparison->count - 2) * (1 / runs[BASE] + 1 / runs[NEW]));
	estimate.noise = critical_t(comparison->count - 2) * estimate.error;
	return estimate;
}
