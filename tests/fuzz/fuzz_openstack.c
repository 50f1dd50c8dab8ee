// seeds: tests/fuzz/seeds/openstack/*
#include "record/http.h"
#include "record/openstack_api.h"
#include "support/fuzz.h"

static void check_server(void *context UNUSED, struct str uuid, struct str name)
{
	if (!uuid.length || !name.length)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str answer = {(const char *)data, size};
	SCOPED_FREE char *url = NULL;
	SCOPED_FREE char *query = NULL;

	error_destroy(keystone_read_catalog(&(struct openrc){0}, answer, &url));
	error_destroy(nova_read_page(answer, check_server, NULL, &query));
	free(discover_version(answer, "http://host/", "v2"));
	if ((url && !http_origin(url).data) || (query && query[0] != '?'))
		abort();
	return 0;
}
