// seeds: tests/fuzz/seeds/openrc/*
#include <json.h>

#include "record/openstack_api.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);
	CLEANUP(openrc_deinit) struct openrc rc = {0};
	SCOPED_BUFFER struct buffer body = {0};
	SCOPED_FREE char *url = NULL;
	SCOPED(input) struct input *input = NULL;
	SCOPED(error) struct error *err = input_open(file.path, &input);

	if (!err)
		err = openrc_read(&rc, input);
	if (!err)
		err = keystone_write_request(&rc, NULL, &url, &body);
	// Whatever the values are, the request is JSON.
	if (!err && !json_object_put(json_tokener_parse(buffer_view(&body).data)))
		abort();
	return 0;
}
