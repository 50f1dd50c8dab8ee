#include "symbols/finder.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/folder.h"

#define DEBUG_ROOT "/usr/lib/debug"

static struct error *check_folder(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return error_system(errno, path, "open");
	if (S_ISDIR(status.st_mode))
		return NULL;
	return error_remedy(error_in_file(error_create(ERR_SYSTEM, "it is no folder"), path),
			    "Give --symfs the folder that holds the binaries.");
}

struct error *finder_init(struct finder *finder, const struct symbol_request *request)
{
	SCOPED(input) struct input *input = NULL;
	const char *kallsyms = request->kallsyms;

	finder->wants_dwarf = request->inlines || request->lines;
	for (size_t i = 0; i < request->symfs_count; i++) {
		TRY(check_folder(request->symfs[i]));
		ARRAY_PUSH(finder->symfs, request->symfs[i]);
	}
	if (request->debuginfod)
		TRY(debuginfod_create(&finder->debuginfod));
	if (!kallsyms)
		return NULL;
	TRY(input_open(kallsyms, &input));
	TRY(kallsyms_read(&finder->given.symbols, input));
	finder->given.path = xstrdup(kallsyms);
	return NULL;
}

void finder_deinit(struct finder *finder)
{
	struct kernel_list *lists[] = {&finder->given, &finder->cached, &finder->live};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		kallsyms_deinit(&lists[i]->symbols);
		free(lists[i]->path);
	}
	ARRAY_EACH(paths, finder->flat_paths) {
		ARRAY_EACH(path, *paths)
			free(*path);
		free(paths->items);
	}
	free(finder->flat_paths.items);
	free(finder->symfs.items);
	debuginfod_destroy(finder->debuginfod);
	intern_deinit(&finder->flat_ids);
}

void elf_pair_deinit(struct elf_pair *pair)
{
	elf_file_destroy(pair->code);
	elf_file_destroy(pair->debug);
}

void build_id_write(struct buffer *out, struct str id)
{
	for (size_t i = 0; i < id.length; i++)
		buffer_format(out, "%02x", (uint8_t)id.data[i]);
}

// "FOLDER/.build-id/ab/cdef..."
static char *build_id_path(const char *folder, struct str id)
{
	SCOPED_BUFFER struct buffer hex = {0};

	build_id_write(&hex, id);
	return xformat("%s/.build-id/%.2s/%s", folder, buffer_view(&hex).data, hex.data + 2);
}

char *build_id_cache_entry(struct str id)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (!id.length || (!chosen && !home))
		return NULL;

	SCOPED_FREE char *folder = chosen ? xstrdup(chosen) : xformat("%s/.debug", home);

	return build_id_path(folder, id);
}

struct elf_file *own_vdso(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands over the address as a number.
	const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
	Elf64_Ehdr header;

	if (!image || image[EI_CLASS] != ELFCLASS64)
		return NULL;
	memcpy(&header, image, sizeof(header));

	size_t size = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;

	return elf_file_from_memory((struct str){image, size}, VDSO_NAME);
}

struct search {
	struct finder *finder;
	struct elf_pair found;
	struct str id; // the recording's, or else that of the file that was taken on trust
	bool has_crc;
	uint32_t crc; // that a binary without an id expects of its debug file
	enum binary_status failure;
};

static bool tells_enough(const struct search *search, const struct elf_file *file)
{
	return file && elf_file_has_symtab(file) &&
	       (!search->finder->wants_dwarf || elf_file_has_dwarf(file));
}

static bool is_complete(const struct search *search)
{
	const struct elf_pair *found = &search->found;

	return found->code &&
	       (tells_enough(search, found->code) || tells_enough(search, found->debug));
}

static bool is_same_build(const struct search *search, const struct elf_file *file)
{
	if (search->id.length)
		return build_id_equal(search->id, file->build_id);
	return search->has_crc && elf_file_crc(file) == search->crc;
}

// Takes the file over, and keeps it if it adds something.
static void consider(struct search *search, struct elf_file *file)
{
	struct elf_pair *found = &search->found;

	if (!file)
		return;
	if (!is_same_build(search, file)) {
		search->failure = SYMBOLS_MISMATCHED;
	} else if (!found->code && elf_file_has_code(file)) {
		found->code = TAKE(file);
	} else if (found->debug ? tells_enough(search, file) && !tells_enough(search, found->debug)
				: elf_file_has_symtab(file)) {
		elf_file_destroy(found->debug);
		found->debug = TAKE(file);
	}
	elf_file_destroy(file);
}

static PRINTF_LIKE(2, 3) void try_path(struct search *search, const char *format, ...)
{
	char path[4096];
	va_list args;

	if (is_complete(search))
		return;
	va_start(args, format);

	int length = vsnprintf(path, sizeof(path), format, args);

	va_end(args);
	if (length < (int)sizeof(path))
		consider(search, elf_file_open(path));
}

// Short ids are padded in some recordings, so only the start of one is a key.
static struct str flat_key(struct str id)
{
	return str_head(id, 8);
}

static void list_flat_folder(struct finder *finder, const char *path)
{
	CLEANUP(folder_deinit) struct folder folder = {0};

	// A root folder need not be readable for the paths under it to be.
	error_destroy(folder_list(path, &folder));
	ARRAY_EACH(entry, folder.entries) {
		SCOPED(elf_file) struct elf_file *file = elf_file_open(entry->path);

		if (!file || !file->build_id.length)
			continue;

		uint32_t id = intern_id(&finder->flat_ids, flat_key(file->build_id));
		__typeof__(finder->flat_paths.items) paths = &ARRAY_AT(finder->flat_paths, id);

		ARRAY_PUSH(*paths, xstrdup(entry->path));
	}
}

static void try_flat_folders(struct search *search)
{
	struct finder *finder = search->finder;
	uint32_t id;

	if (!finder->flat_is_listed)
		ARRAY_EACH(symfs, finder->symfs)
			list_flat_folder(finder, *symfs);
	finder->flat_is_listed = true;
	if (intern_find(&finder->flat_ids, flat_key(search->id), &id))
		ARRAY_EACH(path, finder->flat_paths.items[id])
			try_path(search, "%s", *path);
}

static void try_cache(struct search *search, const char *entry)
{
	static const char *const names[] = {"/elf", "/debug", "/vdso", ""};

	for (size_t i = 0; entry && i < COUNT_OF(names); i++)
		try_path(search, "%s%s", entry, names[i]);
}

static void try_caches(struct search *search)
{
	SCOPED_FREE char *entry = build_id_cache_entry(search->id);
	SCOPED_BUFFER struct buffer hex = {0};
	const char *home = getenv("HOME");

	try_cache(search, entry);
	build_id_write(&hex, search->id);
	for (int i = 0; home && i < 2; i++)
		try_path(search, "%s/.cache/debuginfod_client/%s/%s", home, buffer_view(&hex).data,
			 i ? "debuginfo" : "executable");
}

// The places where debuggers look, under one root.
static void try_debug_files(struct search *search, const char *root, const char *path)
{
	int folder_length = (int)(str_basename(str_from(path)).data - path);
	struct str link;

	if (search->id.length) {
		SCOPED_FREE char *by_id = build_id_path(DEBUG_ROOT, search->id);

		try_path(search, "%s%s.debug", root, by_id);
		try_path(search, "%s" DEBUG_ROOT "%s.debug", root, path);
		try_path(search, "%s" DEBUG_ROOT "%s", root, path);
	}
	if (!search->found.code || !elf_file_debug_link(search->found.code, &link, &search->crc))
		return;
	search->has_crc = true;
	try_path(search, "%s%.*s%s", root, folder_length, path, link.data);
	try_path(search, "%s%.*s.debug/%s", root, folder_length, path, link.data);
	try_path(search, "%s" DEBUG_ROOT "%.*s%s", root, folder_length, path, link.data);
}

static struct elf_file *open_here(const struct binary *binary, const char *path)
{
	// A 32-bit process has another vDSO than ours.
	if (!strcmp(path, VDSO_NAME))
		return binary->first_mapping.start > UINT32_MAX ? own_vdso() : NULL;
	return path[0] == '/' ? elf_file_open(path) : NULL;
}

// Without an id, only the user's word or being on the recorded machine vouches for a file.
static void take_on_trust(struct search *search, const struct binary *binary, const char *path)
{
	const struct finder *finder = search->finder;
	SCOPED(elf_file) struct elf_file *file = NULL;

	for (size_t i = 0; !file && i < finder->symfs.count; i++) {
		SCOPED_FREE char *under_root = xformat("%s/%s", finder->symfs.items[i], path);

		file = elf_file_open(under_root);
	}
	if (!file && (file = open_here(binary, path)) && !finder->is_local) {
		search->failure = SYMBOLS_UNVERIFIED;
	} else if (file) {
		struct elf_pair *found = &search->found;
		struct elf_file **slot = elf_file_has_code(file) ? &found->code : &found->debug;

		search->id = file->build_id;
		*slot = TAKE(file);
	}
}

static void try_symfs(struct search *search, const char *symfs, const char *path)
{
	SCOPED_FREE char *entry = build_id_path(symfs, search->id);

	try_path(search, "%s/%s", symfs, path);
	try_path(search, "%s/%s", symfs, str_basename(str_from(path)).data);
	try_cache(search, entry);
}

static void try_server(struct search *search, enum debuginfod_file file)
{
	SCOPED_FREE char *path = debuginfod_fetch(search->finder->debuginfod, search->id, file);

	if (path)
		try_path(search, "%s", path);
}

struct elf_pair finder_search(struct finder *finder, struct binary *binary, const char *path)
{
	struct search search = {finder, .id = binary->build_id, .failure = SYMBOLS_MISSING};

	if (!search.id.length)
		take_on_trust(&search, binary, path);
	if (search.id.length) {
		ARRAY_EACH(symfs, finder->symfs)
			try_symfs(&search, *symfs, path);
		if (!is_complete(&search))
			try_flat_folders(&search);
		if (!search.found.code)
			consider(&search, open_here(binary, path));
		try_caches(&search);
	}
	ARRAY_EACH(symfs, finder->symfs)
		try_debug_files(&search, *symfs, path);
	try_debug_files(&search, "", path);
	if (finder->debuginfod && !search.found.code && binary->kind == BINARY_FILE)
		try_server(&search, DEBUGINFOD_EXECUTABLE);
	if (finder->debuginfod && !tells_enough(&search, search.found.code) &&
	    !tells_enough(&search, search.found.debug))
		try_server(&search, DEBUGINFOD_DEBUG_FILE);
	if (tells_enough(&search, search.found.code) && !tells_enough(&search, search.found.debug))
		elf_file_destroy(TAKE(search.found.debug));
	binary->status = search.failure;
	return search.found;
}

void finder_load_file(struct finder *finder, struct binary *binary)
{
	CLEANUP(elf_pair_deinit)
	struct elf_pair pair = finder_search(finder, binary, binary->path.data);

	binary_load_elf(binary, pair.code, pair.debug);
}

static bool load_jit_map(struct binary *binary, const char *root, struct str path)
{
	SCOPED_FREE char *whole = xformat("%s%.*s", root, STR_ARGS(path));
	SCOPED(input) struct input *input = NULL;
	SCOPED(error) struct error *err = input_open_regular(whole, true, &input);

	if (!err)
		err = jit_map_read(&binary->own_symbols, input);
	if (err) {
		symbol_table_deinit(&binary->own_symbols);
		return false;
	}
	binary->symbols = &binary->own_symbols;
	binary->source = TAKE(whole);
	return true;
}

void finder_load_jit(const struct finder *finder, struct binary *binary)
{
	struct str in_folder = str_skip(binary->path, strlen("/tmp"));
	bool found = false;

	ARRAY_EACH(symfs, finder->symfs)
		found = found || load_jit_map(binary, *symfs, binary->path) ||
			load_jit_map(binary, *symfs, in_folder);
	found = found || (finder->is_local && load_jit_map(binary, "", binary->path));
	binary->status = found ? SYMBOLS_FOUND : SYMBOLS_MISSING;
}
