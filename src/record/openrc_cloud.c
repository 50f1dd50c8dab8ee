// clouds.yaml and secure.yaml, found as OpenStack's own clients find them. A cloud's keys are the
// OS_ variables in lower case, and some are grouped under `auth`.
#include <ctype.h>
#include <unistd.h>
#include <yaml.h>

#include "record/openrc.h"

enum { LONGEST_FILE = 256 << 10, MOST_MAPPINGS = 64 };

struct cloud_reading {
	struct openrc *rc;
	yaml_document_t document;
	int mappings; // aliases can make a cycle
};

static struct str text_of(const yaml_node_t *node)
{
	if (!node || node->type != YAML_SCALAR_NODE)
		return STR_UNKNOWN;

	struct str text = {(const char *)node->data.scalar.value, node->data.scalar.length};

	return node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && str_is_among(text, "null|~")
		       ? STR("")
		       : text;
}

#define EACH_PAIR(pair, node)                                                                      \
	for (const yaml_node_pair_t *(pair) = (node)->data.mapping.pairs.start;                    \
	     (pair) < (node)->data.mapping.pairs.top; (pair)++)

static const yaml_node_t *node_at(struct cloud_reading *self, int index)
{
	return yaml_document_get_node(&self->document, index);
}

static const yaml_node_t *member(struct cloud_reading *self, const yaml_node_t *node,
				 const char *key)
{
	if (!node || node->type != YAML_MAPPING_NODE)
		return NULL;
	EACH_PAIR(pair, node)
	if (str_is(text_of(node_at(self, pair->key)), key))
		return node_at(self, pair->value);
	return NULL;
}

// The first to give a setting wins.
static struct error *take_setting(struct cloud_reading *self, struct str key,
				  const yaml_node_t *value)
{
	SCOPED_BUFFER struct buffer name = {0};

	buffer_text(&name, "OS_");
	for (size_t i = 0; i < key.length; i++)
		buffer_char(&name,
			    (char)(key.data[i] == '-' ? '_' : toupper((uint8_t)key.data[i])));
	if (!text_of(value).length || openrc_find(self->rc, buffer_view(&name)))
		return NULL;
	return openrc_assign(self->rc, buffer_view(&name), text_of(value),
			     value->start_mark.line + 1);
}

static struct error *take_settings(struct cloud_reading *self, const yaml_node_t *node)
{
	if (!node || node->type != YAML_MAPPING_NODE || ++self->mappings > MOST_MAPPINGS)
		return NULL;
	TRY(take_settings(self, member(self, node, "auth")));
	EACH_PAIR(pair, node)
	TRY(take_setting(self, text_of(node_at(self, pair->key)), node_at(self, pair->value)));
	return take_settings(self, member(self, node, "<<"));
}

static struct error *read_cloud(struct openrc *rc, const char *path, const char *name, bool *found)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED_BUFFER struct buffer text = {0};
	CLEANUP(yaml_parser_delete) yaml_parser_t parser;
	struct cloud_reading self = {rc};

	if (!yaml_parser_initialize(&parser))
		out_of_memory();
	TRY(input_open(path, &input));
	TRY(input_read_all(input, LONGEST_FILE, &text));
	yaml_parser_set_input_string(&parser, (const uint8_t *)buffer_view(&text).data,
				     text.length);
	if (!yaml_parser_load(&parser, &self.document))
		return error_at_line(parser.problem_mark.line + 1, "it is not YAML: %s",
				     parser.problem ? parser.problem : "unknown");

	const yaml_node_t *cloud = member(
		&self, member(&self, yaml_document_get_root_node(&self.document), "clouds"), name);
	struct error *err = take_settings(&self, cloud);

	*found |= cloud != NULL;
	yaml_document_delete(&self.document);
	return err;
}

// NULL if there is none. The caller frees it.
static char *find_file(const struct openrc *rc, const char *variable, const char *stem)
{
	static const char *const endings[] = {"yaml", "yml", "json"};
	const char *home = getenv("HOME"), *config = getenv("XDG_CONFIG_HOME");
	SCOPED_FREE char *chosen = config ? xformat("%s/openstack", config) : NULL;
	SCOPED_FREE char *usual = home ? xformat("%s/.config/openstack", home) : NULL;
	const char *const folders[] = {".", chosen, usual, "/etc/openstack"};

	if (openrc_get(rc, variable))
		return xstrdup(openrc_get(rc, variable));
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		for (size_t end = 0; folders[i] && end < COUNT_OF(endings); end++) {
			SCOPED_FREE char *path =
				xformat("%s/%s.%s", folders[i], stem, endings[end]);

			if (!access(path, F_OK))
				return TAKE(path);
		}
	}
	return NULL;
}

struct error *openrc_add_cloud(struct openrc *rc)
{
	const char *name = openrc_get(rc, "OS_CLOUD");

	if (!name)
		return NULL;

	SCOPED_FREE char *clouds = find_file(rc, "OS_CLIENT_CONFIG_FILE", "clouds");
	SCOPED_FREE char *secure = find_file(rc, "OS_CLIENT_SECURE_FILE", "secure");
	bool found = false;

	if (secure)
		TRY(error_in_file(read_cloud(rc, secure, name, &found), secure));
	if (clouds)
		TRY(error_in_file(read_cloud(rc, clouds, name, &found), clouds));
	rc->stands_alone = true;
	rc->cloud = name;
	if (found)
		return NULL;
	return error_remedy(error_create(ERR_NO_ANSWER, "OS_CLOUD is '%s', which is not in %s",
					 name, clouds ? clouds : "any clouds.yaml"),
			    "Name the file in OS_CLIENT_CONFIG_FILE, which `sudo -E` keeps.");
}
