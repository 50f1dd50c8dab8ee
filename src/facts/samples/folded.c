#include "facts/samples/folded.h"

struct label {
	uint32_t number; // one more than its id
	bool is_focus;
};

struct folding {
	struct folded_stacks *out;
	const struct catalog *catalog;
	const struct fold_request *request;
	ARRAY(struct label) of_place;
	frame_list places, labels;
	struct buffer text;
};

void folded_stacks_deinit(struct folded_stacks *self)
{
	stack_tree_deinit(&self->tree);
	intern_deinit(&self->labels);
}

static uint32_t label_of_text(struct folding *folding)
{
	struct buffer *text = &folding->text;

	for (size_t i = 0; i < text->length; i++)
		if (text->data[i] == ';')
			text->data[i] = ':';
	return intern_id(&folding->out->labels, buffer_view(text));
}

static uint32_t label_of_group(struct folding *folding, const struct group *group)
{
	folding->text.length = 0;
	buffer_str(&folding->text, group->name.data ? group->name : STR("[unknown]"));
	return label_of_text(folding);
}

// A frame without a symbol goes by its binary, in brackets.
static struct label label_of_place(struct folding *folding, uint32_t id)
{
	struct label *label = &ARRAY_AT(folding->of_place, id);
	const struct place *place = &folding->catalog->places.items[id];
	struct buffer *text = &folding->text;

	if (LIKELY(label->number))
		return *label;

	struct str binary = place->binary->name.data ? place->binary->name : STR("unknown");

	text->length = 0;
	if (place->symbol.data || str_starts(binary, "["))
		buffer_str(text, place->symbol.data ? place->symbol : binary);
	else
		buffer_format(text, "[%.*s]", STR_ARGS(binary));
	label->is_focus = str_equal(buffer_view(text), folding->request->focus);
	if (place->file.data)
		buffer_format(text, " %.*s:%u", STR_ARGS(str_basename(place->file)), place->line);
	label->number = label_of_text(folding) + 1;
	return *label;
}

// Returns false for a stack without the focus. `places` starts with its owner.
static bool label_stack(struct folding *folding, struct stack_owner owner)
{
	const struct fold_request *request = folding->request;
	const frame_list *places = &folding->places;
	frame_list *labels = &folding->labels;
	size_t first = 1, end = places->count;
	bool is_reversed = request->focus.data ? request->wants_callers : request->is_inverted;

	if (request->focus.data) {
		size_t at = 1;

		while (at < end && !label_of_place(folding, places->items[at]).is_focus)
			at++;
		if (at == end)
			return false;
		first = is_reversed ? 1 : at;
		end = is_reversed ? at + 1 : end;
	}
	labels->count = 0;
	if (!is_reversed)
		ARRAY_PUSH(*labels, owner.event->index);
	if (owner.group && (is_reversed || !request->focus.data))
		ARRAY_PUSH(*labels, label_of_group(folding, owner.group));
	for (size_t i = first; i < end; i++)
		ARRAY_PUSH(*labels, label_of_place(folding, places->items[i]).number - 1);
	if (is_reversed) {
		ARRAY_PUSH(*labels, owner.event->index);
		frame_list_reverse(labels);
	}
	return true;
}

void folded_stacks_fill(struct folded_stacks *self, struct samples *samples,
			const struct sample_facts *facts, const struct fold_request *request)
{
	struct folding folding = {.out = self, .catalog = facts->catalog, .request = request};
	struct stack_tree *tree = samples_stacks(samples);

	ARRAY_EACH(stack, tree->stacks) {
		struct stack_owner owner = samples_stack_owner(samples, stack->root_frame);

		if (!owner.is_chosen)
			continue;
		stack_tree_prefetch_after(tree, stack);
		stack_tree_path(tree, stack->leaf, &folding.places);
		if (label_stack(&folding, owner))
			stack_tree_add(&self->tree, &folding.labels, stack->sum);
	}
	stack_tree_deinit(tree);
	stack_tree_settle(&self->tree);
	free(folding.of_place.items);
	free(folding.places.items);
	free(folding.labels.items);
	buffer_deinit(&folding.text);
}

void folded_stacks_prune(struct folded_stacks *self, const struct sample_facts *facts,
			 double least_share)
{
	struct stack_tree *tree = &self->tree, pruned = {0};
	SCOPED_FREE struct sample_sum *totals = stack_tree_totals(tree);
	SCOPED_FREE struct sample_sum *wholes = xcalloc(facts->events.count, sizeof(*wholes));
	frame_list frames = {0};

	ARRAY_EACH(stack, tree->stacks)
		sample_sum_add(&wholes[stack->root_frame], stack->sum);
	ARRAY_EACH(stack, tree->stacks) {
		const struct sampled_event *event = facts->events.items[stack->root_frame];
		double least = least_share * (double)sampled_weight(event, wholes[event->index]);
		size_t dropped = 0;

		stack_tree_prefetch_after(tree, stack);
		for (uint32_t id = stack->leaf;
		     id != NO_NODE && (double)sampled_weight(event, totals[id]) < least;
		     id = tree->nodes.items[id].parent)
			dropped += tree->nodes.items[id].length;
		stack_tree_path(tree, stack->leaf, &frames);
		frames.count = MAX(frames.count - dropped, 2);
		stack_tree_add(&pruned, &frames, stack->sum);
	}
	free(frames.items);
	stack_tree_deinit(tree);
	*tree = pruned;
	stack_tree_settle(tree);
}

void folded_stacks_write(const struct folded_stacks *self, const frame_list *frames,
			 struct buffer *out)
{
	for (size_t i = 1; i < frames->count; i++) {
		if (i > 1)
			buffer_char(out, ';');
		buffer_str(out, intern_text(&self->labels, frames->items[i]));
	}
}
