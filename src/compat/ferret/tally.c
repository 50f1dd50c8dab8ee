#include "compat/ferret/tally.h"

#include "base/units.h"
#include "cli/console.h"

struct reading {
	struct tally *tally;
	ARRAY(uint32_t) places; // by the parser's thread: its place in `threads`, from 1
	int64_t first_ns, last_ns;
	int64_t stray_ticks, unclocked_ticks;
};

void tally_deinit(struct tally *tally)
{
	ferret_deinit(&tally->ferret);
	free(tally->threads.items);
	usage_set_deinit(&tally->usages);
}

static void add_poll(struct reading *reading, const struct ferret_poll *poll)
{
	struct tally *tally = reading->tally;
	const struct ferret *ferret = &tally->ferret;
	uint32_t *place = &ARRAY_AT(reading->places, poll->thread);
	int64_t ticks = *place ? poll->gained_ticks : 0, khz = ferret_khz(ferret, poll->cpu);

	if (!*place) {
		ARRAY_PUSH(tally->threads, (struct tally_thread){poll->thread, poll->tid,
								 .first_ns = ferret->time_ns});
		*place = (uint32_t)tally->threads.count;
	}

	struct tally_thread *thread = &tally->threads.items[*place - 1];

	thread->name = poll->name;
	thread->last_ns = ferret->time_ns;
	if (!ferret_lists_cpu(ferret, poll->cpu)) {
		accumulate(&reading->stray_ticks, ticks);
		return;
	}
	accumulate(&thread->ticks, ticks);
	accumulate(&reading->unclocked_ticks, khz == UNKNOWN ? ticks : 0);
	usage_add_poll(usage_of(&tally->usages, poll->thread, poll->cpu), ticks, khz);
}

static struct error *read_window(struct reading *reading, double start_s, double end_s)
{
	struct ferret *ferret = &reading->tally->ferret;

	for (;;) {
		bool found;

		TRY(ferret_next(ferret, &found));
		if (!found)
			return NULL;

		int64_t time_us = ferret->time_ns / NS_PER_US;
		double time_s = (double)time_us / 1e6;

		if ((start_s > 0 && time_s < start_s) || (end_s > 0 && time_s >= end_s))
			continue;
		if (reading->first_ns == UNKNOWN)
			reading->first_ns = ferret->time_ns;
		reading->last_ns = ferret->time_ns;
		ARRAY_EACH(poll, ferret->polls)
			add_poll(reading, poll);
	}
}

static void drop_minor_threads(const struct reading *reading)
{
	struct tally *tally = reading->tally;
	size_t kept = 0;

	ARRAY_EACH(thread, tally->threads)
		if (thread->ticks && thread->last_ns - thread->first_ns >
					     (reading->last_ns - reading->first_ns) / 100)
			tally->threads.items[kept++] = *thread;
	console_note("%s: %zu of %zu threads left out, as idle or short-lived", tally->path,
		     tally->threads.count - kept, tally->threads.count);
	tally->threads.count = kept;
}

static void warn_of_count(const struct tally *tally, int64_t count, const char *what)
{
	if (count)
		console_warn("%s: %s: %s", tally->path, what, format_count(count).text);
}

struct error *tally_read(struct tally *tally, double start_s, double end_s)
{
	SCOPED(input) struct input *input = NULL;
	struct reading reading = {tally, .first_ns = UNKNOWN};
	struct ferret *ferret = &tally->ferret;
	struct str head;

	TRY(input_open(tally->path, &input));
	TRY(input_head(input, &head));
	if (ferret_detect(head) == 1)
		return error_remedy(
			error_create(ERR_BAD_DATA, "it is a trace of version 1"),
			"Convert it with ferret1to2.py, or read it with coresift load.");
	ferret->version = 2;
	lines_init(&ferret->lines, input);

	struct error *err = read_window(&reading, start_s, end_s);

	// Only the names are still needed, and many traces may be open at once.
	lines_deinit(&ferret->lines);
	ferret->lines = (struct lines){0};
	free(reading.places.items);
	TRY(err);
	if (input_damage(input))
		console_warn("%s: %s", tally->path, input_damage(input));
	if (ferret->cut_line)
		console_warn("%s: the last line has no end, and is ignored", tally->path);
	warn_of_count(tally, ferret->backward_polls, "samples in which a thread's CPU time fell");
	warn_of_count(tally, reading.stray_ticks,
		      "ticks left out, on CPUs that are not in CPUList");
	warn_of_count(tally, reading.unclocked_ticks,
		      "ticks without a frequency, and so no cycles");
	drop_minor_threads(&reading);
	return NULL;
}
