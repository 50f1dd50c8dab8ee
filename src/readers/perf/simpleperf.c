// The symbols that simpleperf stores in a recording: for each binary, those that have samples.
#include "readers/common/wire.h"
#include "readers/perf/header.h"
#include "trace/machine.h"

enum file_type { FILE_KERNEL, FILE_MODULE, FILE_ELF, FILE_DEX, FILE_SYMBOL_MAP, FILE_UNKNOWN };

struct file {
	struct str path;
	uint64_t type;
	uint64_t lowest_address; // of its code
	uint64_t lowest_offset; // where that is: in the file, or in a module's memory
	bool has_offset;
	size_t first_symbol;
};

static void add_symbol(struct machine *machine, struct arena *arena, uint64_t address,
		       uint32_t size, struct str name)
{
	// Size 0 would reach to the next of these few symbols.
	if (size && name.length)
		ARRAY_PUSH(machine->symbols, (struct machine_symbol){(int64_t)address, size,
								     arena_copy(arena, name)});
}

// The older section's entry. What follows the symbols depends on the type, and came with time.
static bool read_packed(struct cursor cur, struct machine *machine, struct arena *arena,
			struct file *file)
{
	file->path = cursor_text(&cur);
	file->type = cursor_u32(&cur);
	file->lowest_address = cursor_u64(&cur);
	for (uint32_t left = cursor_u32(&cur); left && !cursor_overran(&cur); left--) {
		uint64_t address = cursor_u64(&cur);
		uint32_t size = cursor_u32(&cur);

		add_symbol(machine, arena, address, size, cursor_text(&cur));
	}
	file->has_offset = file->type != FILE_DEX && cursor_left(&cur) >= sizeof(uint64_t);
	file->lowest_offset = file->has_offset ? cursor_u64(&cur) : 0;
	return !cursor_overran(&cur);
}

static bool read_message(struct str message, struct machine *machine, struct arena *arena,
			 struct file *file)
{
	enum { PATH = 1, TYPE, LOWEST_ADDRESS, SYMBOL, ELF_FILE = 6, MODULE, OFFSET = 1 };
	enum { ADDRESS = 1, SIZE, NAME };
	struct wire wire = wire_over(message);

	for (struct wire_field field; wire_next(&wire, &field);) {
		if (field.number == SYMBOL) {
			add_symbol(machine, arena, wire_int(field.bytes, ADDRESS),
				   (uint32_t)wire_int(field.bytes, SIZE),
				   wire_bytes(field.bytes, NAME));
		} else if (field.number == PATH) {
			file->path = field.bytes;
		} else if (field.number == TYPE) {
			file->type = field.value;
		} else if (field.number == LOWEST_ADDRESS) {
			file->lowest_address = field.value;
		} else if (field.number == ELF_FILE || field.number == MODULE) {
			file->has_offset = true;
			file->lowest_offset = wire_int(field.bytes, OFFSET);
		}
	}
	return !wire.is_damaged;
}

static void add_binary(struct machine *machine, struct arena *arena, const struct file *file)
{
	bool has_offset = file->has_offset && file->lowest_offset != UINT64_MAX;
	bool is_moved = (file->type == FILE_ELF && !path_is_android_jit(file->path)) ||
			file->type == FILE_MODULE;
	uint64_t shift =
		is_moved ? (has_offset ? file->lowest_offset : 0) - file->lowest_address : 0;
	size_t count = machine->symbols.count - file->first_symbol;

	for (size_t i = file->first_symbol; i < machine->symbols.count; i++)
		machine->symbols.items[i].start =
			(int64_t)((uint64_t)machine->symbols.items[i].start + shift);
	if (count)
		ARRAY_PUSH(machine->binaries,
			   (struct machine_binary){
				   arena_copy(arena, file->path),
				   .symbol_count = (int64_t)count,
				   .is_of_any_build = true,
				   .base = file->type == FILE_SYMBOL_MAP ? BASE_MEMORY
					   : file->type == FILE_MODULE || (is_moved && !has_offset)
						   ? BASE_MAPPING
						   : BASE_USUAL,
			   });
}

static void *move_to_arena(struct arena *arena, void *items, size_t size)
{
	void *copy = arena_alloc(arena, size);

	if (size)
		memcpy(copy, items, size);
	free(items);
	return copy;
}

void simpleperf_add_symbols(struct trace *trace, struct cursor section, bool is_protobuf)
{
	struct arena *arena = &trace->arena;
	struct machine *machine = ARENA_NEW(arena, struct machine);
	bool is_whole = true;

	machine_init(machine);
	while (is_whole && cursor_left(&section)) {
		struct str entry = cursor_str(&section, cursor_u32(&section));
		struct file file = {.first_symbol = machine->symbols.count};

		is_whole =
			entry.data &&
			(is_protobuf
				 ? read_message(entry, machine, arena, &file)
				 : read_packed(cursor_over(entry.data, entry.length, section.swap),
					       machine, arena, &file));
		if (is_whole)
			add_binary(machine, arena, &file);
	}
	trace_note(trace, ANOMALY_BAD_METADATA, !is_whole, "simpleperf's list of symbols");
	machine->binaries.items =
		move_to_arena(arena, machine->binaries.items,
			      machine->binaries.count * sizeof(struct machine_binary));
	machine->symbols.items =
		move_to_arena(arena, machine->symbols.items,
			      machine->symbols.count * sizeof(struct machine_symbol));
	trace->machine = machine;
}
