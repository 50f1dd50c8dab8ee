#include "record/openstack.h"

#include "base/number.h"
#include "record/http.h"
#include "record/openstack_api.h"

enum {
	HTTP_OK = 200,
	HTTP_CREATED,
	HTTP_MULTIPLE_CHOICES = 300,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND
};
enum { LONGEST_SERVER_NAME = 1020 }; // 255 characters

struct cloud {
	struct openrc rc;
	struct http *http;
	char *token, *nova_url;

	struct vm_threads *threads;
	struct map wanted; // from the hash of a uuid to a thread that has it, until it is named
};

static void cloud_deinit(struct cloud *cloud)
{
	openrc_deinit(&cloud->rc);
	http_destroy(cloud->http);
	free(cloud->token);
	free(cloud->nova_url);
	map_deinit(&cloud->wanted);
}

// The same in either letter case.
static uint64_t uuid_hash(struct str uuid)
{
	char lower[64] = {0};

	uuid = str_head(uuid, sizeof(lower));
	for (size_t i = 0; i < uuid.length; i++)
		lower[i] = (char)(uuid.data[i] | 0x20);
	return str_hash((struct str){lower, uuid.length});
}

static void name_server(void *context, struct str uuid, struct str name)
{
	struct cloud *cloud = context;

	if (!map_remove(&cloud->wanted, uuid_hash(uuid)))
		return;
	name = arena_copy(&cloud->threads->arena, str_head(name, LONGEST_SERVER_NAME));
	ARRAY_EACH(thread, cloud->threads->all)
		if ((*thread)->uuid.data && str_is_any_case(uuid, (*thread)->uuid.data))
			(*thread)->server_name = name;
}

static struct error *refusal(const char *service, const char *url, long status)
{
	struct error *err = error_create(ERR_SYSTEM, "%s at %.*s answered with HTTP status %ld",
					 service, STR_ARGS(http_origin(url)), status);

	if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
		return error_remedy(err, "Check the credentials, the project and their domains.");
	if (status / 100 == 3)
		return error_remedy(err, "A redirect is not followed, for it would hand on the "
					 "credentials. Use the final address.");
	return err;
}

// The usual address is tried first, which spares a request. These say that it was not the API's.
static bool is_misdirected(const struct http_answer *answer)
{
	return answer->status == HTTP_MULTIPLE_CHOICES || answer->status == HTTP_NOT_FOUND;
}

// `*found` stays NULL if the service lists no such version.
static struct error *discover(struct cloud *cloud, const char *url, const char *major, char **found)
{
	SCOPED_FREE char *root = xformat("%s%s", url, str_ends(str_from(url), "/") ? "" : "/");
	struct http_answer answer;

	TRY(http_request(cloud->http, root, NULL, NULL, &answer));
	*found = discover_version(answer.body, url, major);
	return NULL;
}

static struct error *ask_for_token(struct cloud *cloud, const char *url, const char *body,
				   struct http_answer *answer)
{
	SCOPED_FREE char *found = NULL;

	TRY(http_request(cloud->http, url, NULL, body, answer));
	if (!is_misdirected(answer))
		return NULL;
	TRY(discover(cloud, openrc_get(&cloud->rc, "OS_AUTH_URL"), "v3", &found));

	SCOPED_FREE char *better = found ? xformat("%s/auth/tokens", found) : NULL;

	return better ? http_request(cloud->http, better, NULL, body, answer) : NULL;
}

static struct error *log_in(struct cloud *cloud, const struct openstack_access *access)
{
	const struct openrc *rc = &cloud->rc;
	SCOPED_BUFFER struct buffer body = {0};
	SCOPED_FREE char *url = NULL;
	struct http_answer answer;
	struct http_settings settings = {openrc_get(rc, "OS_CACERT"), openrc_get(rc, "OS_CERT"),
					 openrc_get(rc, "OS_KEY"),
					 access->timeout_ns ? access->timeout_ns : 30 * NS_PER_S};

	TRY(keystone_write_request(rc, access->password, &url, &body));
	TRY(http_create(&settings, &cloud->http));
	TRY(ask_for_token(cloud, url, buffer_view(&body).data, &answer));
	if (answer.status != HTTP_CREATED && answer.status != HTTP_OK)
		return refusal("Keystone", url, answer.status);
	TRY(keystone_read_catalog(rc, answer.body, &cloud->nova_url));
	if (!answer.subject_token.length)
		return error_create(ERR_BAD_DATA, "Keystone's answer has no token");
	if (str_starts(str_from(url), "https:") && !str_starts(str_from(cloud->nova_url), "https:"))
		return error_remedy(error_create(ERR_BAD_DATA,
						 "Keystone uses https and Nova does not, "
						 "so the token would travel unencrypted"),
				    "Choose another endpoint with OS_INTERFACE.");
	cloud->token = str_dup(answer.subject_token);
	return NULL;
}

static struct error *list_servers(struct cloud *cloud)
{
	static const char of_all_projects[] = "?all_tenants=1";
	SCOPED_FREE char *query = xstrdup(of_all_projects);

	// The time-out ends a chain of pages that has no end.
	for (bool is_first = true; query && cloud->wanted.count; is_first = false) {
		SCOPED_FREE char *found = NULL;
		SCOPED_FREE char *asked = TAKE(query);
		SCOPED_FREE char *url = xformat("%s/servers/detail%s", cloud->nova_url, asked);
		struct http_answer answer;

		TRY(http_request(cloud->http, url, cloud->token, NULL, &answer));
		if (is_first && is_misdirected(&answer))
			TRY(discover(cloud, cloud->nova_url, "v2", &found));
		if (found) {
			free(cloud->nova_url);
			cloud->nova_url = TAKE(found);
			query = TAKE(asked);
			continue;
		}
		// Whoever is no administrator may still list their own project.
		if (answer.status == HTTP_FORBIDDEN && !strcmp(asked, of_all_projects))
			query = xstrdup("");
		else if (answer.status != HTTP_OK)
			return refusal("Nova", url, answer.status);
		else
			TRY(nova_read_page(answer.body, name_server, cloud, &query));
		if (query && !strcmp(query, asked))
			return error_create(ERR_BAD_DATA, "Nova's next page is the same page");
	}
	return NULL;
}

struct error *openstack_name_threads(const struct openstack_access *access,
				     struct vm_threads *threads)
{
	CLEANUP(cloud_deinit) struct cloud cloud = {.threads = threads};
	SCOPED(input) struct input *input = NULL;

	ARRAY_EACH(thread, threads->all)
		if ((*thread)->uuid.data)
			map_put(&cloud.wanted, uuid_hash((*thread)->uuid), *thread);
	if (!cloud.wanted.count)
		return NULL;
	if (access->rc_path) {
		TRY(input_open(access->rc_path, &input));
		TRY(openrc_read(&cloud.rc, input));
	}
	TRY(openrc_add_cloud(&cloud.rc));
	TRY(log_in(&cloud, access));
	return list_servers(&cloud);
}
