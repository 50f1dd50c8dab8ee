#include "facts/block_requests.h"

#include "facts/bindings.h"

enum {
	MOST_DEVICES = 4096,
	MOST_IN_FLIGHT = 1 << 16, // beyond which completions must be missing
	KEPT_BLOCKS = 16384 / HISTORY_BLOCK_ENTRIES, // of a device's history
};

struct block_request {
	const struct task *owner;
	int64_t submitted_ns, sectors;
	bool is_writeback;
	struct block_device *device; // NULL until it is issued
	int64_t issued_ns;
	TAILQ_ENTRY(block_request) link;
	struct block_request *next_spare;
};

enum { DEVICE, SECTOR, SECTORS };

static struct block_device *device_at(struct block_requests *self, int64_t number)
{
	struct block_device *device = map_get(&self->devices, (uint32_t)number);

	if (device || number == UNKNOWN || self->devices.count >= MOST_DEVICES)
		return device;
	device = ARENA_NEW(&self->arena, struct block_device);
	device->name = arena_format(&self->arena, "%u:%u", (uint32_t)number >> 20,
				    (uint32_t)number & 0xfffff)
			       .data;
	device->served = history_from(self->model->start_ns);
	TAILQ_INIT(&device->issued);
	map_put(&self->devices, (uint32_t)number, device);
	return device;
}

static uint64_t key_of(int64_t device, int64_t sector)
{
	return (uint64_t)sector + (uint64_t)device * 0x9e3779b97f4a7c15;
}

static void unlist(struct block_request *request)
{
	if (request->device)
		TAILQ_REMOVE(&request->device->issued, request, link);
	request->device = NULL;
}

static void release(struct block_requests *self, struct block_request *request)
{
	unlist(request);
	if (request->owner)
		self->submitters -= !--ARRAY_AT(self->by_task, request->owner->index).in_flight;
	request->next_spare = self->spare;
	self->spare = request;
}

static RARE void forget_in_flight(struct block_requests *self)
{
	MAP_EACH(entry, &self->in_flight)
		release(self, entry->value);
	map_deinit(&self->in_flight);
	self->in_flight = (struct map){0};
}

// Interrupts, and kblockd's workers, pass on the requests of others. Unbound workers write back.
static void find_owner(struct block_requests *self, const struct event *ev,
		       struct block_request *request)
{
	const struct task *task = model_current(self->model, ev);
	const struct cpu *cpu = model_cpu(self->model, ev->cpu);

	if (!task || task_is_idle(task) || ev->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ) ||
	    (cpu && cpu->interrupt))
		return;
	if (!str_starts(task->name, "kworker/")) {
		request->owner = task;
	} else if (str_starts(task->name, "kworker/u")) {
		request->is_writeback = self->dirtier.lead > 0;
		request->owner = request->is_writeback ? self->dirtier.task : task;
		self->dirtier.lead -= request->is_writeback;
	}
}

static void submit(struct block_requests *self, const struct event *ev, int64_t number,
		   int64_t sector, int64_t sectors)
{
	struct block_device *device = device_at(self, number);

	// A flush has no sector.
	if (!device || sectors <= 0 || map_get(&self->in_flight, key_of(number, sector)))
		return;
	if (self->in_flight.count >= MOST_IN_FLIGHT)
		forget_in_flight(self);

	struct block_request *request =
		self->spare ? self->spare : ARENA_NEW(&self->arena, struct block_request);

	self->spare = request->next_spare;
	*request = (struct block_request){.submitted_ns = self->model->now_ns, .sectors = sectors};
	find_owner(self, ev, request);
	map_put(&self->in_flight, key_of(number, sector), request);
	if (request->owner) {
		struct task_requests *own = &ARRAY_AT(self->by_task, request->owner->index);

		self->submitters += !own->in_flight++;
		own->device = device;
		own->submitted_ns = request->submitted_ns;
	}
}

static void issue(struct block_requests *self, const struct event *ev, int64_t number,
		  int64_t sector, int64_t sectors)
{
	submit(self, ev, number, sector, sectors);

	struct block_request *request =
		sectors > 0 ? map_get(&self->in_flight, key_of(number, sector)) : NULL;

	if (!request || request->device || !(request->device = device_at(self, number)))
		return;
	request->issued_ns = self->model->now_ns;
	request->sectors = sectors; // others may have been merged into it
	TAILQ_INSERT_TAIL(&request->device->issued, request, link);
}

// The request that the device has been working on, as `done` completes.
static const struct block_request *served_until(struct block_requests *self,
						const struct block_request *done)
{
	enum { FAR_LARGER = 8 };
	struct block_request *oldest;

	if (!done->device)
		return done;
	// The completion of a very old one is more likely to be missing.
	while ((oldest = TAILQ_FIRST(&done->device->issued)) != done &&
	       self->model->now_ns - oldest->issued_ns > NS_PER_S)
		unlist(oldest);
	return oldest->sectors / FAR_LARGER >= done->sectors ? oldest : done;
}

static void serve(struct block_device *device, int64_t end_ns, uint32_t holder, int32_t tag)
{
	struct history *served = &device->served;

	if (history_append(served, end_ns, holder, tag) && served->blocks.count > KEPT_BLOCKS)
		history_forget(served, served->blocks.items[1].start_ns);
}

static void complete(struct block_requests *self, const struct event *ev, int64_t number,
		     int64_t sector, int64_t sectors)
{
	struct completion done = {.device = device_at(self, number), .at_ns = self->model->now_ns};
	struct block_request *request =
		sectors > 0 ? map_remove(&self->in_flight, key_of(number, sector)) : NULL;

	if (!done.device)
		return;
	if (request) {
		const struct block_request *served = served_until(self, request);

		done.owner = request->owner;
		serve(done.device, served->submitted_ns, 0, 0);
		serve(done.device, done.at_ns, served->owner ? served->owner->index : 0,
		      served->is_writeback);
	}
	if (done.owner)
		ARRAY_AT(self->by_task, done.owner->index).latest = done;
	if (ev->cpu != NO_ID)
		ARRAY_AT(self->by_cpu, ev->cpu) = done;
	self->latest = done;
	if (!request)
		return;

	uint64_t rest = key_of(number, add_saturating(sector, sectors));

	request->sectors -= sectors;
	if (request->sectors > 0 && !map_get(&self->in_flight, rest))
		map_put(&self->in_flight, rest, request);
	else
		release(self, request);
}

static void on_request(void *self, const struct event *ev)
{
	if (!(ev->flags & EVENT_UNTIMED))
		(ev->kind == EV_BLOCK_ISSUE ? issue : complete)(
			self, ev, event_int(ev, BLOCK_DEVICE), event_int(ev, BLOCK_SECTOR),
			event_int(ev, BLOCK_SECTORS));
}

static void on_insert(void *self, const struct event *ev, const struct field_value *values)
{
	submit(self, ev, values[DEVICE].number, values[SECTOR].number, values[SECTORS].number);
}

static void on_dirty(void *context, const struct event *ev, UNUSED const struct field_value *values)
{
	struct block_requests *self = context;
	const struct task *task = model_current(self->model, ev);

	if (!task || task_is_idle(task) || str_is_among(task->name, "kworker/*|jbd2/*"))
		return;
	if (self->dirtier.lead <= 0)
		self->dirtier.task = task;
	self->dirtier.lead += task == self->dirtier.task ? 1 : -1;
}

static void on_gap(void *self, UNUSED int32_t cpu)
{
	if (trace_has_losses(((struct block_requests *)self)->model->trace))
		forget_in_flight(self);
}

static void init(void *context, struct facts *facts)
{
	static const struct binding insert = {
		"block_rq_insert", {"dev", "sector", "nr_sector"}, on_insert};
	static const struct binding dirty = {
		"writeback_dirty_folio|writeback_dirty_page", {NULL}, on_dirty};
	struct block_requests *self = context;

	self->model = facts->model;
	model_observe(facts->model,
		      &(struct observer){self, KIND(EV_BLOCK_ISSUE) | KIND(EV_BLOCK_COMPLETE),
					 on_request, .gap = on_gap});
	bindings_add(facts, &insert, self);
	bindings_add(facts, &dirty, self);
}

static void deinit(void *context)
{
	struct block_requests *self = context;

	MAP_EACH(entry, &self->devices)
		history_deinit(&((struct block_device *)entry->value)->served);
	map_deinit(&self->devices);
	map_deinit(&self->in_flight);
	free(self->by_task.items);
	free(self->by_cpu.items);
	arena_deinit(&self->arena);
}

struct block_requests *block_requests_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct block_requests), .init = init, .deinit = deinit};

	return facts_get(facts, &fact);
}
