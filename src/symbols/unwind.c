#include "symbols/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/limits.h"
#include "symbols/expression.h"
#include "symbols/finder.h"

// DWARF's numbers for a machine's registers, and perf's.
struct machine {
	unsigned word_bytes, register_count;
	unsigned stack_pointer, frame_pointer;
	unsigned perf_pc;
	const uint8_t *perf_numbers; // by DWARF number; NULL if they are the same
	bool has_frame_records; // the frame pointer leads to the caller's, and a return address
	uint64_t code_mask; // clears what else a return address carries
};

static const uint8_t x86_64_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
static const uint8_t i386_numbers[] = {0, 2, 3, 1, 7, 6, 4, 5, 8};

static const struct machine x86_64 = {8, 17, 7, 6, 8, x86_64_numbers, true, UINT64_MAX};
static const struct machine x86_32 = {4, 9, 4, 5, 8, i386_numbers, true, UINT32_MAX};
static const struct machine arm64 = {8, 32, 31, 29, 32, NULL, true, (UINT64_C(1) << 48) - 1};
static const struct machine riscv64 = {8, 32, 2, 8, 0, NULL, false, UINT64_MAX};

// How to get the caller's registers at one address. The others keep their values.
struct rule {
	bool is_known, is_outermost, is_signal_frame;
	unsigned return_register, count;
	struct expression frame_address;
	struct saved_register {
		unsigned number;
		struct expression location;
	} saved[];
};

struct frame_tables {
	struct elf_file *code, *debug;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; // for .debug_frame
	bool dwarf_was_sought;
	struct map rules; // by address in the binary
};

void unwinder_deinit(struct unwinder *unwinder)
{
	ARRAY_EACH(each, unwinder->tables) {
		struct frame_tables *tables = *each;

		if (!tables)
			continue;
		dwarf_cfi_end(tables->eh_frame);
		dwarf_end(tables->dwarf);
		elf_file_destroy(tables->code);
		elf_file_destroy(tables->debug);
		map_deinit(&tables->rules);
	}
	free(unwinder->tables.items);
	arena_deinit(&unwinder->arena);
}

static struct frame_tables *tables_of(struct unwinder *unwinder, const struct binary *binary)
{
	struct frame_tables **slot = &ARRAY_AT(unwinder->tables, binary->id);

	if (*slot)
		return *slot;

	struct frame_tables *tables = *slot = ARENA_NEW(&unwinder->arena, struct frame_tables);
	const char *path = binary->code_path;

	if (path && (tables->code = strcmp(path, VDSO_NAME) ? elf_file_open(path) : own_vdso())) {
		tables->eh_frame = dwarf_getcfi_elf(tables->code->elf);
		elf_file_detach(tables->code);
	}
	return tables;
}

// libdw reads all of a file's debug information to get at this one section, so it comes second.
static Dwarf_CFI *debug_frame_of(struct frame_tables *tables, const struct binary *binary)
{
	GElf_Shdr header;

	if (!tables->dwarf_was_sought && binary->kind == BINARY_FILE && binary->source &&
	    (tables->debug = elf_file_open(binary->source))) {
		if (elf_file_section(tables->debug, ".debug_frame", &header))
			tables->dwarf = dwarf_begin_elf(tables->debug->elf, DWARF_C_READ, NULL);
		elf_file_detach(tables->debug);
	}
	tables->dwarf_was_sought = true;
	return tables->dwarf ? dwarf_getcfi(tables->dwarf) : NULL;
}

static const struct rule *compile_rule(struct arena *arena, const struct machine *machine,
				       Dwarf_Frame *frame)
{
	struct saved_register saved[MOST_REGISTERS];
	struct rule rule = {.is_known = true};
	Dwarf_Op *ops, room[3];
	size_t count;

	rule.return_register = (unsigned)dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame);
	if (rule.return_register >= machine->register_count || dwarf_frame_cfa(frame, &ops, &count))
		return ARENA_NEW(arena, struct rule);
	rule.frame_address = expression_copy(arena, ops, count);
	for (unsigned number = 0; number < machine->register_count; number++) {
		if (dwarf_frame_register(frame, (int)number, room, &ops, &count))
			continue;
		if (count)
			saved[rule.count++] =
				(struct saved_register){number, expression_copy(arena, ops, count)};
		// Without operations, a pointer means "undefined", and NULL "unchanged".
		rule.is_outermost |= number == rule.return_register && !count && ops;
	}

	struct rule *kept = arena_alloc(arena, sizeof(rule) + rule.count * sizeof(*saved));

	*kept = rule;
	memcpy(kept->saved, saved, rule.count * sizeof(*saved));
	return kept;
}

static const struct rule *rule_at(struct unwinder *unwinder, const struct machine *machine,
				  const struct mapping *mapping, uint64_t pc)
{
	static const struct rule unknown;
	const struct binary *binary = mapping->binary;
	struct frame_tables *tables = tables_of(unwinder, binary);
	uint64_t address;

	if (binary->kind != BINARY_FILE || !binary_locate(binary, mapping, pc, &address))
		return &unknown;

	const struct rule *rule = map_get(&tables->rules, address);

	if (rule)
		return rule;

	SCOPED_FREE Dwarf_Frame *frame = NULL;

	if (dwarf_cfi_addrframe(tables->eh_frame, address, &frame) &&
	    dwarf_cfi_addrframe(debug_frame_of(tables, binary), address, &frame))
		rule = &unknown;
	else
		rule = compile_rule(&unwinder->arena, machine, frame);
	map_put(&tables->rules, address, (void *)rule);
	return rule;
}

static bool step_by_rule(const struct machine *machine, const struct rule *rule,
			 struct frame_state *state, uint64_t *pc)
{
	uint64_t values[MOST_REGISTERS], known = state->known;

	if (!expression_value(rule->frame_address, state, &state->frame_address))
		return false;
	for (unsigned i = 0; i < rule->count; i++) {
		uint64_t bit = UINT64_C(1) << rule->saved[i].number;

		// After an epilogue's pop, the saved copy is below the stack that was recorded, and
		// the register has its value back.
		if (!expression_contents(rule->saved[i].location, state, &values[i])) {
			values[i] = state->registers[rule->saved[i].number];
			known &= rule->saved[i].number == rule->return_register ? ~bit : known;
		} else {
			known |= bit;
		}
	}
	state->registers[machine->stack_pointer] = state->frame_address;
	for (unsigned i = 0; i < rule->count; i++)
		state->registers[rule->saved[i].number] = values[i];
	state->known = known;
	*pc = state->registers[rule->return_register];
	return known >> rule->return_register & 1;
}

static bool step_by_frame_pointer(const struct machine *machine, struct frame_state *state,
				  uint64_t *pc)
{
	uint64_t record = state->registers[machine->frame_pointer];

	state->registers[machine->stack_pointer] = record + 2 * (uint64_t)machine->word_bytes;
	return machine->has_frame_records &&
	       frame_state_load(state, record, &state->registers[machine->frame_pointer]) &&
	       frame_state_load(state, record + machine->word_bytes, pc);
}

static bool sampled_register(const struct sample *sample, unsigned number, uint64_t *out)
{
	struct cursor cur = sample->registers;
	uint64_t bit = UINT64_C(1) << number;

	cursor_items(&cur, (uint64_t)__builtin_popcountll(sample->register_mask & (bit - 1)), 8);
	*out = cursor_u64(&cur);
	return sample->register_mask & bit && !cursor_overran(&cur);
}

static const struct machine *machine_of(struct str arch, const struct sample *sample)
{
	if (str_is(arch, "x86_64") || (str_starts(arch, "i") && str_ends(arch, "86")))
		return sample->is_32_bit ? &x86_32 : &x86_64;
	if (sample->is_32_bit)
		return NULL;
	return str_is(arch, "aarch64") ? &arm64 : str_is(arch, "riscv64") ? &riscv64 : NULL;
}

enum unwinding unwinder_run(struct unwinder *unwinder, struct str arch, const struct sample *sample,
			    address_list *out)
{
	const struct machine *machine = machine_of(arch, sample);
	uint64_t pc;

	if (!machine || !sampled_register(sample, machine->perf_pc, &pc))
		return UNWOUND_NOTHING;

	struct frame_state state = {.stack = sample->user_stack, .word_bytes = machine->word_bytes};
	const struct mapping *mapping = unwinder->find(unwinder->context, pc);

	for (unsigned i = 0; i < machine->register_count; i++)
		if (sampled_register(sample, machine->perf_numbers ? machine->perf_numbers[i] : i,
				     &state.registers[i]))
			state.known |= UINT64_C(1) << i;
	state.stack_start = state.registers[machine->stack_pointer];
	ARRAY_PUSH(*out, pc);
	for (size_t depth = 1; mapping && depth < LIMIT_STACK_DEPTH; depth++) {
		const struct rule *rule = rule_at(unwinder, machine, mapping, pc);
		uint64_t stack_pointer = state.registers[machine->stack_pointer];

		// The ABIs mark the outermost frame by an undefined return address, or by a zero.
		if (rule->is_outermost ||
		    (!rule->is_known && !state.registers[machine->frame_pointer] &&
		     mapping->binary->code_path))
			return UNWOUND_ALL;
		if (rule->is_known ? !step_by_rule(machine, rule, &state, &pc)
				   : !step_by_frame_pointer(machine, &state, &pc))
			break;
		if (!pc && rule->is_known)
			return UNWOUND_ALL;
		// Only a leaf may have no frame of its own; otherwise this would loop.
		if (state.registers[machine->stack_pointer] < stack_pointer + (depth > 1))
			break;
		// A return address is past its call, and may be past the function's end.
		pc = (pc & machine->code_mask) - !rule->is_signal_frame;
		if ((mapping = unwinder->find(unwinder->context, pc)))
			ARRAY_PUSH(*out, pc);
	}
	return UNWOUND_PART;
}
