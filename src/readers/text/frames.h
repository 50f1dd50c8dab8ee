// Places in the code, as text: the lines of a stack, and the address that may end an event's line.
#pragma once

#include "trace/sample.h"

// Whether the text starts with perf's address column, which is 16 wide.
bool location_starts(struct str text);

// The end of `text` from a space and perf's address column on: "  4011f6 main+0x6 (/bin/app)".
// It is empty, and at the end of `text`, if there is none.
struct str location_find(struct str text);

// "address symbol+0x1c (binary)", where the last two are optional. Names borrow from the line.
bool frame_parse_perf(struct str line, struct named_frame *out);

// Adds to a frame what the line after it says under `-F +srcline`: "  vec.h:12 (inlined)".
void frame_parse_source(struct str line, struct named_frame *frame);

// " => symbol+0x1c/0x40 [module]", "=> symbol (address)" or " => <address>".
bool frame_parse_ftrace(struct str line, struct named_frame *out);
