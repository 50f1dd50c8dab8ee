// Which of the file and the environment gives each setting.
#include "record/openrc.h"

enum { MOST_VARIABLES = 256, LONGEST_VALUE = 8 << 10 };

#define USER "OS_USER_ID|OS_USERNAME|OS_APPLICATION_CREDENTIAL_ID|OS_APPLICATION_CREDENTIAL_NAME"
#define PROJECT "OS_PROJECT_ID|OS_PROJECT_NAME|OS_TENANT_ID|OS_TENANT_NAME"
#define SECRET "OS_PASSWORD|OS_APPLICATION_CREDENTIAL_SECRET"

// A file that mentions one of the first has the last word on all of both.
static const struct {
	const char *leaders, *followers;
} groups[] = {
	{USER, "OS_USER_DOMAIN_*|OS_DEFAULT_DOMAIN*|OS_CLOUD"},
	{PROJECT, "OS_PROJECT_DOMAIN_*"},
	{"OS_USER_DOMAIN_*", ""},
	{"OS_PROJECT_DOMAIN_*", ""},
	{"OS_DEFAULT_DOMAIN*", ""},
	{"OS_INTERFACE|OS_ENDPOINT_TYPE", ""},
	{"OS_AUTH_URL", "OS_COMPUTE_ENDPOINT_OVERRIDE|OS_ENDPOINT_OVERRIDE|OS_CLOUD"},
	{SECRET, "OS_AUTH_TYPE|OS_AUTH_PLUGIN"},
};

void openrc_deinit(struct openrc *rc)
{
	free(rc->variables.items);
	arena_deinit(&rc->arena);
}

static struct openrc_variable *find(const struct openrc *rc, struct str name)
{
	ARRAY_EACH(variable, rc->variables)
		if (str_is(name, variable->name))
			return variable;
	return NULL;
}

const struct openrc_variable *openrc_find(const struct openrc *rc, struct str name)
{
	return find(rc, name);
}

struct error *openrc_assign(struct openrc *rc, struct str name, struct str value, uint64_t line)
{
	struct openrc_variable *variable = find(rc, name);

	if (value.length > LONGEST_VALUE)
		return error_at_line(line, "a value is longer than %d bytes", LONGEST_VALUE);
	if (!variable && rc->variables.count == MOST_VARIABLES)
		return error_at_line(line, "it sets more than %d variables", MOST_VARIABLES);
	if (!variable) {
		ARRAY_PUSH(rc->variables,
			   (struct openrc_variable){arena_copy(&rc->arena, name).data});
		variable = &rc->variables.items[rc->variables.count - 1];
	}
	variable->value = arena_copy(&rc->arena, value).data;
	variable->line = line;
	return NULL;
}

static bool is_among(const char *name, const char *names)
{
	return str_is_among(str_from(name), names);
}

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static bool mentions(const struct openrc *rc, const char *names)
{
	ARRAY_EACH(variable, rc->variables)
		if (is_among(variable->name, names) && (!variable->value || *variable->value))
			return true;
	return false;
}

// Whether the environment is for another user or cloud, so that its secret is too.
static bool is_contradicted(const struct openrc *rc)
{
	ARRAY_EACH(variable, rc->variables) {
		const char *outer = from_environment(variable->name);

		if (variable->value && *variable->value && outer &&
		    is_among(variable->name, USER "|OS_AUTH_URL|OS_USER_DOMAIN_*") &&
		    strcmp(variable->value, outer) != 0)
			return true;
	}
	return false;
}

// Whether a shell has run this very file, so that the environment has what it worked out.
static bool was_sourced(const struct openrc *rc)
{
	ARRAY_EACH(variable, rc->variables)
		if (variable->value && *variable->value &&
		    is_among(variable->name, USER "|OS_AUTH_URL|" SECRET) &&
		    !str_is(str_from(getenv(variable->name)), variable->value))
			return false;
	return true;
}

static bool is_overruled(const struct openrc *rc, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		if ((is_among(name, groups[i].leaders) || is_among(name, groups[i].followers)) &&
		    mentions(rc, groups[i].leaders))
			return true;
	return rc->stands_alone && !is_among(name, SECRET "|OS_CLIENT_*");
}

const char *openrc_get(const struct openrc *rc, const char *name)
{
	const struct openrc_variable *variable = find(rc, str_from(name));

	if (variable && variable->value)
		return *variable->value ? variable->value : NULL;
	if (!variable && is_overruled(rc, name))
		return NULL;
	if (is_among(name, SECRET) ? is_contradicted(rc) : variable && !was_sourced(rc))
		return NULL;
	return from_environment(name);
}
