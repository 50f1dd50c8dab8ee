#include "record/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/units.h"

enum { LARGEST_ANSWER = 16 << 20 }; // a page of a thousand servers has about 3 MB

#define CURL_FUNCTIONS(X)                                                                          \
	X(curl_global_init)                                                                        \
	X(curl_global_cleanup)                                                                     \
	X(curl_easy_init)                                                                          \
	X(curl_easy_cleanup)                                                                       \
	X(curl_easy_setopt)                                                                        \
	X(curl_easy_perform)                                                                       \
	X(curl_easy_getinfo)                                                                       \
	X(curl_easy_strerror)                                                                      \
	X(curl_slist_append)                                                                       \
	X(curl_slist_free_all)

struct http {
	CURL_FUNCTIONS(LIBRARY_POINTER) // first, for `library_load`
	CURL *handle;
	int64_t start_ns, timeout_ns;
	struct buffer body, subject_token;
};

#define SET(http, option, value) (http)->curl_easy_setopt((http)->handle, CURLOPT_##option, (value))

static bool is_visible_ascii(struct str text)
{
	for (size_t i = 0; i < text.length; i++)
		if (text.data[i] <= ' ' || text.data[i] > '~')
			return false;
	return true;
}

struct str http_origin(const char *url)
{
	struct str rest = str_from(url);

	if (!is_visible_ascii(rest) || !(str_eat(&rest, "https://") || str_eat(&rest, "http://")))
		return STR_UNKNOWN;

	size_t length = strcspn(rest.data, "/?#");

	if (!length || strcspn(rest.data, "@\\") < length)
		return STR_UNKNOWN;
	return (struct str){url, (size_t)(rest.data - url) + length};
}

static size_t take_body(const char *bytes, size_t size UNUSED, size_t count, void *context)
{
	struct http *http = context;

	if (http->body.length + count > LARGEST_ANSWER)
		return 0;
	buffer_write(&http->body, bytes, count);
	return count;
}

static size_t take_header(const char *bytes, size_t size UNUSED, size_t count, void *context)
{
	struct http *http = context;
	struct str name, value;

	if (str_cut((struct str){bytes, count}, ":", &name, &value) &&
	    str_is_any_case(name, "X-Subject-Token") && is_visible_ascii(str_trim(value))) {
		http->subject_token.length = 0;
		buffer_str(&http->subject_token, str_trim(value));
	}
	return count;
}

struct error *http_create(const struct http_settings *settings, struct http **out)
{
	static const struct library library = {"libcurl.so.4 libcurl-gnutls.so.4", "libcurl4",
					       "libcurl"};
	SCOPED(http) struct http *http = NEW(struct http);

	TRY(library_load(&library, CURL_FUNCTIONS(LIBRARY_NAME), http));
	if (http->curl_global_init(CURL_GLOBAL_DEFAULT))
		return error_create(ERR_SYSTEM, "libcurl cannot start");
	http->handle = http->curl_easy_init();
	if (!http->handle)
		out_of_memory();
	http->start_ns = clock_ns(CLOCK_MONOTONIC);
	http->timeout_ns = settings->timeout_ns;
	SET(http, NOSIGNAL, 1L);
	SET(http, FOLLOWLOCATION, 0L);
	SET(http, SSL_VERIFYPEER, 1L);
	SET(http, SSL_VERIFYHOST, 2L);
	SET(http, USERAGENT, "coresift");
	SET(http, WRITEFUNCTION, take_body);
	SET(http, WRITEDATA, http);
	SET(http, HEADERFUNCTION, take_header);
	SET(http, HEADERDATA, http);
	if (settings->ca_file) {
		SET(http, CAINFO, settings->ca_file);
		SET(http, CAPATH, (char *)NULL);
	}
	SET(http, SSLCERT, settings->client_certificate);
	SET(http, SSLKEY, settings->client_key);
	*out = TAKE(http);
	return NULL;
}

void http_destroy(struct http *http)
{
	if (!http)
		return;
	if (http->handle) {
		http->curl_easy_cleanup(http->handle);
		http->curl_global_cleanup();
	}
	buffer_deinit(&http->body);
	buffer_deinit(&http->subject_token);
	free(http);
}

static struct error *failure(const struct http *http, struct str origin, CURLcode code)
{
	if (code == CURLE_OPERATION_TIMEDOUT)
		return error_create(ERR_SYSTEM, "%.*s did not finish answering within %s",
				    STR_ARGS(origin), format_duration(http->timeout_ns).text);
	if (code == CURLE_WRITE_ERROR)
		return error_create(ERR_BAD_DATA, "%.*s sent more than %d MB in one answer",
				    STR_ARGS(origin), LARGEST_ANSWER >> 20);
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return error_remedy(error_create(ERR_SYSTEM,
						 "cannot verify the certificate of %.*s",
						 STR_ARGS(origin)),
				    "Set OS_CACERT to the file of the cloud's CA, and use the host "
				    "name that is in the certificate.");
	return error_create(ERR_SYSTEM, "cannot reach %.*s: %s", STR_ARGS(origin),
			    http->curl_easy_strerror(code));
}

static void add_header(const struct http *http, struct curl_slist **headers, const char *line)
{
	*headers = http->curl_slist_append(*headers, line);
	if (!*headers)
		out_of_memory();
}

struct error *http_request(struct http *http, const char *url, const char *token, const char *json,
			   struct http_answer *answer)
{
	struct str origin = http_origin(url);
	int64_t left_ms =
		(http->timeout_ns - (clock_ns(CLOCK_MONOTONIC) - http->start_ns)) / 1000000;
	SCOPED_FREE char *token_header = xformat("X-Auth-Token: %s", token ? token : "");
	struct curl_slist *headers = NULL;

	if (!origin.data)
		return error_create(ERR_BAD_DATA, "an address is not a plain http or https URL");
	if (left_ms <= 0)
		return failure(http, origin, CURLE_OPERATION_TIMEDOUT);
	add_header(http, &headers, "Accept: application/json");
	if (token)
		add_header(http, &headers, token_header);
	if (json) {
		add_header(http, &headers, "Content-Type: application/json");
		SET(http, COPYPOSTFIELDS, json);
	} else {
		SET(http, HTTPGET, 1L);
	}
	SET(http, URL, url);
	SET(http, HTTPHEADER, headers);
	SET(http, TIMEOUT_MS, (long)MIN(left_ms, INT32_MAX));
	// A proxy only tunnels https, but could read the secrets in plain http.
	SET(http, PROXY, str_starts(origin, "https:") ? NULL : "");
	http->body.length = http->subject_token.length = 0;

	CURLcode code = http->curl_easy_perform(http->handle);

	SET(http, HTTPHEADER, (void *)NULL);
	http->curl_slist_free_all(headers);
	if (code)
		return failure(http, origin, code);
	*answer = (struct http_answer){0, buffer_view(&http->body),
				       buffer_view(&http->subject_token)};
	http->curl_easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &answer->status);
	return NULL;
}
