// A bundle: the ftrace events that one CPU wrote during a while, in the plain and the compact form.
#pragma once

#include "readers/perfetto/record.h"

// What can be told without decoding the events. Times are on ftrace's clock.
struct bundle_outline {
	int32_t cpu; // NO_ID if it is past the limit
	uint64_t first, last; // `first` is the greater if there are no events
	bool follows_loss, follows_bundle;
	int64_t unparsed_pages; // that the recorder could not read
	bool has_descriptors;
	int64_t clock_offset_ns; // if the bundle gives it, or else UNKNOWN
	uint64_t clock; // a FtraceClock
};

struct bundle_outline bundle_outline(struct str bundle);

// What the events of a bundle need from the packets before it.
struct bundle_setting {
	int64_t clock_offset_ns;
	uint32_t generation; // of the kernel symbols
};

// Appends its events, which borrow from it. False if it is damaged, and some may be missing.
bool bundle_decode(struct str bundle, struct bundle_setting setting, record_list *out);
