// From the sums to rows, once the trace has ended and tasks have their last names.
#include "facts/samples/sums.h"

bool sample_sums_group(const struct sample_sums *self, const struct groups *groups,
		       const struct task *task, const struct group **group)
{
	*group = task ? groups->of_task.items[task->index] : NULL;
	return task ? *group != NULL : !filter_chooses_tasks(self->filter);
}

static int compare_keys(const void *left, const void *right)
{
	const struct sample_row *a = left, *b = right;

	if (a->event != b->event)
		return sampled_event_compare(a->event, b->event);
	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	if (a->group != b->group)
		return COMPARE((uintptr_t)a->group, (uintptr_t)b->group);
	return COMPARE((uintptr_t)a->place, (uintptr_t)b->place);
}

static int compare_rows(const void *left, const void *right)
{
	const struct sample_row *a = left, *b = right;
	const struct sampled_event *event = a->event;
	int order = sampled_event_compare(event, b->event);

	if (!order)
		order = COMPARE(sampled_weight(event, b->self), sampled_weight(event, a->self));
	if (!order)
		order = COMPARE(sampled_weight(event, b->total), sampled_weight(event, a->total));
	return order ? order : compare_keys(a, b);
}

static void collect_rows(struct sample_sums *self, const struct groups *groups)
{
	MAP_EACH(each, &self->sums) {
		const struct entry_sums *sums = each->value;
		const struct entry *entry = &self->entries.items[sums->entry];
		struct bucket *bucket = sums->bucket;
		struct sample_row row = {
			.event = bucket->event,
			.cpu = bucket->cpu,
			.place = &self->facts->catalog->places.items[entry->place],
			.is_inlined = entry->is_inlined,
			.self = sums->self,
			.total = sums->total,
		};

		if (!sample_sums_group(self, groups, bucket->task, &row.group))
			continue;
		if (!self->request->by.task)
			row.group = NULL;
		if (!bucket->is_idle) {
			row.busy_self = row.self;
			row.busy_total = row.total;
		}
		sample_sum_add(&bucket->chosen, sums->self);
		ARRAY_PUSH(self->facts->rows, row);
	}
}

// Buckets that share a row have no sample in common, so even their totals add up.
static void merge_rows(struct sample_facts *facts)
{
	struct sample_row *kept = NULL;

	sort_items(facts->rows.items, facts->rows.count, sizeof(*kept), compare_keys);
	ARRAY_EACH(row, facts->rows) {
		if (!kept || compare_keys(kept, row) != 0) {
			kept = kept ? kept + 1 : row;
			*kept = *row;
			continue;
		}
		sample_sum_add(&kept->self, row->self);
		sample_sum_add(&kept->total, row->total);
		sample_sum_add(&kept->busy_self, row->busy_self);
		sample_sum_add(&kept->busy_total, row->busy_total);
	}
	facts->rows.count = kept ? (size_t)(kept + 1 - facts->rows.items) : 0;
}

static void add_up_buckets(struct sample_sums *self)
{
	CLEANUP(intern_deinit) struct intern keys = {0};

	ARRAY_EACH(each, self->buckets) {
		const struct bucket *bucket = *each;
		struct sample_sum rest = sample_sum_less(bucket->all, bucket->chosen);
		uint64_t key = map_key_pair(bucket->event->index, (uint32_t)bucket->cpu);

		sample_sum_add(&bucket->event->chosen, bucket->chosen);
		if (!bucket->is_idle)
			sample_sum_add(&bucket->event->busy, bucket->all);
		if (!rest.samples)
			continue;

		uint32_t id = intern_id(&keys, (struct str){(const char *)&key, sizeof(key)});
		struct hidden_samples *hidden = &ARRAY_AT(self->facts->hidden, id);

		hidden->event = bucket->event;
		hidden->cpu = bucket->cpu;
		sample_sum_add(&hidden->sum, rest);
	}
}

static int compare_usages(const void *left, const void *right)
{
	const struct binary_usage *a = left, *b = right;

	if (!a->binary || !b->binary)
		return !a->binary - !b->binary;
	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->binary->id, b->binary->id);
}

static void collect_binaries(struct sample_sums *self, const struct groups *groups)
{
	struct sample_facts *facts = self->facts;

	MAP_EACH(each, &self->usages) {
		const struct task_usage *part = each->value;
		const struct group *group;

		if (!sample_sums_group(self, groups, part->task, &group))
			continue;

		struct binary_usage *usage = &ARRAY_AT(facts->binaries, part->usage.binary->id);

		usage->binary = part->usage.binary;
		accumulate(&usage->samples, part->usage.samples);
		accumulate(&usage->unnamed_samples, part->usage.unnamed_samples);
	}
	sort_items(facts->binaries.items, facts->binaries.count, sizeof(struct binary_usage),
		   compare_usages);
	while (facts->binaries.count && !facts->binaries.items[facts->binaries.count - 1].binary)
		facts->binaries.count--;
}

void sample_sums_finish(struct sample_sums *self, const struct groups *groups)
{
	struct sample_facts *facts = self->facts;

	collect_rows(self, groups);
	merge_rows(facts);
	sort_items(facts->rows.items, facts->rows.count, sizeof(struct sample_row), compare_rows);
	add_up_buckets(self);
	collect_binaries(self, groups);
}

const struct sample_row *samples_hottest(const struct sample_facts *facts,
					 const struct sampled_event *event)
{
	const struct sample_row *hottest = NULL;
	int64_t most = 0;

	ARRAY_EACH(row, facts->rows) {
		if (row->event != event || !row->place->symbol.data ||
		    sampled_weight(event, row->busy_self) <= most)
			continue;
		hottest = row;
		most = sampled_weight(event, row->busy_self);
	}
	return hottest;
}
