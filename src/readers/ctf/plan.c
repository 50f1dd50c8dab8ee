#include "readers/ctf/plan.h"

enum { LONGEST_COPIED_TEXT = 64 };

struct planner {
	struct ctf_schema *schema;
	ARRAY(struct ctf_run) runs;
	ARRAY(struct ctf_pick) numbers, texts; // of the open run
	uint64_t align, bits;
};

static void close_run(struct planner *planner, const struct ctf_node *then)
{
	size_t numbers = planner->numbers.count, count = numbers + planner->texts.count;
	struct ctf_pick *picks = arena_alloc(&planner->schema->arena, count * sizeof(*picks));

	for (size_t i = 0; i < count; i++)
		picks[i] =
			i < numbers ? planner->numbers.items[i] : planner->texts.items[i - numbers];
	ARRAY_PUSH(planner->runs, (struct ctf_run){.align = planner->align,
						   .bits = planner->bits,
						   .numbers = picks,
						   .texts = picks + numbers,
						   .end = picks + count,
						   .then = then});
	planner->numbers.count = planner->texts.count = 0;
	planner->align = 1;
	planner->bits = 0;
}

// An offset within a run is known only for alignments up to the run's own.
static void add_alignment(struct planner *planner, uint64_t align)
{
	if (align > planner->align && (planner->bits || planner->texts.count))
		close_run(planner, NULL);
	planner->align = MAX(planner->align, align);
	planner->bits = ctf_align(planner->bits, align);
}

static void add_field(struct planner *planner, const struct ctf_node *node)
{
	bool is_number = ctf_node_is_number(node) && !node->type->is_reversed;
	bool can_pick = (is_number || ctf_node_is_utf8(node)) && node->slot < CTF_STREAM_SLOT;

	if (node->fixed_bits == CTF_VARIABLE || (node->is_wanted && !can_pick)) {
		close_run(planner, node);
		return;
	}
	add_alignment(planner, node->align);

	struct ctf_pick pick = {node->bits, (uint32_t)(node->fixed_bits / 8), node->slot};

	pick.bits.offset = planner->bits;
	planner->bits += node->fixed_bits;
	if (node->is_wanted && is_number)
		ARRAY_PUSH(planner->numbers, pick);
	else if (node->is_wanted)
		ARRAY_PUSH(planner->texts, pick);
}

struct ctf_run ctf_plan_create(const struct ctf_layout *layout)
{
	struct planner planner = {.schema = layout->schema, .align = 1};

	for (size_t scope = CTF_COMMON_CONTEXT; scope < CTF_SCOPE_COUNT; scope++) {
		const struct ctf_node *root = layout->scopes[scope];

		if (root)
			add_alignment(&planner, root->align);
		for (size_t i = 0; root && i < root->child_count; i++)
			add_field(&planner, &root->children[i]);
	}
	close_run(&planner, NULL);

	struct ctf_run *runs = ctf_schema_keep(layout->schema, planner.runs.items,
					       planner.runs.count, sizeof(*runs));

	for (size_t i = 1; i < planner.runs.count; i++)
		runs[i - 1].next = &runs[i];
	free(planner.runs.items);
	free(planner.numbers.items);
	free(planner.texts.items);
	return runs[0];
}

bool ctf_plan_is_plain(const struct ctf_run *run)
{
	for (const struct ctf_pick *pick = run->numbers; pick < run->texts; pick++)
		if (pick->bits.is_big_endian || pick->bits.offset % 8)
			return false;
	for (const struct ctf_pick *pick = run->texts; pick < run->end; pick++)
		if (pick->text_bytes > LONGEST_COPIED_TEXT)
			return false;
	return !run->next && run->align <= 8 && run->bits % 8 == 0;
}

uint32_t ctf_plan_text_slots(const struct ctf_run *run)
{
	uint32_t slots = 0;

	for (const struct ctf_pick *pick = run->texts; pick < run->end; pick++)
		slots += (uint32_t)ctf_slots_for(pick->text_bytes);
	return slots;
}
