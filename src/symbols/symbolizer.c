#include "symbols/symbolizer.h"

#include <sys/random.h>

#include "symbols/unwind.h"

// A process, or the kernel.
struct space {
	struct mappings mappings;
	// From an exec until the new program starts, the registers still point into the old one.
	struct mappings before_exec;
	uint32_t version; // the same number always means the same mappings
};

// A cache in front of the searches for a mapping and a symbol. It starts small, since touching its
// pages would slow a short run. Version 0 has no mappings, so a zeroed entry is a true one.
enum { FEWEST_CACHE_BITS = 12, LARGE_CACHE_BITS = 16, MOST_CACHE_BITS = 20 };

struct cache_entry {
	uint64_t address;
	uint32_t tag; // the version, and in the lowest bit whether it is a return address
	uint32_t place;
};

struct symbolizer {
	struct catalog catalog;
	struct unwinder unwinder;
	struct space kernel, nowhere;
	struct map processes; // by pid
	struct space *process; // of the present sample
	uint32_t last_version;
	uint64_t random;
	struct cache_entry *cache;
	unsigned cache_bits;
	size_t misses; // since the cache last grew
	ARRAY(uint32_t) stack, expanded;
	address_list unwound;
	int64_t not_unwound;
	bool stopped_early;
};

static const struct mapping *space_find(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = mappings_find(&space->mappings, address);

	return mapping ? mapping : mappings_find(&space->before_exec, address);
}

static void space_clear(struct space *space)
{
	mappings_deinit(&space->mappings);
	mappings_deinit(&space->before_exec);
	space->version = 0;
}

static const struct mapping *find_for_unwinder(void *context, uint64_t address)
{
	struct symbolizer *self = context;
	const struct mapping *mapping = space_find(self->process, address);

	if (mapping)
		catalog_load(&self->catalog, mapping->binary);
	return mapping;
}

static void replace_cache(struct symbolizer *self, unsigned bits)
{
	free(self->cache);
	self->cache = xcalloc((size_t)1 << bits, sizeof(*self->cache));
	self->cache_bits = bits;
	self->misses = 0;
}

struct error *symbolizer_create_for(const struct symbol_request *request, struct symbolizer **out)
{
	SCOPED(symbolizer) struct symbolizer *self = NEW(struct symbolizer);

	self->unwinder = (struct unwinder){find_for_unwinder, self};
	self->kernel.version = ++self->last_version;
	replace_cache(self, FEWEST_CACHE_BITS);
	// The seed shapes only the trees of mappings, which a trace must not be able to unbalance.
	if (getrandom(&self->random, sizeof(self->random), GRND_NONBLOCK) < 0)
		self->random = (uintptr_t)self;
	TRY(catalog_init(&self->catalog, request));
	*out = TAKE(self);
	return NULL;
}

struct error *symbolizer_create(const char *symfs, const char *kallsyms, struct symbolizer **out)
{
	const struct symbol_request request = {
		.symfs = &symfs, .symfs_count = symfs != NULL, .kallsyms = kallsyms};

	return symbolizer_create_for(&request, out);
}

void symbolizer_destroy(struct symbolizer *self)
{
	if (!self)
		return;
	MAP_EACH(entry, &self->processes) {
		space_clear(entry->value);
		free(entry->value);
	}
	space_clear(&self->kernel);
	map_deinit(&self->processes);
	unwinder_deinit(&self->unwinder);
	catalog_deinit(&self->catalog);
	free(self->cache);
	free(self->stack.items);
	free(self->expanded.items);
	free(self->unwound.items);
	free(self);
}

uint64_t symbolizer_mappings_version(const struct symbolizer *self, int32_t pid)
{
	const struct space *process = map_get(&self->processes, (uint32_t)pid);

	return map_key_pair(self->kernel.version, process ? process->version : 0);
}

uint32_t symbolizer_name_place(struct symbolizer *self, struct str name)
{
	return catalog_named_place(&self->catalog, STR_UNKNOWN, name);
}

const struct catalog *symbolizer_catalog(const struct symbolizer *self)
{
	return &self->catalog;
}

int64_t symbolizer_not_unwound(const struct symbolizer *self)
{
	return self->not_unwound;
}

bool symbolizer_stopped_early(const struct symbolizer *self)
{
	return self->stopped_early;
}

static struct space *process_for(struct symbolizer *self, int32_t pid)
{
	struct space *process = map_get(&self->processes, (uint32_t)pid);

	if (!process)
		map_put(&self->processes, (uint32_t)pid, process = NEW(struct space));
	return process;
}

static void on_mapping(struct symbolizer *self, const struct event *ev)
{
	if (!event_int(ev, MAPPING_IS_CODE))
		return;

	struct space *space = ev->pid == NO_ID ? &self->kernel : process_for(self, ev->pid);

	self->random = self->random * 6364136223846793005U + 1442695040888963407U;
	mappings_add(&space->mappings, catalog_mapping(&self->catalog, ev),
		     (uint32_t)(self->random >> 32));
	space->version = ++self->last_version;
}

static void on_fork(struct symbolizer *self, const struct event *ev)
{
	int32_t pid = event_id(ev, TASK_PID), parent_pid = event_id(ev, FORK_PARENT_PID);
	const struct space *parent = map_get(&self->processes, (uint32_t)parent_pid);

	if (pid == NO_ID || parent_pid == NO_ID || pid == parent_pid ||
	    (!parent && !map_get(&self->processes, (uint32_t)pid)))
		return;

	struct space *child = process_for(self, pid);

	space_clear(child);
	if (!parent)
		return;
	child->mappings = mappings_copy(&parent->mappings);
	child->before_exec = mappings_copy(&parent->before_exec);
	child->version = parent->version;
}

static void on_exec(struct symbolizer *self, const struct event *ev)
{
	struct space *process = map_get(&self->processes, (uint32_t)event_id(ev, TASK_PID));

	if (!process)
		return;
	mappings_deinit(&process->before_exec);
	process->before_exec.root = TAKE(process->mappings.root);
	process->version = ++self->last_version;
}

void symbolizer_follow(struct symbolizer *self, const struct event *ev)
{
	if (ev->kind == EV_MAPPING)
		on_mapping(self, ev);
	else if (ev->kind == EV_FORK && ev->flags & EVENT_SIDEBAND)
		on_fork(self, ev);
	else if (ev->kind == EV_NAME && event_int(ev, NAME_IS_EXEC) == 1)
		on_exec(self, ev);
}

static uint32_t search_place(struct symbolizer *self, const struct space *space, uint64_t address,
			     bool is_return)
{
	const struct mapping *mapping = space_find(space, address);

	self->misses++;
	if (mapping)
		return catalog_place_at(&self->catalog, mapping, address, is_return);
	if (space != &self->kernel)
		return PLACE_UNKNOWN;
	// The kernel's start-up code lies past its mapping, and a recording may lack that.
	return catalog_place_at(&self->catalog, &(struct mapping){.binary = self->catalog.kernel},
				address, is_return);
}

static inline struct cache_entry *entry_for(const struct symbolizer *self,
					    const struct space *space, uint64_t address)
{
	uint64_t hash = (address + ((uint64_t)space->version << 24)) * 0x9e3779b97f4a7c15;

	return &self->cache[hash >> (64 - self->cache_bits)];
}

static inline uint32_t place_at(struct symbolizer *self, const struct space *space,
				uint64_t address, bool is_return)
{
	struct cache_entry *entry = entry_for(self, space, address + is_return);
	uint32_t tag = space->version << 1 | is_return;

	if (UNLIKELY(entry->address != address || entry->tag != tag))
		*entry = (struct cache_entry){address, tag,
					      search_place(self, space, address, is_return)};
	return entry->place;
}

static const struct space *space_of(const struct symbolizer *self, enum code_space space)
{
	return space == SPACE_KERNEL ? &self->kernel
	       : space == SPACE_USER ? self->process
				     : &self->nowhere;
}

// A large cache does not fit the processor's. Kernel addresses are nearly always the negative ones.
static void prefetch_chain(const struct symbolizer *self, const struct cursor *chain)
{
	for (size_t at = 0; at + 8 <= chain->size; at += 8) {
		uint64_t word = load_u64(chain->data + at, chain->swap);

		__builtin_prefetch(
			entry_for(self, word >> 63 ? &self->kernel : self->process, word + 1));
	}
}

// Returns whether it has frames in user space.
static bool add_chain(struct symbolizer *self, const struct sample *sample)
{
	const struct space *space = space_of(self, sample->space);
	const uint8_t *words = sample->chain.data;
	size_t size = sample->chain.size;
	bool swap = sample->chain.swap;
	uint32_t *next = self->stack.items + self->stack.count;
	bool has_user_frames = false, is_return = false;

	for (size_t at = 0; at + 8 <= size; at += 8) {
		uint64_t word = load_u64(words + at, swap);

		if (LIKELY(word < (uint64_t)CONTEXT_LAST)) {
			*next++ = place_at(self, space, word, is_return);
			is_return = true;
			has_user_frames |= space == self->process;
		} else if (word == (uint64_t)CONTEXT_DEFERRED) {
			break;
		} else {
			is_return = false; // each half starts where it was interrupted
			space = space_of(self, word == (uint64_t)CONTEXT_KERNEL ? SPACE_KERNEL
					       : word == (uint64_t)CONTEXT_USER ? SPACE_USER
										: SPACE_UNKNOWN);
		}
	}
	self->stack.count = (size_t)(next - self->stack.items);
	return has_user_frames;
}

static void add_unwound(struct symbolizer *self, const struct sample *sample)
{
	self->unwound.count = 0;

	enum unwinding end =
		unwinder_run(&self->unwinder, self->catalog.trace->arch, sample, &self->unwound);

	self->not_unwound += end == UNWOUND_NOTHING;
	self->stopped_early = end == UNWOUND_PART;
	ARRAY_EACH(address, self->unwound)
		ARRAY_PUSH(self->stack, place_at(self, self->process, *address, false));
}

static uint32_t leaf_of(struct symbolizer *self, const struct sample *sample)
{
	if (LIKELY(sample->space != SPACE_GUEST && sample->space != SPACE_HYPERVISOR))
		return place_at(self, space_of(self, sample->space), sample->address, false);
	return catalog_named_place(
		&self->catalog, sample->space == SPACE_GUEST ? STR("[guest]") : STR("[hypervisor]"),
		STR_UNKNOWN);
}

// Follows each place with those that it is inlined into.
static struct place_list expand_inlined(struct symbolizer *self, struct place_list stack)
{
	const struct place *places = self->catalog.places.items;

	self->expanded.count = 0;
	for (size_t i = 0; i < stack.count; i++) {
		uint32_t id = stack.ids[i];

		do
			ARRAY_PUSH(self->expanded, id);
		while ((id = places[id].inlined_into) != PLACE_UNKNOWN);
	}
	return (struct place_list){self->expanded.items, self->expanded.count};
}

static struct place_list resolve_addresses(struct symbolizer *self, const struct event *ev,
					   const struct sample *sample)
{
	struct space *process = map_get(&self->processes, (uint32_t)ev->pid);

	self->process = process ? process : &self->nowhere;
	if (UNLIKELY(self->process->before_exec.root) && sample->space == SPACE_USER) {
		mappings_deinit(&self->process->before_exec);
		self->process->version = ++self->last_version;
	}
	if (UNLIKELY(self->misses >> self->cache_bits > 1) && self->cache_bits < MOST_CACHE_BITS)
		replace_cache(self, self->cache_bits + 2);
	if (self->cache_bits >= LARGE_CACHE_BITS)
		prefetch_chain(self, &sample->chain);
	ARRAY_RESERVE(self->stack, 1 + sample->chain.size / 8);
	self->stack.items[self->stack.count++] = leaf_of(self, sample);
	if (!add_chain(self, sample) && sample->registers.size)
		add_unwound(self, sample);

	// A chain starts with the sample's own address, unless it leaves out that half of the
	// stack.
	const struct place *places = self->catalog.places.items;
	uint32_t *ids = self->stack.items;
	bool repeats =
		self->stack.count > 1 && (ids[0] == ids[1] || !sample->address ||
					  places[ids[0]].function == places[ids[1]].function);
	struct place_list stack = {ids + repeats, self->stack.count - repeats};

	// A precise event's own address is exact, where the chain's has run on a little.
	if (repeats && sample->address)
		ids[1] = ids[0];
	return UNLIKELY(self->catalog.inlines) ? expand_inlined(self, stack) : stack;
}

struct place_list symbolizer_resolve(struct symbolizer *self, const struct trace *trace,
				     const struct event *ev, const struct sample *sample)
{
	self->catalog.trace = trace;
	self->stack.count = 0;
	self->stopped_early = false;
	if (!sample->frame_count)
		return resolve_addresses(self, ev, sample);
	for (size_t i = 0; i < sample->frame_count; i++)
		ARRAY_PUSH(self->stack, catalog_frame_place(&self->catalog, &sample->frames[i]));
	return (struct place_list){self->stack.items, self->stack.count};
}
