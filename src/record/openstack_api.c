#include "record/openstack_api.h"

#include <json.h>

#include "base/escape.h"
#include "base/limits.h"
#include "record/http.h"

// Writes `"key":"value"`.
static void write_pair(struct buffer *out, const char *key, const char *value)
{
	buffer_format(out, "\"%s\":", key);
	escape_json(out, str_from(value));
}

static const char *either(const struct openrc *rc, const char *name, const char *older_name)
{
	return openrc_get(rc, name) ? openrc_get(rc, name) : openrc_get(rc, older_name);
}

// A user or a project: its id, or else its name and its domain. `kind` is "USER" or "PROJECT".
static void write_identity(struct buffer *out, const struct openrc *rc, const char *kind,
			   const char *id, const char *name)
{
	SCOPED_FREE char *by_id = xformat("OS_%s_DOMAIN_ID", kind);
	SCOPED_FREE char *by_name = xformat("OS_%s_DOMAIN_NAME", kind);
	const char *domain_id = openrc_get(rc, by_id), *domain_name = openrc_get(rc, by_name);

	write_pair(out, id ? "id" : "name", id ? id : name);
	if (id)
		return;
	if (!domain_id && !domain_name) {
		domain_id = either(rc, "OS_DEFAULT_DOMAIN_ID", "OS_DEFAULT_DOMAIN");
		domain_name = openrc_get(rc, "OS_DEFAULT_DOMAIN_NAME");
	}
	buffer_text(out, ",\"domain\":{");
	if (domain_name && !domain_id)
		write_pair(out, "name", domain_name);
	else
		write_pair(out, "id", domain_id ? domain_id : "default");
	buffer_char(out, '}');
}

static struct error *missing(const struct openrc *rc, const char *name)
{
	const struct openrc_variable *variable = openrc_find(rc, str_from(name));
	const char *outer = variable ? NULL : getenv(name);

	if (rc->cloud && !(variable && !variable->value))
		return error_remedy(error_create(ERR_NO_ANSWER, "%s is not set for the cloud '%s'",
						 name, rc->cloud),
				    "Add it to that cloud's `auth` in clouds.yaml or secure.yaml, "
				    "in lower case "
				    "and without OS_.");
	return error_remedy(
		variable && !variable->value
			? error_create(
				  ERR_NO_ANSWER,
				  "only a shell can work out %s, on line %llu of the openrc file",
				  name, (unsigned long long)variable->line)
			: error_create(ERR_NO_ANSWER, "%s is not set%s", name,
				       outer && *outer ? " for the file's user and cloud" : ""),
		"Source the openrc file and use its variables, which `sudo -E` keeps; or write the "
		"value into the file.");
}

static struct error *write_user(struct buffer *out, const struct openrc *rc)
{
	const char *id = openrc_get(rc, "OS_USER_ID"), *name = openrc_get(rc, "OS_USERNAME");

	if (!id && !name)
		return missing(rc, "OS_USERNAME");
	buffer_text(out, "\"user\":{");
	write_identity(out, rc, "USER", id, name);
	return NULL;
}

static struct error *write_password(struct buffer *out, const struct openrc *rc,
				    const char *password)
{
	const char *id = either(rc, "OS_PROJECT_ID", "OS_TENANT_ID");
	const char *name = either(rc, "OS_PROJECT_NAME", "OS_TENANT_NAME");

	if (!password)
		return missing(rc, "OS_PASSWORD");
	buffer_text(out, "{\"auth\":{\"identity\":{\"methods\":[\"password\"],\"password\":{");
	TRY(write_user(out, rc));
	buffer_char(out, ',');
	write_pair(out, "password", password);
	buffer_text(out, "}}}");
	// Without a scope, Keystone takes the user's default project.
	if (id || name) {
		buffer_text(out, ",\"scope\":{\"project\":{");
		write_identity(out, rc, "PROJECT", id, name);
		buffer_text(out, "}}");
	}
	buffer_text(out, "}}");
	return NULL;
}

// An application credential belongs to one project, and takes no scope.
static struct error *write_credential(struct buffer *out, const struct openrc *rc)
{
	const char *id = openrc_get(rc, "OS_APPLICATION_CREDENTIAL_ID");
	const char *name = openrc_get(rc, "OS_APPLICATION_CREDENTIAL_NAME");
	const char *secret = openrc_get(rc, "OS_APPLICATION_CREDENTIAL_SECRET");

	if (!secret)
		return missing(rc, "OS_APPLICATION_CREDENTIAL_SECRET");
	if (!id && !name)
		return missing(rc, "OS_APPLICATION_CREDENTIAL_ID");
	buffer_text(out, "{\"auth\":{\"identity\":{\"methods\":[\"application_credential\"],"
			 "\"application_credential\":{");
	write_pair(out, id ? "id" : "name", id ? id : name);
	buffer_char(out, ',');
	write_pair(out, "secret", secret);
	if (!id) {
		buffer_char(out, ',');
		TRY(write_user(out, rc));
		buffer_char(out, '}');
	}
	buffer_text(out, "}}}}");
	return NULL;
}

static bool file_gives(const struct openrc *rc, const char *name)
{
	const struct openrc_variable *variable = openrc_find(rc, str_from(name));

	return variable && variable->value && *variable->value;
}

// Nothing is sent while a setting that we use is in doubt. A missing secret is told later, once it
// is known which is needed.
static struct error *check_settings(const struct openrc *rc)
{
	const char *type = either(rc, "OS_AUTH_TYPE", "OS_AUTH_PLUGIN");

	ARRAY_EACH(variable, rc->variables)
		if (!variable->value && !openrc_get(rc, variable->name) &&
		    str_is_among(
			    str_from(variable->name),
			    "OS_AUTH_*|OS_USER*|OS_PROJECT_*|OS_TENANT_*|OS_DEFAULT_DOMAIN*|"
			    "OS_APPLICATION_CREDENTIAL_ID|OS_APPLICATION_CREDENTIAL_NAME|"
			    "OS_CACERT|OS_CERT|OS_KEY|OS_REGION_NAME|OS_INTERFACE|OS_ENDPOINT_*|"
			    "OS_COMPUTE_ENDPOINT_OVERRIDE|OS_CLOUD"))
			return missing(rc, variable->name);
	if (!type || str_is_among(str_from(type), "password|v3password|v3applicationcredential"))
		return NULL;
	return error_remedy(
		error_create(ERR_NO_ANSWER, "OS_AUTH_TYPE '%.40s' is not supported", type),
		"Use a password, or make an application credential: openstack application "
		"credential create coresift");
}

static bool uses_credential(const struct openrc *rc)
{
	const char *type = either(rc, "OS_AUTH_TYPE", "OS_AUTH_PLUGIN");

	if (type)
		return !strcmp(type, "v3applicationcredential");
	return openrc_get(rc, "OS_APPLICATION_CREDENTIAL_SECRET") &&
	       (either(rc, "OS_APPLICATION_CREDENTIAL_ID", "OS_APPLICATION_CREDENTIAL_NAME") ||
		!openrc_get(rc, "OS_PASSWORD"));
}

static struct str without_last_slashes(struct str url)
{
	while (str_ends(url, "/"))
		url.length--;
	return url;
}

struct error *keystone_write_request(const struct openrc *rc, const char *password, char **url,
				     struct buffer *body)
{
	const char *auth_url = openrc_get(rc, "OS_AUTH_URL");

	TRY(check_settings(rc));
	// The environment's address may be another cloud's, which must not get this file's secret.
	if (!auth_url || (openrc_find(rc, STR("OS_AUTH_URL")) && !file_gives(rc, "OS_AUTH_URL")))
		return missing(rc, "OS_AUTH_URL");
	if (!http_origin(auth_url).data)
		return error_remedy(
			error_create(ERR_BAD_DATA, "OS_AUTH_URL is not a plain URL"),
			"Write it as https://HOST:5000/v3, without a user or password.");
	if (!password && uses_credential(rc))
		TRY(write_credential(body, rc));
	else
		TRY(write_password(body, rc, password ? password : openrc_get(rc, "OS_PASSWORD")));

	struct str base = without_last_slashes(str_from(auth_url));

	// Old files name v2.0, which is gone from the same address.
	if (str_ends(base, "/v3") || str_ends(base, "/v2.0"))
		base.length -= str_basename(base).length + 1;
	*url = xformat("%.*s/v3/auth/tokens", STR_ARGS(base));
	return NULL;
}

static void json_release(json_object **object)
{
	json_object_put(*object);
}

// NULL if it is not JSON. Each of the functions below takes NULL, and any type.
static json_object *parse(struct str text)
{
	json_tokener *tokener = json_tokener_new_ex(LIMIT_NESTING);

	if (!tokener)
		out_of_memory();

	json_object *object =
		text.length ? json_tokener_parse_ex(tokener, text.data, (int)text.length) : NULL;

	json_tokener_free(tokener);
	return object;
}

static json_object *member(const json_object *object, const char *key, json_type type)
{
	json_object *found = NULL;

	json_object_object_get_ex(object, key, &found);
	return json_object_is_type(found, type) ? found : NULL;
}

static struct str text_of(const json_object *object, const char *key)
{
	return str_from(json_object_get_string(member(object, key, json_type_string)));
}

static size_t length_of(const json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static struct str endpoint_in(const json_object *service, struct str interface, const char *region)
{
	const json_object *endpoints = member(service, "endpoints", json_type_array);

	for (size_t i = 0; i < length_of(endpoints); i++) {
		const json_object *endpoint = json_object_array_get_idx(endpoints, i);

		if (str_equal(text_of(endpoint, "interface"), interface) &&
		    (!region || str_is(text_of(endpoint, "region_id"), region) ||
		     str_is(text_of(endpoint, "region"), region)))
			return text_of(endpoint, "url");
	}
	return STR_UNKNOWN;
}

struct error *keystone_read_catalog(const struct openrc *rc, struct str answer, char **url)
{
	CLEANUP(json_release) json_object *root = parse(answer);
	const json_object *token = member(root, "token", json_type_object);
	const json_object *catalog = member(token, "catalog", json_type_array);
	const char *region = openrc_get(rc, "OS_REGION_NAME");
	const char *chosen = either(rc, "OS_INTERFACE", "OS_ENDPOINT_TYPE");
	const char *override = either(rc, "OS_COMPUTE_ENDPOINT_OVERRIDE", "OS_ENDPOINT_OVERRIDE");
	struct str interface = str_from(chosen ? chosen : "public");

	if (!token)
		return error_remedy(error_create(ERR_BAD_DATA, "the answer is not Keystone's"),
				    "Check OS_AUTH_URL.");
	if (override && !http_origin(override).data)
		return error_create(ERR_BAD_DATA,
				    "the endpoint override is not a plain http or https URL");
	if (override) {
		*url = str_dup(without_last_slashes(str_from(override)));
		return NULL;
	}
	if (str_ends(interface, "URL")) // v2's "publicURL"
		interface.length -= strlen("URL");
	for (size_t i = 0; i < length_of(catalog); i++) {
		const json_object *service = json_object_array_get_idx(catalog, i);
		struct str found = endpoint_in(service, interface, region);

		if (!str_is(text_of(service, "type"), "compute") || !found.data)
			continue;
		if (!http_origin(found.data).data)
			return error_create(ERR_BAD_DATA, "the catalog's address of Nova is not a "
							  "plain http or https URL");
		*url = str_dup(without_last_slashes(found));
		return NULL;
	}
	return error_remedy(error_create(ERR_BAD_DATA,
					 "the catalog has no %.*s compute endpoint%s%s",
					 STR_ARGS(interface), region ? " in the region " : "",
					 region ? region : ""),
			    "Check OS_PROJECT_NAME, OS_REGION_NAME and OS_INTERFACE.");
}

static struct str own_link(const json_object *version)
{
	const json_object *links = member(version, "links", json_type_array);

	for (size_t i = 0; i < length_of(links); i++)
		if (str_is(text_of(json_object_array_get_idx(links, i), "rel"), "self"))
			return text_of(json_object_array_get_idx(links, i), "href");
	return STR_UNKNOWN;
}

char *discover_version(struct str answer, const char *asked, const char *major)
{
	CLEANUP(json_release) json_object *root = parse(answer);
	const json_object *versions = member(root, "versions", json_type_array);
	struct str newest = STR_UNKNOWN, path = STR_UNKNOWN;

	if (!versions) // Keystone's has one more level
		versions = member(member(root, "versions", json_type_object), "values",
				  json_type_array);
	for (size_t i = 0; i < length_of(versions); i++) {
		const json_object *version = json_object_array_get_idx(versions, i);
		struct str id = text_of(version, "id"), link = own_link(version);

		if (!str_starts(id, major) || str_compare(id, newest) < 0 || !link.data ||
		    !http_origin(link.data).data)
			continue;
		newest = id;
		path = without_last_slashes(str_skip(link, http_origin(link.data).length));
	}
	return str_starts(path, "/")
		       ? xformat("%.*s%.*s", STR_ARGS(http_origin(asked)), STR_ARGS(path))
		       : NULL;
}

struct error *nova_read_page(struct str answer, server_visitor *visit, void *context,
			     char **next_query)
{
	CLEANUP(json_release) json_object *root = parse(answer);
	const json_object *servers = member(root, "servers", json_type_array);
	const json_object *links = member(root, "servers_links", json_type_array);

	if (!servers)
		return error_create(ERR_BAD_DATA, "Nova's answer is not a list of servers");
	for (size_t i = 0; i < length_of(servers); i++) {
		const json_object *server = json_object_array_get_idx(servers, i);

		// A server in a cell that is down has no name.
		if (text_of(server, "id").length && text_of(server, "name").length)
			visit(context, text_of(server, "id"), text_of(server, "name"));
	}
	for (size_t i = 0; length_of(servers) && i < length_of(links); i++) {
		const json_object *link = json_object_array_get_idx(links, i);
		struct str query;

		if (!str_is(text_of(link, "rel"), "next"))
			continue;
		if (!str_cut(text_of(link, "href"), "?", NULL, &query))
			return error_create(ERR_BAD_DATA,
					    "Nova's link to its next page has no marker");
		*next_query = xformat("?%.*s", STR_ARGS(query));
		break;
	}
	return NULL;
}
