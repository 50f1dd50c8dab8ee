#include "report/timeline.h"

#include <inttypes.h>

#include "report/pack.h"

// A piece takes about nine bytes of the page, and a bin about five.
enum { EXACT_PIECES = 200000, DETAIL_PIECES = 64000, BINS = 128000, BINS_PER_CPU = 4096 };

// What a piece of a CPU's track or a bin holds: one of these, or HOLDS_MEMBER plus a cast number.
enum { HOLDS_UNKNOWN, HOLDS_OTHER, HOLDS_MEMBER };

// The busiest task of a bin is exact while no more tasks than this share it. With more, any that
// had over a sixteenth of it is still a candidate (Metwally's space-saving count).
enum { CANDIDATES = 16 };

// Packed as triples: the time since the piece before, a length, and what it holds.
struct track {
	struct buffer packed;
	int64_t end_ns; // from the start of the window
};

struct bin {
	size_t column;
	int64_t busy_ns, unknown_ns;
	size_t count;
	struct {
		uint32_t holds;
		int64_t ns;
	} candidates[CANDIDATES];
};

// A stall's surroundings on one CPU, which are whole up to `until_ns`.
struct detail {
	int64_t room, until_ns;
};

struct cpu_row {
	struct track slices;
	struct buffer bins; // triples: hundredths busy, hundredths unknown, and what it mostly held
	struct bin bin; // the one being filled
	int64_t binned_until_ns;
	struct detail details[MOST_STALLS];
};

struct window {
	int64_t from_ns, to_ns;
	int64_t lane_room;
	int32_t member;
};

struct timeline {
	struct cast *cast;
	const struct filter *filter;
	struct time_axis axis;
	bool exact;
	struct window windows[MOST_STALLS];
	size_t window_count;
	ARRAY(struct cpu_row *) rows; // by number; NULL for a CPU that is not shown
	ARRAY(struct track) lanes; // by cast number; a piece holds a task_state
};

static void track_add(struct track *track, const struct time_axis *axis, int64_t start_ns,
		      int64_t end_ns, uint32_t holds)
{
	pack_int(&track->packed, start_ns - axis->from_ns - track->end_ns);
	pack_uint(&track->packed, (uint64_t)(end_ns - start_ns));
	pack_uint(&track->packed, holds);
	track->end_ns = end_ns - axis->from_ns;
}

// Rounds so that only nothing is 0.
static uint64_t hundredths(int64_t part_ns, int64_t whole_ns)
{
	return part_ns ? (uint64_t)MAX(llround(100 * (double)part_ns / (double)whole_ns), 1) : 0;
}

static void close_bins_before(const struct time_axis *axis, struct cpu_row *row, size_t column)
{
	for (struct bin *bin = &row->bin; bin->column < column; bin->column++) {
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

static void add_to_bins(const struct time_axis *axis, struct cpu_row *row, int64_t start_ns,
			int64_t end_ns, uint32_t holds)
{
	// Slices whose lengths a format has rounded may overlap.
	start_ns = MAX(start_ns, row->binned_until_ns);
	row->binned_until_ns = MAX(start_ns, end_ns);
	while (start_ns < end_ns) {
		size_t column;
		int64_t taken_ns = time_axis_take(axis, &start_ns, end_ns, &column);

		close_bins_before(axis, row, column);
		bin_add(&row->bin, holds, taken_ns);
	}
}

static bool window_meets(const struct window *window, int64_t start_ns, int64_t end_ns)
{
	return end_ns > window->from_ns && start_ns < window->to_ns;
}

static bool is_detail(const struct timeline *timeline, struct cpu_row *row, int64_t start_ns,
		      int64_t end_ns)
{
	bool kept = false;

	for (size_t i = 0; i < timeline->window_count; i++) {
		struct detail *detail = &row->details[i];

		if (LIKELY(!window_meets(&timeline->windows[i], start_ns, end_ns)))
			continue;
		if (detail->room-- > 0)
			kept = true;
		else
			detail->until_ns = MIN(detail->until_ns, start_ns);
	}
	return kept;
}

static void add_to_cpu(struct timeline *timeline, int32_t cpu, int64_t start_ns, int64_t end_ns,
		       uint32_t holds)
{
	struct cpu_row *row = (size_t)cpu < timeline->rows.count ? timeline->rows.items[cpu] : NULL;

	if (!row)
		return;
	if (timeline->exact || is_detail(timeline, row, start_ns, end_ns))
		track_add(&row->slices, &timeline->axis, start_ns, end_ns, holds);
	if (!timeline->exact)
		add_to_bins(&timeline->axis, row, start_ns, end_ns, holds);
}

static bool keeps_in_lane(struct timeline *timeline, int32_t member, int64_t start_ns,
			  int64_t end_ns)
{
	for (size_t i = 0; i < timeline->window_count; i++) {
		struct window *window = &timeline->windows[i];

		if (UNLIKELY(window->member == member) && window_meets(window, start_ns, end_ns) &&
		    window->lane_room-- > 0)
			return true;
	}
	return timeline->exact;
}

static void on_interval(void *self, const struct interval *interval)
{
	struct timeline *timeline = self;
	int64_t start_ns = MAX(interval->start_ns, timeline->axis.from_ns);
	int64_t end_ns = MIN(interval->end_ns, timeline->axis.to_ns);
	int32_t member = cast_number(timeline->cast, interval->task);

	if (start_ns > end_ns || !filter_has_cpu(timeline->filter, interval->cpu))
		return;
	if (interval->state == TASK_RUNNING)
		add_to_cpu(timeline, interval->cpu, start_ns, end_ns,
			   member < 0 ? HOLDS_OTHER : HOLDS_MEMBER + (uint32_t)member);
	else if (member >= 0 && keeps_in_lane(timeline, member, start_ns, end_ns) &&
		 !timeline->cast->members.items[member].merged)
		track_add(&ARRAY_AT(timeline->lanes, member), &timeline->axis, start_ns, end_ns,
			  interval->state);
}

static void on_span(void *self, const struct cpu_span *span)
{
	struct timeline *timeline = self;
	int64_t start_ns = MAX(span->start_ns, timeline->axis.from_ns);
	int64_t end_ns = MIN(span->end_ns, timeline->axis.to_ns);

	if (UNLIKELY(!span->task) && start_ns < end_ns)
		add_to_cpu(timeline, span->cpu, start_ns, end_ns, HOLDS_UNKNOWN);
}

bool timeline_is_exact(const struct census *census)
{
	return census->intervals <= EXACT_PIECES;
}

// Half of a stall's room goes to its own CPU. Its margins are as wide as the average CPU can fill.
static void add_window(struct timeline *timeline, const struct stall *stall, int64_t room,
		       int64_t cpus, double ns_per_piece)
{
	size_t index = timeline->window_count++;
	double affordable_ns = ns_per_piece * (double)room / 2 - (double)stall->duration_ns;
	double margin_ns = MIN(MAX((double)stall->duration_ns / 2, affordable_ns / 4),
			       (double)stall->duration_ns * 2);
	int64_t lead_ns = (int64_t)MIN(MIN(margin_ns, ns_per_piece * (double)room / 4), 1e18);
	struct window *window = &timeline->windows[index];

	*window = (struct window){
		.from_ns = MAX(stall->start_ns - lead_ns, timeline->axis.from_ns),
		.to_ns = MIN(add_saturating(add_saturating(stall->start_ns, stall->duration_ns),
					    lead_ns),
			     timeline->axis.to_ns),
		.lane_room = room / 4,
		.member = stall->task ? cast_find(timeline->cast, stall->task) : CAST_HIDDEN,
	};
	for (size_t cpu = 0; cpu < timeline->rows.count; cpu++)
		if (timeline->rows.items[cpu])
			timeline->rows.items[cpu]->details[index] = (struct detail){
				room / 2 / cpus + ((int32_t)cpu == stall->cpu ? room / 2 : 0),
				window->to_ns};
}

struct timeline *timeline_create(struct cast *cast, const struct census *census,
				 const stall_list *stalls, struct model *model, int64_t from_ns,
				 int64_t to_ns)
{
	struct timeline *timeline = NEW(struct timeline);
	int64_t cpus = 0;

	timeline->cast = cast;
	timeline->filter = census->context->filter;
	timeline->exact = timeline_is_exact(census);
	ARRAY_EACH(cpu, census->context->model->cpus) {
		if (*cpu && (*cpu)->has_events &&
		    filter_has_cpu(timeline->filter, (*cpu)->number)) {
			ARRAY_AT(timeline->rows, (*cpu)->number) = NEW(struct cpu_row);
			cpus++;
		}
	}
	cpus = MAX(cpus, 1);
	timeline->axis = time_axis_make(from_ns, to_ns, (size_t)MIN(BINS / cpus, BINS_PER_CPU));
	for (size_t i = 0; !timeline->exact && i < stalls->count; i++)
		add_window(timeline, &stalls->items[i], DETAIL_PIECES / (int64_t)stalls->count,
			   cpus, (double)(to_ns - from_ns) / (double)census->intervals * 2);
	model_observe(model,
		      &(struct observer){timeline, .interval = on_interval, .cpu_span = on_span});
	return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
	if (!timeline)
		return;
	ARRAY_EACH(row, timeline->rows) {
		if (*row) {
			buffer_deinit(&(*row)->slices.packed);
			buffer_deinit(&(*row)->bins);
		}
		free(*row);
	}
	ARRAY_EACH(lane, timeline->lanes)
		buffer_deinit(&lane->packed);
	free(timeline->rows.items);
	free(timeline->lanes.items);
	free(timeline);
}

static void write_row(const struct timeline *timeline, struct cpu_row *row, struct buffer *out)
{
	if (!timeline->exact)
		close_bins_before(&timeline->axis, row, timeline->axis.columns);
	buffer_text(out, "\"slices\":");
	pack_write(out, &row->slices.packed);
	buffer_text(out, ",\"bins\":");
	pack_write(out, &row->bins);
	buffer_text(out, ",\"detail\":\"");
	for (size_t i = 0; i < timeline->window_count; i++) {
		int64_t from_ns = timeline->windows[i].from_ns;

		if (row->details[i].until_ns <= from_ns)
			continue;
		pack_uint(out, (uint64_t)(from_ns - timeline->axis.from_ns));
		pack_uint(out, (uint64_t)(row->details[i].until_ns - from_ns));
	}
	buffer_char(out, '"');
}

void timeline_write(struct timeline *timeline, struct buffer *out)
{
	const char *comma = "";

	buffer_format(out, "{\"step\":%" PRId64 ",\"cpus\":[",
		      timeline->exact ? 0 : timeline->axis.step_ns);
	for (size_t cpu = 0; cpu < timeline->rows.count; cpu++) {
		if (!timeline->rows.items[cpu])
			continue;
		buffer_format(out, "%s{\"cpu\":%zu,", comma, cpu);
		write_row(timeline, timeline->rows.items[cpu], out);
		buffer_char(out, '}');
		comma = ",";
	}
	buffer_text(out, "],\"lanes\":{");
	comma = "";
	for (size_t member = 0; member < timeline->lanes.count; member++) {
		if (!timeline->lanes.items[member].packed.length)
			continue;
		buffer_format(out, "%s\"%zu\":", comma, member);
		pack_write(out, &timeline->lanes.items[member].packed);
		comma = ",";
	}
	buffer_text(out, "}}");
}
