#include "compat/wrstat/config.h"

#include "cli/console.h"
#include "compat/common/files.h"

void wrstat_config_deinit(struct wrstat_config *config)
{
	intern_deinit(&config->modules);
	intern_deinit(&config->app_filters);
	intern_deinit(&config->sym_filters);
}

// Takes a word off `*rest`, without its quotes. False if one is never closed.
static bool take_word(struct str *rest, struct buffer *word)
{
	bool is_quoted = false;

	word->length = 0;
	for (*rest = str_trim(*rest); rest->length && (is_quoted || !is_space(rest->data[0]));
	     *rest = str_skip(*rest, 1)) {
		if (rest->data[0] == '"')
			is_quoted = !is_quoted;
		else
			buffer_char(word, rest->data[0]);
	}
	return !is_quoted;
}

static struct error *take_line(void *self, struct str line)
{
	struct wrstat_config *config = self;
	SCOPED_BUFFER struct buffer word = {0};

	take_word(&line, &word);

	struct str key = buffer_view(&word);
	struct intern *values = str_is_any_case(key, "modules")               ? &config->modules
				: str_is_any_case(key, "oprofile_app_filter") ? &config->app_filters
				: str_is_any_case(key, "oprofile_sym_filter") ? &config->sym_filters
									      : NULL;

	if (!values)
		return NULL;
	intern_deinit(values);
	*values = (struct intern){0};
	while (line.length) {
		if (!take_word(&line, &word))
			return error_remedy(error_create(ERR_BAD_DATA, "a quote is never closed"),
					    "Put double quotes around each value that has spaces.");
		if (word.length)
			intern_id(values, buffer_view(&word));
	}
	return NULL;
}

struct error *wrstat_config_read(struct wrstat_config *config, const char *path)
{
	return config_read(path, take_line, config);
}

bool wrstat_config_check_modules(const struct wrstat_config *config)
{
	bool has_oprofile = false;

	ARRAY_EACH(module, config->modules.texts) {
		if (str_is_any_case(*module, "oprofile"))
			has_oprofile = true;
		else
			console_warn("the module %s is skipped: only oprofile is replaced",
				     module->data);
	}
	if (!has_oprofile)
		console_warn(WRSTAT_CONFIG
			     " lacks the line 'modules oprofile', so nothing is drawn");
	return has_oprofile;
}
