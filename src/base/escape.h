// Text from a trace stays text wherever it goes. Everything that writes such text goes through
// here. The output is always valid UTF-8: a byte that is not becomes U+FFFD, or `\xNN` in a
// terminal.
#pragma once

#include "base/buffer.h"

// Invalid bytes replaced, and nothing else.
void escape_utf8(struct buffer *out, struct str text);

// A JSON string with its quotes. It is also safe inside an HTML <script> element.
void escape_json(struct buffer *out, struct str text);

// An RFC 4180 cell. What a spreadsheet would run as a formula gets an apostrophe in front. If
// `out` goes to a terminal, control characters are made visible.
void escape_csv(struct buffer *out, struct str text);

// Content or a quoted attribute value, in XML or HTML.
void escape_xml(struct buffer *out, struct str text);

// Control characters and direction overrides made visible.
void escape_terminal(struct buffer *out, struct str text);

// One word of a POSIX shell's command line, quoted if it needs to be.
void escape_shell(struct buffer *out, struct str text);

// A regular expression that matches this text literally.
void escape_pattern(struct buffer *out, struct str text);
