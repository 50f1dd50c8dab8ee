#include "symbols/catalog.h"

#include <sys/utsname.h>

#include "base/limits.h"
#include "symbols/demangle.h"
#include "symbols/stored.h"

// "/lib/modules/.../kvm-amd.ko.xz" is the module "kvm_amd"; anything else gives unknown.
static struct str module_in_path(struct arena *arena, struct str path)
{
	struct str name, suffix;

	if (!str_cut(str_basename(path), ".ko", &name, &suffix) ||
	    (suffix.length && suffix.data[0] != '.'))
		return STR_UNKNOWN;

	char *copy = (char *)arena_copy(arena, name).data;

	for (char *dash = copy; (dash = strchr(dash, '-'));)
		*dash = '_';
	return (struct str){copy, name.length};
}

static void name_binary(struct arena *arena, struct binary *binary)
{
	struct str path = binary->path, pid = str_skip(path, strlen("/tmp/perf-"));

	binary->name =
		str_starts(path, "[") || !str_basename(path).length ? path : str_basename(path);
	if (binary->kind == BINARY_KERNEL)
		binary->name = STR(KERNEL_NAME);
	else if (binary->kind == BINARY_JIT && path_is_android_jit(path))
		binary->name = STR("[JIT app cache]");
	else if (binary->kind == BINARY_JIT)
		binary->name = arena_format(arena, "[JIT] tid %.*s",
					    STR_ARGS(str_head(pid, pid.length - strlen(".map"))));
	else if (binary->kind == BINARY_MODULE && str_starts(path, "[") && str_ends(path, "]"))
		binary->module = str_skip(str_head(path, path.length - 1), 1);
	else if (binary->kind != BINARY_FILE && (binary->module = module_in_path(arena, path)).data)
		binary->name = arena_format(arena, "[%.*s]", STR_ARGS(binary->module));
	if (!path.length)
		binary->name = binary->path = STR_UNKNOWN;
}

static struct binary *binary_for(struct catalog *catalog, enum binary_kind kind, struct str path,
				 struct str build_id)
{
	struct buffer *key = &catalog->scratch;

	key->length = 0;
	buffer_char(key, (char)kind);
	buffer_char(key, (char)build_id.length);
	buffer_str(key, build_id);
	buffer_str(key, path);

	uint32_t id = intern_id(&catalog->binary_keys, buffer_view(key));

	if (id < catalog->binaries.count)
		return catalog->binaries.items[id];

	struct binary *binary = ARENA_NEW(&catalog->arena, struct binary);
	struct str kept = str_skip(intern_text(&catalog->binary_keys, id), 2);

	binary->id = id;
	binary->kind = kind;
	binary->build_id = build_id.length ? str_head(kept, build_id.length) : STR_UNKNOWN;
	binary->path = str_skip(kept, build_id.length);
	name_binary(&catalog->arena, binary);
	ARRAY_PUSH(catalog->binaries, binary);
	return binary;
}

// A place, with ids among the catalog's names for its texts. 0 is the empty name.
struct place_key {
	uint32_t binary, symbol, file, line, inlined_into, is_inlined;
};

static struct str known_name(const struct catalog *catalog, uint32_t id)
{
	return id ? intern_text(&catalog->names, id) : STR_UNKNOWN;
}

// `function` is PLACE_UNKNOWN for a place that is its own.
static uint32_t place_for(struct catalog *catalog, struct place_key key, uint32_t function)
{
	uint32_t id =
		intern_id(&catalog->place_keys, (struct str){(const char *)&key, sizeof(key)});

	if (id == catalog->places.count)
		ARRAY_PUSH(catalog->places, (struct place){
						    .binary = catalog->binaries.items[key.binary],
						    .symbol = known_name(catalog, key.symbol),
						    .file = known_name(catalog, key.file),
						    .line = key.line,
						    .function = function ? function : id,
						    .is_inlined = key.is_inlined,
						    .inlined_into = key.inlined_into,
					    });
	return id;
}

static struct place_key named_key(struct catalog *catalog, struct str binary, struct str symbol)
{
	return (struct place_key){
		.binary = binary_for(catalog, BINARY_NAMED, binary, STR_UNKNOWN)->id,
		.symbol = intern_id(&catalog->names, symbol),
	};
}

uint32_t catalog_named_place(struct catalog *catalog, struct str binary, struct str symbol)
{
	return place_for(catalog, named_key(catalog, binary, symbol), PLACE_UNKNOWN);
}

uint32_t catalog_frame_place(struct catalog *catalog, const struct named_frame *frame)
{
	// Perfetto's recorder leaves names mangled.
	SCOPED_FREE char *mangled =
		str_starts(frame->symbol, "_Z") || str_starts(frame->symbol, "_R")
			? str_dup(frame->symbol)
			: NULL;
	SCOPED_BUFFER struct buffer plain = {0};
	struct place_key key =
		named_key(catalog, frame->binary,
			  mangled ? demangle(mangled, catalog->parameters, &plain) : frame->symbol);

	key.is_inlined = frame->is_inlined;
	if (catalog->lines && frame->line) {
		key.file = intern_id(&catalog->names, frame->file);
		key.line = frame->line;
	}
	return place_for(catalog, key, PLACE_UNKNOWN);
}

struct error *catalog_init(struct catalog *catalog, const struct symbol_request *request)
{
	catalog->inlines = request->inlines;
	catalog->lines = request->lines;
	catalog->parameters = request->parameters;
	catalog_named_place(catalog, STR_UNKNOWN, STR_UNKNOWN);
	catalog->kernel = binary_for(catalog, BINARY_KERNEL, STR(KERNEL_NAME), STR_UNKNOWN);
	return finder_init(&catalog->finder, request);
}

void catalog_deinit(struct catalog *catalog)
{
	ARRAY_EACH(binary, catalog->binaries)
		binary_deinit(*binary);
	finder_deinit(&catalog->finder);
	free(catalog->binaries.items);
	free(catalog->places.items);
	free(catalog->recorded_ids.items);
	intern_deinit(&catalog->binary_keys);
	intern_deinit(&catalog->place_keys);
	intern_deinit(&catalog->names);
	map_deinit(&catalog->names_by_text);
	free(catalog->frames.items);
	intern_deinit(&catalog->recorded_paths);
	map_deinit(&catalog->places_by_symbol);
	buffer_deinit(&catalog->scratch);
	arena_deinit(&catalog->arena);
}

// Code in memory without a file was written there by the process itself.
static bool is_anonymous(struct str path)
{
	static const char *const prefixes[] = {"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
					       "/memfd:", "[anon:",    "[heap]",         "[stack"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (str_starts(path, prefixes[i]))
			return true;
	return false;
}

static struct binary *mapped_binary(struct catalog *catalog, const struct event *ev)
{
	struct str path = event_text(ev, MAPPING_PATH), id = event_text(ev, MAPPING_BUILD_ID);

	if (event_int(ev, MAPPING_IS_FUNCTION) == 1)
		return binary_for(catalog, BINARY_FUNCTION, path, STR_UNKNOWN);
	if (ev->pid == NO_ID && str_starts(path, KERNEL_NAME))
		return catalog->kernel = binary_for(catalog, BINARY_KERNEL, path, id);
	if (ev->pid != NO_ID && path_is_android_jit(path))
		return binary_for(catalog, BINARY_JIT, path, STR_UNKNOWN);
	if (ev->pid != NO_ID && is_anonymous(path)) {
		SCOPED_FREE char *map = xformat("/tmp/perf-%d.map", ev->pid);

		return binary_for(catalog, BINARY_JIT, str_from(map), STR_UNKNOWN);
	}
	if (!str_starts(path, "/") && !str_is(path, VDSO_NAME) &&
	    !(ev->pid == NO_ID && str_starts(path, "[")))
		return binary_for(catalog, BINARY_NAMED, path, STR_UNKNOWN);
	return binary_for(catalog, ev->pid == NO_ID ? BINARY_MODULE : BINARY_FILE, path, id);
}

struct mapping catalog_mapping(struct catalog *catalog, const struct event *ev)
{
	uint64_t start = (uint64_t)event_int(ev, MAPPING_START);
	uint64_t length = (uint64_t)event_int(ev, MAPPING_LENGTH);
	struct mapping mapping = {start, start + MIN(length, UINT64_MAX - start),
				  (uint64_t)event_int(ev, MAPPING_OFFSET),
				  mapped_binary(catalog, ev)};

	// Older kernels give the vDSO's address as its offset.
	if (str_is(mapping.binary->path, VDSO_NAME))
		mapping.offset = 0;
	if (!mapping.binary->first_mapping.binary)
		mapping.binary->first_mapping = mapping;
	return mapping;
}

// In a pipe, build ids arrive among the events.
static struct str recorded_build_id(struct catalog *catalog, struct str path)
{
	const struct trace *trace = catalog->trace;
	uint32_t id;

	for (; catalog->ids_seen < trace->build_ids.count; catalog->ids_seen++) {
		const struct build_id *entry = &trace->build_ids.items[catalog->ids_seen];

		id = intern_id(&catalog->recorded_paths, entry->path);
		ARRAY_AT(catalog->recorded_ids, id) = entry->bytes;
	}
	return intern_find(&catalog->recorded_paths, path, &id) ? catalog->recorded_ids.items[id]
								: STR_UNKNOWN;
}

static bool comes_from_here(const struct trace *trace)
{
	struct utsname here;

	return !uname(&here) && str_is(trace->host, here.nodename) &&
	       str_is(trace->kernel, here.release);
}

// perf files the kernel's id under the path of vmlinux, if it found one while recording.
static struct str kernel_build_id(struct catalog *catalog)
{
	struct str id = recorded_build_id(catalog, STR(KERNEL_NAME));

	ARRAY_EACH(entry, catalog->trace->build_ids)
		if (!id.length && str_starts(str_basename(entry->path), "vmlinux"))
			id = entry->bytes;
	return id;
}

// The stored symbols are certain, but only a file has the code, for unwinding.
static bool prefers_stored(const struct finder *finder, const struct binary *binary)
{
	return binary->kind == BINARY_JIT || (binary->kind != BINARY_FILE && !finder->given.path);
}

static bool falls_back_on_stored(const struct finder *finder, const struct binary *binary)
{
	return binary->kind == BINARY_FILE && (binary->status != SYMBOLS_FOUND ||
					       (!binary->build_id.length && !finder->symfs.count));
}

void catalog_load(struct catalog *catalog, struct binary *binary)
{
	struct finder *finder = &catalog->finder;

	if (LIKELY(binary->status != SYMBOLS_UNSOUGHT) || binary->kind == BINARY_NAMED ||
	    binary->kind == BINARY_FUNCTION)
		return;
	finder->is_local = comes_from_here(catalog->trace);
	if (!binary->build_id.length)
		binary->build_id = binary->kind == BINARY_KERNEL
					   ? kernel_build_id(catalog)
					   : recorded_build_id(catalog, binary->path);
	if (catalog->loaded_symbols > LIMIT_LOADED_SYMBOLS) {
		binary->status = SYMBOLS_OVER_LIMIT;
		return;
	}
	if (prefers_stored(finder, binary) &&
	    stored_symbols_load(catalog->trace->machine, binary)) {
		if (binary->kind == BINARY_MODULE)
			binary->name = STR(KERNEL_NAME);
	} else if (binary->kind == BINARY_KERNEL) {
		finder_load_kernel(finder, binary);
	} else if (binary->kind == BINARY_MODULE) {
		catalog_load(catalog, catalog->kernel);
		finder_load_module(finder, catalog->kernel, binary);
	} else if (binary->kind == BINARY_JIT) {
		finder_load_jit(finder, binary);
	} else {
		finder_load_file(finder, binary);
	}
	if (falls_back_on_stored(finder, binary))
		stored_symbols_load(catalog->trace->machine, binary);
	catalog->loaded_symbols += binary->own_symbols.symbols.count;
	// A module's DWARF would need relocating.
	if (finder->wants_dwarf && binary->dwarf_path && binary->kind != BINARY_MODULE)
		binary->debug_info = debug_info_open(binary->dwarf_path);
}

// These maps hold plain numbers, as one more than they are.
static uint32_t remember(struct map *map, const void *key, uint32_t number)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	map_put(map, (uintptr_t)key, (void *)((uintptr_t)number + 1));
	return number;
}

static bool recall(const struct map *map, const void *key, uint32_t *number)
{
	uintptr_t value = (uintptr_t)map_get(map, (uintptr_t)key);

	*number = (uint32_t)value - 1;
	return value != 0;
}

static uint32_t readable_name(struct catalog *catalog, const char *name)
{
	return intern_id(&catalog->names,
			 str_head(demangle(name, catalog->parameters, &catalog->scratch),
				  LIMIT_SYMBOL_BYTES));
}

static uint32_t name_in_dwarf(struct catalog *catalog, const char *text)
{
	uint32_t id;

	if (!text)
		return 0;
	return recall(&catalog->names_by_text, text, &id)
		       ? id
		       : remember(&catalog->names_by_text, text, readable_name(catalog, text));
}

static uint32_t function_place(struct catalog *catalog, const struct binary *binary,
			       const struct symbol *symbol)
{
	const void *identity = symbol ? (const void *)symbol : binary;
	struct place_key key = {binary->id};
	uint32_t id;

	if (recall(&catalog->places_by_symbol, identity, &id))
		return id;
	if (symbol)
		key.symbol = readable_name(catalog, symbol_name(binary->symbols, symbol));
	else if (binary->kind == BINARY_FUNCTION)
		key.symbol = intern_id(&catalog->names, binary->path);
	return remember(&catalog->places_by_symbol, identity,
			place_for(catalog, key, PLACE_UNKNOWN));
}

// The innermost of the places that DWARF tells of at an address in a function.
static uint32_t source_place(struct catalog *catalog, uint32_t function, uint64_t address)
{
	const struct place place = catalog->places.items[function];
	source_frame_list *frames = &catalog->frames;
	struct place_key key = {place.binary->id, intern_id(&catalog->names, place.symbol)};
	uint32_t id = PLACE_UNKNOWN;

	debug_info_frames(place.binary->debug_info, address, catalog->lines, frames);
	for (size_t i = catalog->inlines ? 0 : frames->count - 1; i < frames->count; i++) {
		const struct source_frame *frame = &frames->items[i];

		if (id != PLACE_UNKNOWN) {
			key.symbol = name_in_dwarf(catalog, frame->name);
			key.inlined_into = id;
			key.is_inlined = true;
		}
		// Line 0 is code that the compiler cannot put down to any line.
		key.file = frame->line ? name_in_dwarf(catalog, frame->file) : 0;
		key.line = key.file ? frame->line : 0;
		id = place_for(catalog, key, function);
	}
	return id;
}

uint32_t catalog_place_at(struct catalog *catalog, const struct mapping *mapping, uint64_t address,
			  bool is_return)
{
	struct binary *binary = mapping->binary;

	catalog_load(catalog, binary);
	if (!binary->symbols || !binary_locate(binary, mapping, address, &address))
		return function_place(catalog, binary, NULL);
	if (!binary->debug_info)
		return function_place(catalog, binary, symbol_table_find(binary->symbols, address));
	address -= is_return;
	return source_place(
		catalog,
		function_place(catalog, binary, symbol_table_find(binary->symbols, address)),
		address);
}
