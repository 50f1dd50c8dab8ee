#include "readers/readers.h"

#define READER(name) extern const struct reader name##_reader;
#include "readers.inc"
#undef READER

const struct reader *const readers[] = {
#define READER(name) &name##_reader,
#include "readers.inc"
#undef READER
	NULL,
};

static struct error *unknown_format(const struct input *input, struct str head)
{
	SCOPED_BUFFER struct buffer known = {0};

	if (input_damage(input))
		return error_remedy(error_create(ERR_BAD_DATA, "%s", input_damage(input)),
				    "Copy the file again.");
	if (!head.length && !input_is_folder(input))
		return error_remedy(error_create(ERR_BAD_DATA, "it is empty"),
				    "Check that the recording finished, and was copied whole.");
	for (const struct reader *const *reader = readers; *reader; reader++)
		buffer_format(&known, "\n  %s", (*reader)->description);
	return error_remedy(
		error_create(ERR_BAD_DATA, input_is_folder(input)
						   ? "this folder holds no trace"
						   : "it is not a trace of a known format"),
		"The known formats are:%s", buffer_view(&known).data);
}

const struct reader *reader_choose(const struct input *input, struct str head, int least_score)
{
	const struct reader *chosen = NULL;
	int best = least_score - 1;

	for (const struct reader *const *reader = readers; *reader && best < 100; reader++) {
		int score = (*reader)->probe(input, head);

		if (score > best) {
			best = score;
			chosen = *reader;
		}
	}
	return chosen;
}

struct error *trace_open(struct input *input, const struct trace_request *request,
			 struct trace **out)
{
	struct str head;

	TRY(input_head(input, &head));

	const struct reader *chosen = reader_choose(input, head, 1);

	if (!chosen)
		return error_in_file(unknown_format(input, head), input_name(input));
	return trace_create(chosen, input, request, out);
}
