// Requests that carry secrets. libcurl is loaded only when a client is made, so that nothing else
// pays for it or needs it. Certificates are always checked, and redirects never followed.
#pragma once

#include "base/buffer.h"

struct http_settings {
	const char *ca_file, *client_certificate, *client_key; // each may be NULL
	int64_t timeout_ns; // for all the requests together
};

struct http;

struct error *http_create(const struct http_settings *settings, struct http **out) MUST_USE;
void http_destroy(struct http *http);
DEFINE_SCOPED(http)

// Valid until the next request.
struct http_answer {
	long status;
	struct str body;
	struct str subject_token; // the header X-Subject-Token, or empty
};

// A POST if there is `json`, and otherwise a GET. `token` may be NULL. An answer of any status is
// no error. Errors name the server, and quote nothing that it sent.
struct error *http_request(struct http *http, const char *url, const char *token, const char *json,
			   struct http_answer *answer) MUST_USE;

// "https://host:5000"; unknown unless the URL is plain http or https, without a user or a password.
struct str http_origin(const char *url);
