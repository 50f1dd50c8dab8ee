#include "compat/perfwhiz/settings.h"

#include "compat/common/files.h"

void perfcap_settings_deinit(struct perfcap_settings *settings)
{
	arena_deinit(&settings->arena);
}

static bool is_value_character(char c)
{
	return is_word(c) || c == '/' || c == '-' || c == '.';
}

static struct error *take_line(void *self, struct str line)
{
	struct perfcap_settings *settings = self;
	const struct {
		const char *key, **value;
	} known[] = {
		{"perf_data", &settings->perf_data}, {"map", &settings->map},
		{"perf", &settings->perf},           {"rc", &settings->rc},
		{"password", &settings->password},   {"passwordd", &settings->password},
	};
	struct str key, value;
	size_t length = 0;

	if (!config_split(line, &key, &value))
		return NULL;
	while (length < value.length && is_value_character(value.data[length]))
		length++;
	for (size_t i = 0; length && i < COUNT_OF(known); i++)
		if (str_is_any_case(key, known[i].key) && !*known[i].value)
			*known[i].value =
				arena_copy(&settings->arena, str_head(value, length)).data;
	return NULL;
}

struct error *perfcap_settings_fill(struct perfcap_settings *settings, const char *path)
{
	return path_exists(path) ? config_read(path, take_line, settings) : NULL;
}
