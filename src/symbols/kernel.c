// The symbols of the kernel and its modules. They load at another address on every boot, so those
// of any list or file are moved to where the recording saw them.
#include "symbols/finder.h"

enum { PAGE_BYTES = 4096, MOST_NOTE_BYTES = 64 << 10 };

static bool has_build_id(const char *notes_path, struct str id)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED_BUFFER struct buffer notes = {0};
	SCOPED(error) struct error *err = input_open_regular(notes_path, false, &input);

	if (!err)
		err = input_read_all(input, MOST_NOTE_BYTES, &notes);
	return !err && build_id_equal(id, elf_notes_build_id(buffer_view(&notes)));
}

static bool is_running(const struct finder *finder, const struct binary *kernel)
{
	return kernel->build_id.length ? has_build_id("/sys/kernel/notes", kernel->build_id)
				       : finder->is_local;
}

static void read_list(struct kernel_list *list, const char *path)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED(error) struct error *err = input_open_regular(path, true, &input);

	if (!err)
		err = kallsyms_read(&list->symbols, input);
	if (!err)
		list->path = xstrdup(path);
	else
		kallsyms_deinit(&list->symbols);
}

static const struct kernel_list *live_list(struct finder *finder, const struct binary *kernel)
{
	if (!finder->live.was_sought && is_running(finder, kernel))
		read_list(&finder->live, "/proc/kallsyms");
	finder->live.was_sought = true;
	return &finder->live;
}

static const struct kernel_list *cached_list(struct finder *finder, const struct binary *kernel)
{
	SCOPED_FREE char *entry = build_id_cache_entry(kernel->build_id);

	if (!finder->cached.was_sought && entry) {
		SCOPED_FREE char *path = xformat("%s/kallsyms", entry);

		read_list(&finder->cached, path);
	}
	finder->cached.was_sought = true;
	return &finder->cached;
}

// The recording maps "[kernel.kallsyms]_text", with that symbol's address as the offset. The
// mapping ends at `_etext` or `_edata`, which tells one build from another; but older perf runs it
// on to the first module, or to the end of memory.
static bool relocate(struct binary *kernel, const struct kernel_marks *marks)
{
	enum { LARGEST_KERNEL = 256 << 20 };
	const uint64_t x86_modules_start = 0xffffffffc0000000;
	const struct mapping *mapping = &kernel->first_mapping;
	uint64_t mark = str_ends(kernel->path, "_stext") ? marks->stext : marks->text;
	uint64_t size = mapping->end - mapping->start;

	kernel->bias = mark && mapping->offset ? mark - mapping->offset : 0;
	if (!mark || !marks->etext || !size || size >= LARGEST_KERNEL ||
	    mapping->end >= x86_modules_start)
		return true;
	return size == marks->etext - mark || size == marks->edata - mark;
}

static bool use_table(struct binary *binary, const struct kernel_list *list,
		      const struct symbol_table *table)
{
	binary->symbols = table;
	binary->source = xstrdup(list->path);
	binary->status = SYMBOLS_FOUND;
	binary->name = STR(KERNEL_NAME);
	return true;
}

static bool use_list(struct binary *kernel, const struct kernel_list *list)
{
	if (!list->path)
		return false;
	if (relocate(kernel, &list->symbols.marks))
		return use_table(kernel, list, &list->symbols.core);
	kernel->status = SYMBOLS_MISMATCHED;
	return false;
}

static void note_mark(void *marks, const struct elf_symbol *symbol)
{
	kernel_marks_note(marks, str_from(symbol->name), symbol->address);
}

static void load_vmlinux(struct finder *finder, struct binary *kernel)
{
	CLEANUP(elf_pair_deinit) struct elf_pair pair = finder_search(finder, kernel, "vmlinux");
	const struct elf_file *file = pair.debug ? pair.debug : pair.code;
	struct kernel_marks marks = {0};

	if (!file)
		return;
	elf_file_each_symbol(file, note_mark, &marks);
	if (!marks.text && !marks.stext)
		return;
	marks.etext = 0; // the file is known to be the right one
	relocate(kernel, &marks);
	binary_load_elf(kernel, NULL, file);
}

void finder_load_kernel(struct finder *finder, struct binary *kernel)
{
	kernel->status = SYMBOLS_MISSING;
	if (finder->given.path) {
		use_list(kernel, &finder->given);
		return;
	}
	// Without the kernel's address, only the user can vouch for a list.
	if (!kernel->first_mapping.offset)
		return;
	// The cached copy is read ten times as fast as the kernel writes a new one.
	if (!use_list(kernel, cached_list(finder, kernel)) &&
	    !use_list(kernel, live_list(finder, kernel)))
		load_vmlinux(finder, kernel);
}

static bool use_module_of(struct binary *module, const struct kernel_list *list)
{
	const struct symbol_table *table = kallsyms_module(&list->symbols, module->module);
	const struct mapping *mapping = &module->first_mapping;

	if (!table || !table->symbols.count)
		return false;

	// A module's first function lies in its first page.
	uint64_t first = table->symbols.items[0].start;

	module->bias = first - first % PAGE_BYTES - mapping->start;
	if (mapping->start % PAGE_BYTES)
		module->bias = 0;
	return use_table(module, list, table);
}

static bool is_loaded(const struct binary *module)
{
	SCOPED_FREE char *notes =
		xformat("/sys/module/%.*s/notes/.note.gnu.build-id", STR_ARGS(module->module));

	return !module->build_id.length || has_build_id(notes, module->build_id);
}

void finder_load_module(struct finder *finder, const struct binary *kernel, struct binary *module)
{
	if (finder->given.path && kernel->status == SYMBOLS_FOUND &&
	    use_module_of(module, &finder->given))
		return;
	if (!finder->given.path && is_loaded(module) &&
	    use_module_of(module, live_list(finder, kernel)))
		return;
	finder_load_file(finder, module);
	module->bias = -module->first_mapping.start;
	// The cached list may be older than a module that was rebuilt, so it is the last resort.
	if (!module->symbols && module->status != SYMBOLS_MISMATCHED && !finder->given.path)
		use_module_of(module, cached_list(finder, kernel));
}
