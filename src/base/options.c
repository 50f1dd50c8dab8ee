#include "base/options.h"

#include <inttypes.h>

#include "base/units.h"

void options_deinit(struct options *options)
{
	free(options->given.items);
	*options = (struct options){0};
}

const char *options_nth(const struct options *options, const char *name, size_t index)
{
	for (size_t i = 0; options && i < options->given.count; i++)
		if (!strcmp(options->given.items[i].spec->name, name) && index-- == 0)
			return options->given.items[i].value;
	return NULL;
}

const char *options_text(const struct options *options, const char *name)
{
	for (size_t i = options ? options->given.count : 0; i-- > 0;)
		if (!strcmp(options->given.items[i].spec->name, name))
			return options->given.items[i].value;
	return NULL;
}

struct error *options_int(const struct options *options, const char *name, int64_t least,
			  int64_t *out)
{
	const char *text = options_text(options, name);
	int64_t value;

	if (!text)
		return NULL;
	if (!str_to_int(str_from(text), &value) || value < least)
		return error_create(ERR_USAGE,
				    "--%s needs a whole number from %" PRId64 " up, not '%s'", name,
				    least, text);
	*out = value;
	return NULL;
}

struct error *options_duration(const struct options *options, const char *name, int64_t *out_ns)
{
	const char *text = options_text(options, name);

	if (text && !duration_parse(str_from(text), out_ns))
		return error_remedy(
			error_create(ERR_USAGE, "--%s: '%s' is not a duration", name, text),
			"Give a number and a unit, such as 1.5s, 200ms or 50us.");
	return NULL;
}

void options_set(struct options *options, const struct option_spec *spec, const char *value)
{
	ARRAY_PUSH(options->given, (struct option_value){spec, value});
}

const struct option_spec *option_spec_find(const struct option_spec *list, struct str name)
{
	for (; list && list->name; list++)
		if (str_is(name, list->name))
			return list;
	return NULL;
}
