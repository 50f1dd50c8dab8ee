#include "compat/delta/config.h"

#include <inttypes.h>

#include "compat/common/files.h"
#include "model/sequence.h"

enum section { SECTION_OTHER, SECTION_DEFAULT, SECTION_CHOSEN, SECTION_COUNT };

struct parser {
	const struct delta_config *config;
	enum section section;
	bool has_section;
	struct buffer orders[SECTION_COUNT], skims[SECTION_COUNT];
	struct buffer *continued; // the value that an indented line adds to, or NULL
	size_t indent; // of the last key
};

static void parser_deinit(struct parser *parser)
{
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		buffer_deinit(&parser->orders[i]);
		buffer_deinit(&parser->skims[i]);
	}
}

void delta_config_deinit(struct delta_config *config)
{
	free(config->order.items);
	arena_deinit(&config->arena);
}

const char *delta_config_default_path(void)
{
	const char *path = getenv("DELTA_PROCESSOR_CONF");

	return path && *path ? path : "/etc/delta_processor.conf";
}

static struct str without_comment(struct str line)
{
	for (size_t at = 0; at < line.length; at++)
		if ((line.data[at] == '#' || line.data[at] == ';') &&
		    (!at || is_space(line.data[at - 1])))
			return str_head(line, at);
	return line;
}

static void start_section(struct parser *parser, struct str name)
{
	parser->section = str_is_any_case(name, parser->config->section) ? SECTION_CHOSEN
			  : str_is_any_case(name, "DEFAULT")             ? SECTION_DEFAULT
									 : SECTION_OTHER;
	parser->has_section |= parser->section == SECTION_CHOSEN;
	parser->continued = NULL;
}

static struct error *take_line(void *self, struct str line)
{
	struct parser *parser = self;
	struct str text = str_trim(without_comment(line)), key, value;

	if (!text.length)
		return NULL;

	size_t indent = (size_t)(text.data - line.data);

	if (parser->continued && indent > parser->indent && !str_contains(text, "=") &&
	    text.data[0] != '[') {
		buffer_str(parser->continued, text);
	} else if (text.data[0] == '[' && str_cut(str_skip(text, 1), "]", &key, NULL)) {
		start_section(parser, str_trim(key));
	} else if (config_split(text, &key, &value)) {
		parser->indent = indent;
		parser->continued = str_is_any_case(key, "order") ? &parser->orders[parser->section]
				    : str_is_any_case(key, parser->config->skim_key)
					    ? &parser->skims[parser->section]
					    : &parser->orders[SECTION_OTHER];
		parser->continued->length = 0;
		buffer_str(parser->continued, value);
	} else if (parser->section == SECTION_CHOSEN) {
		return error_remedy(error_create(ERR_BAD_DATA, "'%.*s' is not a setting",
						 STR_ARGS(str_head(text, 40))),
				    "Write key = value, and indent a line that continues one.");
	}
	return NULL;
}

static struct str chosen_value(struct delta_config *config, struct buffer *values)
{
	struct buffer *value =
		&values[values[SECTION_CHOSEN].length ? SECTION_CHOSEN : SECTION_DEFAULT];

	return value->length ? arena_copy(&config->arena, buffer_view(value)) : STR_UNKNOWN;
}

static struct error *conclude(struct delta_config *config, struct parser *parser)
{
	struct str rest = chosen_value(config, parser->orders);

	if (!parser->has_section)
		return error_remedy(
			error_create(ERR_BAD_DATA, "it has no section [%s]", config->section),
			"Add it, or choose the other with -t.");
	config->skim = chosen_value(config, parser->skims);
	for (struct str name;
	     config->order.count <= SEQUENCE_MAX_EVENTS && str_split(&rest, '|', &name);)
		if (str_trim(name).length)
			ARRAY_PUSH(config->order, str_trim(name));
	if (config->order.count >= 2 && config->order.count <= SEQUENCE_MAX_EVENTS)
		return NULL;
	return error_remedy(error_create(ERR_BAD_DATA, "[%s] needs an order of 2 to %d events",
					 config->section, SEQUENCE_MAX_EVENTS),
			    "Write one such as: order = kvm_exit|sys_exit_ppoll");
}

struct error *delta_config_read(struct delta_config *config, const char *path, int64_t type)
{
	CLEANUP(parser_deinit) struct parser parser = {config};

	if (type != 0 && type != 1)
		return error_remedy(error_create(ERR_BAD_DATA, "unknown type %" PRId64, type),
				    "Give -t 0 for Native, or -t 1 for Threads.");
	config->path = path;
	config->section = type ? "Threads" : "Native";
	config->skim_key = type ? "skim_threads" : "skim_native";
	TRY(config_read(path, take_line, &parser));
	return error_in_file(conclude(config, &parser), path);
}
