// An event's fields as one piece of text. The trace must have been opened with `request.fields`.
#pragma once

#include "base/buffer.h"
#include "trace/event.h"

// Appends a JSON object, which is valid UTF-8. A real that is not finite is null.
void fields_write_json(struct buffer *out, const struct event *ev);

// Appends `pid=7 comm="Web Content" args=[1, 2] at={x=1, y=2}`. Text is quoted where it could be
// mistaken for more fields, and is not otherwise escaped: that is left to whoever shows it.
void fields_write_text(struct buffer *out, const struct event *ev);
