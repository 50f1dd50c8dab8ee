#include "facts/interval_log.h"

#include <errno.h>
#include <unistd.h>

#include "base/input.h"
#include "base/output.h"
#include "base/varint.h"

enum { PAGE_BYTES = 1024, WRITE_BYTES = 256 << 10, CACHED_PAGES = 64, MOST_LAYERS = 4 };
enum { MOST_INTERVAL_BYTES = 128, MOST_SEGMENT_BYTES = 48 };
enum { CONTEXT_BYTES = offsetof(struct sleep_context, is_woken_by_task) };

// The first byte of an interval, and of a segment.
enum { STATE_MASK = 7, IS_OPEN = 8, AFTER_PREEMPTION = 16, HAS_WAKER = 32, HAS_CONTEXT = 64 };
enum { IS_WOKEN_BY_TASK = 128 };
enum { CAUSE_MASK = 31, IS_INFERRED = 32, HAS_CULPRIT = 64, HAS_DETAIL = 128 };

struct page {
	int64_t start_ns;
	uint64_t offset;
	uint32_t size;
};

struct task_log {
	ARRAY(struct page) pages;
	ARRAY(char) bytes; // of the page that is being filled
	int64_t start_ns; // of that page
	int64_t end_ns;
};

struct decoded_page {
	const struct task *task;
	size_t layer, page, size;
	size_t last_count; // that `count_before` gave
	ARRAY(struct logged_interval) intervals;
	ARRAY(struct segment) segments;
};

struct interval_log {
	const struct model *model;
	// Each layer is in time order. An interval that is too late for one goes to the next.
	ARRAY(struct task_log) layers[MOST_LAYERS]; // by task
	ARRAY(char) pending; // pages that have yet to reach the file
	ARRAY(char) read;
	uint64_t file_size;
	int fd, failure;
	struct decoded_page cache[CACHED_PAGES];
};

struct interval_log *interval_log_create(const struct model *model)
{
	struct interval_log *log = NEW(struct interval_log);

	log->model = model;
	log->fd = -1;
	return log;
}

void interval_log_destroy(struct interval_log *log)
{
	if (!log)
		return;
	for (size_t i = 0; i < MOST_LAYERS; i++) {
		ARRAY_EACH(own, log->layers[i]) {
			free(own->pages.items);
			free(own->bytes.items);
		}
		free(log->layers[i].items);
	}
	for (size_t i = 0; i < CACHED_PAGES; i++) {
		free(log->cache[i].intervals.items);
		free(log->cache[i].segments.items);
	}
	if (log->fd >= 0)
		close(log->fd);
	free(log->pending.items);
	free(log->read.items);
	free(log);
}

struct error *interval_log_error(const struct interval_log *log)
{
	return log->failure ? scratch_file_error(log->failure) : NULL;
}

static void write_pending(struct interval_log *log)
{
	if (log->fd < 0 && !log->failure) {
		SCOPED(error) struct error *err = scratch_file_open(&log->fd);

		log->failure = !err ? 0 : errno ? errno : EIO;
	}
	if (!log->failure)
		log->failure = write_all(log->fd, log->pending.items, log->pending.count);
	log->file_size += log->pending.count;
	log->pending.count = 0;
}

static NEVER_INLINE void close_page(struct interval_log *log, struct task_log *own)
{
	size_t size = own->bytes.count;

	ARRAY_PUSH(own->pages, (struct page){own->start_ns, log->file_size + log->pending.count,
					     (uint32_t)size});
	ARRAY_RESERVE(log->pending, log->pending.count + size);
	memcpy(log->pending.items + log->pending.count, own->bytes.items, size);
	log->pending.count += size;
	own->bytes.count = 0;
	if (log->pending.count >= WRITE_BYTES)
		write_pending(log);
}

// A build has many more dead tasks than live ones.
static RARE void close_task(struct interval_log *log, struct task_log *own)
{
	if (own->bytes.count)
		close_page(log, own);
	free(TAKE(own->bytes.items));
	own->bytes.capacity = 0;
}

// The file does not outlive the process, so it can hold pointers.
static inline char *put_bytes(char *at, const void *bytes, size_t size)
{
	memcpy(at, bytes, size);
	return at + size;
}

static inline char *put_segment(char *at, const struct segment *segment, int64_t start_ns)
{
	*at++ = (char)(segment->cause | (segment->is_inferred ? IS_INFERRED : 0) |
		       (segment->culprit ? HAS_CULPRIT : 0) | (segment->detail ? HAS_DETAIL : 0));
	at = varint_put(at, (uint64_t)(segment->end_ns - start_ns));
	at = varint_put(at, (uint32_t)(segment->cpu + 1));
	if (segment->culprit) {
		at = varint_put(at, segment->culprit->index);
		at = varint_put(at, (uint32_t)segment->culprit_prio);
	}
	return segment->detail ? put_bytes(at, &segment->detail, sizeof(segment->detail)) : at;
}

static bool is_empty(const struct task_log *own)
{
	return !own->bytes.count && !own->pages.count;
}

static bool reaches_past(const struct task_log *own, int64_t time_ns)
{
	return own->end_ns > time_ns && !is_empty(own);
}

// For an interval that lies before the end of its task's first layer. NULL if no layer takes it.
static RARE struct task_log *later_layer(struct interval_log *log, const struct interval *interval)
{
	for (size_t i = 1; i < MOST_LAYERS && interval->start_ns < interval->end_ns; i++) {
		struct task_log *own = &ARRAY_AT(log->layers[i], interval->task_index);

		if (!reaches_past(own, interval->start_ns))
			return own;
	}
	return NULL;
}

void interval_log_add(struct interval_log *log, const struct interval *interval,
		      const struct sleep_context *context, const struct segment *segments,
		      size_t count)
{
	struct task_log *own = &ARRAY_AT(log->layers[0], interval->task_index);
	const struct waker *waker = &interval->waker;
	bool has_context = context->call || context->lock || context->interrupt ||
			   context->function || context->site;
	int64_t start_ns = interval->start_ns;

	if (UNLIKELY(reaches_past(own, start_ns))) {
		if (interval->end_ns <= own->end_ns)
			own = later_layer(log, interval);
		else
			for (start_ns = own->end_ns; count && segments->end_ns <= start_ns; count--)
				segments++;
	}
	if (!own || !count)
		return;
	if (!own->bytes.count)
		own->start_ns = own->end_ns = start_ns;
	ARRAY_RESERVE(own->bytes,
		      own->bytes.count + MOST_INTERVAL_BYTES + count * MOST_SEGMENT_BYTES);

	char *at = own->bytes.items + own->bytes.count;

	*at++ = (char)(interval->state | (interval->open ? IS_OPEN : 0) |
		       (interval->after_preemption ? AFTER_PREEMPTION : 0) |
		       (waker->known ? HAS_WAKER : 0) | (has_context ? HAS_CONTEXT : 0) |
		       (context->is_woken_by_task ? IS_WOKEN_BY_TASK : 0));
	at = varint_put(at, (uint64_t)(start_ns - own->end_ns));
	at = varint_put(at, (uint32_t)(interval->cpu + 1));
	at = varint_put(at, (uint64_t)interval->prio);
	if (waker->known) {
		at = varint_put(at, waker->task ? waker->task->index + 1 : 0);
		at = varint_put(at, (uint32_t)(waker->cpu + 1));
		*at++ = (char)waker->interrupt;
	}
	if (has_context)
		at = put_bytes(at, context, CONTEXT_BYTES);
	at = varint_put(at, count);
	for (size_t i = 0; i < count; i++)
		at = put_segment(at, &segments[i], MAX(segments[i].start_ns, start_ns));
	own->bytes.count = (size_t)(at - own->bytes.items);
	own->end_ns = interval->end_ns;
	if (own->bytes.count >= PAGE_BYTES)
		close_page(log, own);
	if (UNLIKELY(interval->state == TASK_RUNNING && interval->leave == LEAVE_DEAD))
		close_task(log, own);
}

void interval_log_prefetch(const struct interval_log *log, const struct interval_batch *batch,
			   const struct interval *interval)
{
	size_t near = interval_ahead(batch, interval, 1)->task_index;

	ARRAY_PREFETCH(log->layers[0], interval_ahead(batch, interval, 2)->task_index);
	if (near >= log->layers[0].count)
		return;

	const struct task_log *own = &log->layers[0].items[near];

	if (own->bytes.items)
		prefetch_bytes(own->bytes.items + own->bytes.count, MOST_SEGMENT_BYTES);
}

static inline void take_bytes(const char **at, void *into, size_t size)
{
	memcpy(into, *at, size);
	*at += size;
}

static struct segment take_segment(const char **at, struct task *const *tasks, int64_t start_ns)
{
	unsigned head = (uint8_t) * (*at)++;
	struct segment segment = {.start_ns = start_ns,
				  .cause = head & CAUSE_MASK,
				  .is_inferred = head & IS_INFERRED};

	segment.end_ns = start_ns + (int64_t)varint_take(at);
	segment.cpu = (int32_t)varint_take(at) - 1;
	if (head & HAS_CULPRIT) {
		segment.culprit = tasks[varint_take(at)];
		segment.culprit_prio = (int32_t)varint_take(at);
	}
	if (head & HAS_DETAIL)
		take_bytes(at, &segment.detail, sizeof(segment.detail));
	return segment;
}

static void decode(const struct interval_log *log, const char *at, int64_t time_ns,
		   struct decoded_page *out)
{
	struct task *const *tasks = log->model->tasks.all.items;

	for (const char *end = at + out->size; at < end;) {
		unsigned head = (uint8_t)*at++;
		struct logged_interval logged = {
			.interval = {.task = out->task,
				     .task_index = out->task->index,
				     .state = head & STATE_MASK,
				     .open = head & IS_OPEN,
				     .after_preemption = head & AFTER_PREEMPTION}};
		struct interval *interval = &logged.interval;

		interval->start_ns = time_ns += (int64_t)varint_take(&at);
		interval->cpu = (int32_t)varint_take(&at) - 1;
		interval->prio = (int64_t)varint_take(&at);
		if (head & HAS_WAKER) {
			uint64_t waker = varint_take(&at);

			interval->waker.task = waker ? tasks[waker - 1] : NULL;
			interval->waker.cpu = (int32_t)varint_take(&at) - 1;
			interval->waker.interrupt = (uint8_t)*at++;
			interval->waker.known = true;
		}
		if (head & HAS_CONTEXT)
			take_bytes(&at, &logged.context, CONTEXT_BYTES);
		logged.context.is_woken_by_task = head & IS_WOKEN_BY_TASK;
		logged.segment_count = varint_take(&at);
		for (size_t i = 0; i < logged.segment_count; i++) {
			ARRAY_PUSH(out->segments, take_segment(&at, tasks, time_ns));
			time_ns = out->segments.items[out->segments.count - 1].end_ns;
		}
		interval->end_ns = time_ns;
		ARRAY_PUSH(out->intervals, logged);
	}

	const struct segment *segments = out->segments.items;

	ARRAY_EACH(logged, out->intervals) {
		logged->segments = segments;
		segments += logged->segment_count;
	}
}

// NULL after a failure.
static const char *bytes_of(struct interval_log *log, const struct page *page)
{
	size_t got = 0;

	if (page->offset >= log->file_size)
		return log->pending.items + (page->offset - log->file_size);
	ARRAY_RESERVE(log->read, page->size);
	if (!log->failure)
		log->failure =
			read_all_at(log->fd, page->offset, log->read.items, page->size, &got);
	if (!log->failure && got < page->size)
		log->failure = EIO;
	return log->failure ? NULL : log->read.items;
}

// The page after the last is the one that is being filled.
static struct decoded_page *load(struct interval_log *log, const struct task *task, size_t layer,
				 size_t index)
{
	const struct task_log *own = &log->layers[layer].items[task->index];
	struct decoded_page *page = &log->cache[(task->index + layer) % CACHED_PAGES];
	const struct page *stored = index < own->pages.count ? &own->pages.items[index] : NULL;
	size_t size = stored ? stored->size : own->bytes.count;

	task = log->model->tasks.all.items[task->index];
	if (page->task == task && page->layer == layer && page->page == index && page->size == size)
		return page;

	const char *bytes = stored ? bytes_of(log, stored) : own->bytes.items;

	page->task = task;
	page->layer = layer;
	page->page = index;
	page->size = size;
	page->intervals.count = page->segments.count = 0;
	if (bytes)
		decode(log, bytes, stored ? stored->start_ns : own->start_ns, page);
	return page;
}

// The last page that starts before that time, or else the first.
static size_t page_before(const struct task_log *own, int64_t time_ns)
{
	size_t low = 0, high = own->pages.count;

	if (own->bytes.count && own->start_ns < time_ns)
		return high;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(own->pages.items[middle].start_ns < time_ns ? &low : &high) = middle;
	}
	return low;
}

// How many of a page's intervals start before that time.
static size_t count_before(struct decoded_page *page, int64_t time_ns)
{
	const struct logged_interval *all = page->intervals.items;
	size_t low = 0, high = page->intervals.count, next = page->last_count + 1;

	// Most look-ups walk forward.
	if (next < high && all[next - 1].interval.start_ns < time_ns &&
	    all[next].interval.start_ns >= time_ns)
		return page->last_count = next;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].interval.start_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return page->last_count = low;
}

// If a task has a layer, it has those below it.
static bool has_layer(const struct interval_log *log, const struct task *task, size_t layer)
{
	return layer < MOST_LAYERS && task->index < log->layers[layer].count &&
	       !is_empty(&log->layers[layer].items[task->index]);
}

static const struct logged_interval *layer_before(struct interval_log *log, const struct task *task,
						  size_t layer, int64_t time_ns)
{
	if (!has_layer(log, task, layer))
		return NULL;

	const struct task_log *own = &log->layers[layer].items[task->index];
	struct decoded_page *page = load(log, task, layer, page_before(own, time_ns));
	size_t count = count_before(page, time_ns);

	return count ? &page->intervals.items[count - 1] : NULL;
}

static const struct logged_interval *layer_after(struct interval_log *log, const struct task *task,
						 size_t layer, int64_t time_ns)
{
	if (!has_layer(log, task, layer))
		return NULL;

	const struct task_log *own = &log->layers[layer].items[task->index];

	for (size_t index = page_before(own, add_saturating(time_ns, 1)); index <= own->pages.count;
	     index++) {
		struct decoded_page *page = load(log, task, layer, index);
		size_t first = count_before(page, time_ns);

		if (first && page->intervals.items[first - 1].interval.end_ns > time_ns)
			first--;
		if (first < page->intervals.count)
			return &page->intervals.items[first];
	}
	return NULL;
}

// A late interval counts only where the layers below it have a hole.
static bool fills_hole(struct interval_log *log, size_t layer, const struct interval *late)
{
	while (layer--) {
		const struct logged_interval *other =
			layer_before(log, late->task, layer, late->end_ns);

		if (other && other->interval.end_ns > late->start_ns)
			return false;
	}
	return true;
}

const struct logged_interval *interval_log_before(struct interval_log *log, const struct task *task,
						  int64_t time_ns)
{
	const struct logged_interval *found = layer_before(log, task, 0, time_ns), *late;
	int64_t start_ns = found ? found->interval.start_ns : INT64_MIN;
	size_t best = 0;

	if (LIKELY(!has_layer(log, task, 1)))
		return found;
	for (size_t layer = 1; has_layer(log, task, layer); layer++) {
		for (int64_t at_ns = time_ns; (late = layer_before(log, task, layer, at_ns)) &&
					      (at_ns = late->interval.start_ns) > start_ns;) {
			if (fills_hole(log, layer, &late->interval)) {
				start_ns = at_ns;
				best = layer;
			}
		}
	}
	// `fills_hole` may have replaced the page that held it.
	return layer_before(log, task, best, best ? start_ns + 1 : time_ns);
}

const struct logged_interval *interval_log_after(struct interval_log *log, const struct task *task,
						 int64_t time_ns)
{
	const struct logged_interval *found = layer_after(log, task, 0, time_ns), *late;
	int64_t start_ns = found ? found->interval.start_ns : INT64_MAX;
	size_t best = 0;

	if (LIKELY(!has_layer(log, task, 1)))
		return found;
	for (size_t layer = 1; has_layer(log, task, layer); layer++) {
		for (int64_t at_ns = time_ns; (late = layer_after(log, task, layer, at_ns)) &&
					      late->interval.start_ns < start_ns;
		     at_ns = late->interval.end_ns) {
			if (fills_hole(log, layer, &late->interval)) {
				start_ns = late->interval.start_ns;
				best = layer;
			}
		}
	}
	return layer_after(log, task, best, best ? start_ns : time_ns);
}
