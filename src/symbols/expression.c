#include "symbols/expression.h"

#include <dwarf.h>

enum { MOST_OPERATIONS = 32 };

bool frame_state_load(const struct frame_state *state, uint64_t address, uint64_t *out)
{
	struct cursor cur = state->stack;

	cursor_skip(&cur, address - state->stack_start);
	*out = cursor_uint(&cur, state->word_bytes);
	return !cursor_overran(&cur);
}

struct expression expression_copy(struct arena *arena, const Dwarf_Op *ops, size_t count)
{
	if (!count || count > MOST_OPERATIONS)
		return (struct expression){0};
	return (struct expression){
		memcpy(arena_alloc(arena, count * sizeof(*ops)), ops, count * sizeof(*ops)), count};
}

static bool register_plus(const struct frame_state *state, uint64_t number, uint64_t offset,
			  uint64_t *out)
{
	if (number >= MOST_REGISTERS || !(state->known >> number & 1))
		return false;
	*out = state->registers[number] + offset;
	return true;
}

// The operations that push a value and take none.
static bool operand(const Dwarf_Op *op, const struct frame_state *state, uint64_t *out)
{
	if (op->atom == DW_OP_call_frame_cfa)
		*out = state->frame_address;
	else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return register_plus(state, op->number, op->atom == DW_OP_bregx ? op->number2 : 0,
				     out);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return register_plus(state, op->atom - (unsigned)DW_OP_breg0, op->number, out);
	else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*out = op->atom - (unsigned)DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*out = op->number;
	else
		return false;
	return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

bool expression_value(struct expression expression, const struct frame_state *state, uint64_t *out)
{
	uint64_t stack[MOST_OPERATIONS];
	size_t depth = 0;

	for (size_t i = 0; i < expression.count; i++) {
		const Dwarf_Op *op = &expression.ops[i];

		if (depth && op->atom == DW_OP_plus_uconst) {
			stack[depth - 1] += op->number;
		} else if (depth && op->atom == DW_OP_deref) {
			if (!frame_state_load(state, stack[depth - 1], &stack[depth - 1]))
				return false;
		} else if (operand(op, state, &stack[depth])) {
			depth++;
		} else if (depth >= 2 && combine(op->atom, &stack[depth - 2], stack[depth - 1])) {
			depth--;
		} else if (op->atom != DW_OP_stack_value) {
			return false;
		}
	}
	if (depth)
		*out = stack[depth - 1];
	return depth > 0;
}

bool expression_contents(struct expression expression, const struct frame_state *state,
			 uint64_t *out)
{
	if (!expression_value(expression, state, out))
		return false;

	unsigned last = expression.ops[expression.count - 1].atom;

	return last == DW_OP_stack_value || last == DW_OP_regx ||
	       frame_state_load(state, *out, out);
}
