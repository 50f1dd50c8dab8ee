// From the `metadata` file to a schema.
#pragma once

#include "base/buffer.h"
#include "readers/ctf/schema.h"

// Whether a file that starts like this is CTF metadata, of either version, in packets or not.
bool ctf_metadata_detect(struct str head);

// Appends the file's text as UTF-8, out of its packets if it has them.
struct error *ctf_metadata_unwrap(struct str file, struct buffer *text) MUST_USE;

// Fills a fresh schema. `text` is followed by a NUL, and must outlive the schema. A text that ends
// inside a declaration, after some event classes, yields those and sets `cut_short`.
struct error *ctf_metadata_parse(struct str text, struct ctf_schema *schema) MUST_USE;

// The two languages. `*is_cut` says that the error is only that the text ends too early.
struct error *ctf_tsdl_parse(struct str text, struct ctf_schema *schema, bool *is_cut) MUST_USE;
struct error *ctf_json_parse(struct str text, struct ctf_schema *schema, bool *is_cut) MUST_USE;

// Comes before each of CTF 2's JSON fragments (RFC 7464).
#define CTF_RECORD_SEPARATOR "\x1e"
