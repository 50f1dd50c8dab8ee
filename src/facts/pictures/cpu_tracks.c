#include "facts/pictures/cpu_tracks.h"

#include <math.h>

// A piece takes about nine bytes of the page, and a bin about five.
enum { EXACT_INTERVALS = 200000, DETAIL_PIECES = 64000, BINS = 128000, BINS_PER_CPU = 4096 };

// The busiest task of a bin is exact while no more tasks than this share it. With more, any that
// had over a sixteenth of it is still a candidate (Metwally's space-saving count).
enum { CANDIDATES = 16 };

struct bin {
	size_t column;
	int64_t busy_ns, unknown_ns;
	size_t count;
	struct {
		uint32_t holds;
		int64_t ns;
	} candidates[CANDIDATES];
};

struct cpu_progress {
	struct bin bin; // the one being filled
	int64_t binned_until_ns;
	int64_t clear_from_ns, clear_to_ns; // no detail lies between these

	// By detail: how many more slices it may keep, and up to when it has kept them all.
	int64_t room[MOST_DETAILS], exact_until_ns[MOST_DETAILS];
};

// Rounds so that only nothing is 0.
static uint64_t hundredths(int64_t part_ns, int64_t whole_ns)
{
	return part_ns ? (uint64_t)MAX(llround(100 * (double)part_ns / (double)whole_ns), 1) : 0;
}

static void close_bins_before(const struct time_axis *axis, struct cpu_track *row, size_t column)
{
	for (struct bin *bin = &row->progress->bin; bin->column < column; bin->column++) {
		int64_t left_ns =
			axis->to_ns - axis->from_ns - (int64_t)bin->column * axis->step_ns;
		size_t best = 0;

		for (size_t i = 1; i < bin->count; i++)
			best = bin->candidates[i].ns > bin->candidates[best].ns ? i : best;
		pack_uint(&row->bins, hundredths(bin->busy_ns, MIN(axis->step_ns, left_ns)));
		pack_uint(&row->bins, hundredths(bin->unknown_ns, MIN(axis->step_ns, left_ns)));
		pack_uint(&row->bins, bin->count ? bin->candidates[best].holds : HOLDS_UNKNOWN);
		bin->busy_ns = bin->unknown_ns = 0;
		bin->count = 0;
	}
}

static void bin_add(struct bin *bin, uint32_t holds, int64_t ns)
{
	size_t at = 0, least = 0;

	if (holds == HOLDS_UNKNOWN) {
		bin->unknown_ns += ns;
		return;
	}
	for (; at < bin->count && bin->candidates[at].holds != holds; at++)
		least = bin->candidates[at].ns < bin->candidates[least].ns ? at : least;
	if (at == CANDIDATES)
		at = least;
	else if (at == bin->count)
		bin->candidates[bin->count++].ns = 0;
	bin->candidates[at].holds = holds;
	bin->candidates[at].ns += ns;
	bin->busy_ns += ns;
}

static void add_to_bins(const struct time_axis *axis, struct cpu_track *row, int64_t start_ns,
			int64_t end_ns, uint32_t holds)
{
	// Slices whose lengths a format has rounded may overlap.
	start_ns = MAX(start_ns, row->progress->binned_until_ns);
	row->progress->binned_until_ns = MAX(start_ns, end_ns);
	while (start_ns < end_ns) {
		size_t column;
		int64_t taken_ns = time_axis_take(axis, &start_ns, end_ns, &column);

		close_bins_before(axis, row, column);
		bin_add(&row->progress->bin, holds, taken_ns);
	}
}

static bool is_detail(const struct picture_scope *scope, struct cpu_progress *progress,
		      int64_t start_ns, int64_t end_ns)
{
	bool kept = false;

	if (LIKELY(start_ns >= progress->clear_from_ns && end_ns <= progress->clear_to_ns))
		return false;
	progress->clear_from_ns = start_ns;
	progress->clear_to_ns = INT64_MAX;
	for (size_t i = 0; i < scope->details.count; i++) {
		const struct detail *detail = &scope->details.items[i];

		if (start_ns < detail->to_ns)
			progress->clear_to_ns = MIN(progress->clear_to_ns, detail->from_ns);
		if (!detail_meets(detail, start_ns, end_ns))
			continue;
		if (progress->room[i]-- > 0)
			kept = true;
		else
			progress->exact_until_ns[i] = MIN(progress->exact_until_ns[i], start_ns);
	}
	return kept;
}

static ALWAYS_INLINE void add_slice(struct cpu_tracks *tracks, const struct duration *duration,
				    bool is_for_bins)
{
	const struct time_axis *axis = &tracks->axis;
	bool is_run = duration_is_run(duration);
	struct cpu_track *row = ARRAY_GET(tracks->by_cpu, duration->cpu);
	int64_t start_ns = MAX(duration->start_ns, axis->from_ns);
	int64_t end_ns = MIN(duration->end_ns, axis->to_ns);

	if (!row || start_ns > end_ns || (start_ns == end_ns && !is_run))
		return;
	if (!is_for_bins && !tracks->is_exact &&
	    !is_detail(tracks->scope, row->progress, start_ns, end_ns))
		return;

	int32_t number = task_number_at(&tracks->scope->index, duration->task_index);
	uint32_t holds = !is_run      ? HOLDS_UNKNOWN
			 : number < 0 ? HOLDS_OTHER
				      : HOLDS_TASK + (uint32_t)number;

	if (is_for_bins)
		add_to_bins(axis, row, start_ns, end_ns, holds);
	else
		track_add(&row->slices, start_ns - axis->from_ns, end_ns - axis->from_ns, holds);
}

// Which of them are slices cannot be predicted, so they are first picked out without a branch.
static ALWAYS_INLINE void add_slices(struct cpu_tracks *tracks, const struct duration *duration,
				     const struct duration *end, bool is_for_bins)
{
	const unsigned kinds = 1 << DURATION_RUN | 1 << DURATION_CUT_RUN | 1 << DURATION_UNWATCHED;
	const struct duration *slices[DURATIONS_AT_ONCE];
	size_t count = 0;

	for (; duration < end; duration++) {
		slices[count] = duration;
		count += kinds >> duration->kind & 1;
	}
	for (size_t i = 0; i < count; i++)
		add_slice(tracks, slices[i], is_for_bins);
}

void cpu_tracks_add_to_bins(struct cpu_tracks *tracks, const struct duration *first,
			    const struct duration *end)
{
	if (!tracks->is_exact)
		add_slices(tracks, first, end, true);
}

void cpu_tracks_add_slices(struct cpu_tracks *tracks, const struct duration *first,
			   const struct duration *end)
{
	add_slices(tracks, first, end, false);
}

// Half of a detail's room goes to its own CPU. Its margins are as wide as the average CPU can fill.
static void plan_detail(struct cpu_tracks *tracks, struct picture_scope *scope, size_t index)
{
	struct detail *detail = &scope->details.items[index];
	int64_t room = DETAIL_PIECES / (int64_t)scope->details.count;
	double ns_per_piece = (double)(scope->to_ns - scope->from_ns) /
			      (double)MAX(scope->index.intervals, 1) * 2;
	double stall_ns = (double)(detail->end_ns - detail->start_ns);
	double affordable_ns = ns_per_piece * (double)room / 2 - stall_ns;
	double margin_ns = MIN(MAX(stall_ns / 2, affordable_ns / 4), stall_ns * 2);
	int64_t lead_ns = (int64_t)MIN(MIN(margin_ns, ns_per_piece * (double)room / 4), 1e18);

	detail->from_ns = MAX(detail->start_ns - lead_ns, scope->from_ns);
	detail->to_ns = MIN(add_saturating(detail->end_ns, lead_ns), scope->to_ns);
	for (size_t cpu = 0; cpu < tracks->by_cpu.count; cpu++) {
		const struct cpu_track *row = tracks->by_cpu.items[cpu];

		if (!row)
			continue;
		row->progress->room[index] =
			room / 2 / tracks->cpus + ((int32_t)cpu == detail->cpu ? room / 2 : 0);
		row->progress->exact_until_ns[index] = detail->to_ns;
	}
}

void cpu_tracks_plan_details(struct cpu_tracks *tracks, struct picture_scope *scope)
{
	for (size_t i = 0; i < scope->details.count; i++)
		plan_detail(tracks, scope, i);
}

void cpu_tracks_init(struct cpu_tracks *tracks, const struct picture_scope *scope)
{
	int64_t cpus = 0;

	*tracks = (struct cpu_tracks){scope, .is_exact = scope->index.intervals <= EXACT_INTERVALS};
	ARRAY_EACH(cpu, scope->first->cpus) {
		if (!*cpu || !(*cpu)->has_events || !filter_has_cpu(scope->filter, (*cpu)->number))
			continue;

		struct cpu_track *row = ARENA_NEW(&tracks->arena, struct cpu_track);

		row->progress = ARENA_NEW(&tracks->arena, struct cpu_progress);
		row->progress->clear_from_ns = INT64_MAX;
		ARRAY_AT(tracks->by_cpu, (*cpu)->number) = row;
		cpus++;
	}
	tracks->cpus = MAX(cpus, 1);
	tracks->axis = time_axis_make(scope->from_ns, scope->to_ns,
				      (size_t)MIN(BINS / tracks->cpus, BINS_PER_CPU));
}

void cpu_tracks_deinit(struct cpu_tracks *tracks)
{
	ARRAY_EACH(row, tracks->by_cpu) {
		if (!*row)
			continue;
		buffer_deinit(&(*row)->slices.packed);
		buffer_deinit(&(*row)->bins);
		buffer_deinit(&(*row)->exact);
	}
	free(tracks->by_cpu.items);
	arena_deinit(&tracks->arena);
}

void cpu_tracks_finish(struct cpu_tracks *tracks)
{
	const struct picture_scope *scope = tracks->scope;

	ARRAY_EACH(row, tracks->by_cpu) {
		if (!*row || tracks->is_exact)
			continue;
		close_bins_before(&tracks->axis, *row, tracks->axis.columns);
		for (size_t i = 0; i < scope->details.count; i++) {
			int64_t from_ns = scope->details.items[i].from_ns;
			int64_t until_ns = (*row)->progress->exact_until_ns[i];

			if (until_ns <= from_ns)
				continue;
			pack_uint(&(*row)->exact, (uint64_t)(from_ns - scope->from_ns));
			pack_uint(&(*row)->exact, (uint64_t)(until_ns - from_ns));
		}
	}
}
