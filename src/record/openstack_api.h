// The messages of Keystone v3 and Nova, apart from how they travel. No error quotes an answer,
// which might repeat a secret.
#pragma once

#include "record/openrc.h"

// The URL and the body of the request for a token; the caller frees the URL. `password` overrides
// the settings, and may be NULL. Missing credentials are ERR_NO_ANSWER.
struct error *keystone_write_request(const struct openrc *rc, const char *password, char **url,
				     struct buffer *body) MUST_USE;

// Nova's address in the catalog that came with the token, without a last slash. The caller frees
// it.
struct error *keystone_read_catalog(const struct openrc *rc, struct str answer, char **url)
	MUST_USE;

// The address of the newest version whose id starts with `major`, such as "v3", in a service's list
// of its versions; or NULL. It keeps the host that was asked. The caller frees it.
char *discover_version(struct str answer, const char *asked, const char *major);

typedef void server_visitor(void *context, struct str uuid, struct str name);

// Visits the servers of one page. `*next_query` is the part of the link to the next page that
// starts with "?", or NULL on the last page; the caller frees it. The link's host is never used: it
// must not get our token, and behind a load balancer it is often wrong.
struct error *nova_read_page(struct str answer, server_visitor *visit, void *context,
			     char **next_query) MUST_USE;
