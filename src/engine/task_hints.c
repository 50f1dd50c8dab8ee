#include "engine/task_hints.h"

#include "base/escape.h"
#include "base/pattern.h"

static void hint_at(const char *text, const struct naming *naming, const struct model *model,
		    struct result *result)
{
	SCOPED(pattern) struct pattern *pattern = NULL;
	SCOPED(error) struct error *err = pattern_create(str_from(text), "--task", &pattern);
	SCOPED_BUFFER struct buffer literal = {0};
	SCOPED_BUFFER struct buffer quoted = {0};
	struct str extra = STR_UNKNOWN, missed = STR_UNKNOWN;
	// As patterns these mean "one or more g" and "any of these letters", which nobody wants.
	bool is_name = strstr(text, "++") || (text[0] == '[' && str_ends(str_from(text), "]"));

	if (err)
		return;
	ARRAY_EACH(task, model->tasks.all) {
		struct str name = naming_label(naming, *task);
		bool holds_text = str_contains(name, text);

		is_name |= holds_text;
		if (name.data && holds_text != pattern_matches(pattern, name))
			*(holds_text ? &missed : &extra) = name;
	}
	if (!is_name || (!extra.data && !missed.data))
		return;
	escape_pattern(&literal, str_from(text));
	escape_shell(&quoted, buffer_view(&literal));
	result_note(result,
		    "--task is a regular expression, so '%s' %s %.*s; for the name itself, write "
		    "--task %s",
		    text, missed.data ? "does not match" : "matches",
		    STR_ARGS(missed.data ? missed : extra), buffer_view(&quoted).data);
}

void hint_at_task_patterns(const struct options *options, const struct naming *naming,
			   const struct model *model, struct result *result)
{
	const char *text;

	for (size_t i = 0; (text = options_nth(options, "task", i)); i++)
		if (strpbrk(text, ".+*?[({"))
			hint_at(text, naming, model, result);
}
