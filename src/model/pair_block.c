// Block requests, and the bios of devices that have no requests, such as those of LVM and md.
//
// The events carry no identity, only a device, an operation and a range of sectors. A request may
// complete in parts, from its front, and what is left of it may be issued again. A bio may be
// split, and the part that keeps its tail completes last. So the one thing that never changes is
// where the range ends, and that is the key:
//
//	issue     2048 + 256	in flight, under the key 2304
//	complete  2048 + 128	within its range: a part
//	requeue   2176 + 128	key 2304: the next issue is the same request's
//	issue     2176 + 128
//	complete  2176 + 128	key 2304: done, and timed from the first issue
//
// Requests with one key complete in the order of their issue. Merges need no rule, since they come
// before the issue.
#include "base/limits.h"
#include "model/pair_rules.h"

// How many of the latest requests are searched for one that holds a range.
enum { MOST_SEARCHED = 1024 };

struct block_device {
	int64_t overtaken_ns; // the latest issue of a request that has completed
	bool has_requests, completes_bios;
};

struct block_io {
	struct pair_start start;
	struct block_device *device;
	uint64_t key;
	uint64_t sector, end; // what has not completed yet
	int64_t error; // of a part, or 0
	int64_t doubted_after_ns; // see `has_lost_its_end`; 0 for never
	bool is_requeued;
};

// What one event says.
struct extent {
	const struct pair_name *name;
	struct block_device *device;
	uint64_t sector, end, key;
	bool has_sector;
};

static ALWAYS_INLINE struct extent extent_of(struct pair_matcher *self, const struct event *ev)
{
	uint64_t number = (uint32_t)event_int(ev, BLOCK_DEVICE);
	int64_t sector = event_int(ev, BLOCK_SECTOR), sectors = event_int(ev, BLOCK_SECTORS);
	// A flush has no sector: it is issued at 0 and completes at -1.
	struct extent extent = {.name = pair_name_of_block(&self->names, ev),
				.has_sector = sector > 0 || (sector == 0 && sectors != 0)};

	if (self->block.devices.count >= LIMIT_PAIR_NAMES && !map_get(&self->block.devices, number))
		extent.device = self->block.other_devices;
	else if (!(extent.device = map_get(&self->block.devices, number)))
		map_put(&self->block.devices, number,
			extent.device = ARENA_NEW(&self->arena, struct block_device));
	if (extent.has_sector) {
		extent.sector = (uint64_t)sector;
		extent.end = extent.sector + (sectors == UNKNOWN ? 1 : (uint32_t)sectors);
	}
	extent.key =
		pending_key_mix(map_key_pair((uint32_t)number, extent.name->index), extent.end);
	return extent;
}

// The nth of those in flight with a key, the oldest first.
static ALWAYS_INLINE struct block_io *io_at(const struct pending *ios, uint64_t key, size_t nth)
{
	return pending_find(ios, pending_key_mix(key, nth));
}

// Returns how many are left with that key.
static size_t io_remove(struct pending *ios, uint64_t key, size_t nth)
{
	for (struct block_io *next; (next = io_at(ios, key, nth + 1)); nth++)
		*io_at(ios, key, nth) = *next;
	pending_remove(ios, pending_key_mix(key, nth));
	return nth;
}

static bool holds(const struct block_io *io, const struct extent *extent)
{
	return io->start.name == extent->name && io->device == extent->device &&
	       io->sector <= extent->sector && extent->end <= io->end;
}

// Whether a request is better not taken to be in flight beside a new one for the same sectors. If
// it has ended unseen, it would take the new one's end, and seem to have lasted all this time.
static bool has_lost_its_end(struct pair_matcher *self, const struct block_io *io,
			     const struct moment *now)
{
	const struct trace *trace = self->model->trace;

	// Ends are written in interrupts, on any CPU and under any task.
	if (trace->scope == SCOPE_TASKS || trace->recorded_cpus.count ||
	    is_broken(self, &io->start, now))
		return true;
	// Where requeues were not recorded, one request looks like two, of which one never ends.
	if (io->doubted_after_ns && now->time_ns > io->doubted_after_ns)
		return true;
	// Old kernels trace no end for a flush.
	return io->device->overtaken_ns > io->start.at.time_ns;
}

static bool is_merged_into(const void *record, const void *extent_)
{
	const struct block_io *io = record;
	const struct extent *extent = extent_;

	return io->is_requeued && io->start.name == extent->name && io->device == extent->device &&
	       extent->sector <= io->sector && io->end <= extent->end;
}

// Takes out the requeued request that an issue continues. The scheduler may have merged others into
// it meanwhile.
static bool take_requeued(struct pair_matcher *self, const struct extent *extent,
			  struct block_io *out)
{
	struct pending *requests = &self->block.requests;
	struct block_io *io;

	if (LIKELY(!self->block.requeued) ||
	    !(io = pending_search(requests, MOST_SEARCHED, is_merged_into, extent)))
		return false;
	*out = *io;
	self->block.requeued--;
	for (size_t nth = 0; io_at(requests, out->key, nth); nth++) {
		if (io_at(requests, out->key, nth) == io) {
			io_remove(requests, out->key, nth);
			return true;
		}
	}
	*io = (struct block_io){0}; // those before it were given up for want of memory
	return true;
}

// Gives up those with this key that have lost their ends. Returns how many stay in flight.
static size_t drop_lost(struct pair_matcher *self, struct pending *ios, const struct extent *extent,
			const struct moment *now)
{
	size_t nth = 0;

	for (struct block_io *io; (io = io_at(ios, extent->key, nth));) {
		if (io->start.name && nth + 1 < LIMIT_NESTING && !has_lost_its_end(self, io, now)) {
			nth++;
			continue;
		}
		self->block.requeued -= io->is_requeued;
		if (ios == &self->block.requests || extent->device->completes_bios)
			abandon(self, &io->start, PAIR_BROKEN);
		io_remove(ios, extent->key, nth);
	}
	return nth;
}

static void start_io(struct pair_matcher *self, struct pending *ios, const struct extent *extent,
		     const struct moment *now)
{
	struct block_io earlier;
	bool continues = ios == &self->block.requests && take_requeued(self, extent, &earlier);
	struct block_io *io =
		pending_add(ios, pending_key_mix(extent->key, drop_lost(self, ios, extent, now)));

	io->device = extent->device;
	io->key = extent->key;
	io->sector = extent->sector;
	io->end = extent->end;
	if (UNLIKELY(continues)) {
		io->start = earlier.start;
		io->error = earlier.error;
		return;
	}
	begin(self, &io->start, extent->name, writer_at(now),
	      known_if(extent->has_sector, (int64_t)extent->sector));
}

// The one whose last part this is, or NULL; and its place among those of its key.
static struct block_io *find_last_part(const struct pending *ios, const struct extent *extent,
				       bool is_bio, size_t *place)
{
	struct block_io *io, *found = NULL;

	for (size_t nth = 0; (io = io_at(ios, extent->key, nth)); nth++) {
		bool is_whole = io->sector == extent->sector;

		// A driver may advance a bio to its end. A write that asked for a flush completes
		// once more with no sectors, at its start, where the one before it may end.
		if (!holds(io, extent) ||
		    !(is_whole || (!found && (is_bio || extent->sector < extent->end))))
			continue;
		found = io;
		*place = nth;
		if (is_whole)
			break;
	}
	return found;
}

static bool has_part(const void *record, const void *extent)
{
	const struct block_io *io = record;

	return holds(io, extent) && ((const struct extent *)extent)->end < io->end;
}

static void end_io(struct pair_matcher *self, struct pending *ios, const struct extent *extent,
		   const struct event *ev, struct moment *now)
{
	size_t nth = 0;
	struct block_io *ended = find_last_part(ios, extent, ev->kind == EV_BIO_COMPLETE, &nth);
	int64_t error = event_int(ev, BLOCK_ERROR);
	struct block_io *io = ended || !extent->has_sector
				      ? ended
				      : pending_search(ios, MOST_SEARCHED, has_part, extent);

	if (!io) {
		now->task = NULL; // whoever happened to be on this CPU did not ask for it
		pair_report_alone(self, extent->name, now, PAIR_NO_START);
		return;
	}
	if (!ended) {
		io->sector = io->sector == extent->sector ? extent->end : io->sector;
		io->error = error && error != UNKNOWN ? error : io->error;
		return;
	}

	int64_t took_ns = now->time_ns - io->start.at.time_ns;

	io->device->overtaken_ns = MAX(io->device->overtaken_ns, io->start.at.time_ns);
	self->block.requeued -= io->is_requeued;
	moment_take_off_cpu(now, &self->losses, io->start.at.task, ev->cpu);
	pair_complete(self, &io->start, now, io->error ? io->error : error, false);
	for (size_t left = io_remove(ios, extent->key, nth); left--;)
		io_at(ios, extent->key, left)->doubted_after_ns =
			add_saturating(now->time_ns, took_ns);
}

static void requeue(struct pair_matcher *self, const struct extent *extent)
{
	struct block_io *io, *latest = NULL;

	for (size_t nth = 0; (io = io_at(&self->block.requests, extent->key, nth)); nth++)
		if (!io->is_requeued && holds(io, extent))
			latest = io;
	if (!latest)
		return;
	latest->is_requeued = true;
	latest->sector = extent->sector;
	self->block.requeued++;
}

void pair_block_event(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	struct moment now;

	if (!take_moment(self, ev, &now))
		return;

	struct extent extent = extent_of(self, ev);
	bool is_bio = ev->kind == EV_BIO_QUEUE || ev->kind == EV_BIO_COMPLETE;
	struct pending *ios = is_bio ? &self->block.bios : &self->block.requests;

	// A bio that goes into a request is measured as that request.
	extent.device->has_requests |= !is_bio;
	if (is_bio && extent.device->has_requests)
		return;
	extent.device->completes_bios |= ev->kind == EV_BIO_COMPLETE;
	if (ev->kind == EV_BLOCK_ISSUE || ev->kind == EV_BIO_QUEUE)
		start_io(self, ios, &extent, &now);
	else if (ev->kind == EV_BLOCK_REQUEUE)
		requeue(self, &extent);
	else
		end_io(self, ios, &extent, ev, &now);
}

static void give_up_request(void *matcher, void *record)
{
	struct block_io *io = record;

	((struct pair_matcher *)matcher)->block.requeued -= io->is_requeued;
	pair_give_up(matcher, &io->start);
}

// The kernel traces no completion for a bio that ends with a request, or on another device.
static void give_up_bio(void *matcher, void *record)
{
	struct block_io *io = record;

	if (io->device->completes_bios && !io->device->has_requests)
		pair_give_up(matcher, &io->start);
}

void pair_block_init(struct pair_matcher *self)
{
	pending_init(&self->block.requests, sizeof(struct block_io), give_up_request, self);
	pending_init(&self->block.bios, sizeof(struct block_io), give_up_bio, self);
	self->block.other_devices = ARENA_NEW(&self->arena, struct block_device);
}

void pair_block_deinit(struct pair_matcher *self)
{
	pending_deinit(&self->block.requests);
	pending_deinit(&self->block.bios);
	map_deinit(&self->block.devices);
}
