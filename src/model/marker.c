#include "model/marker.h"

#include "model/pending.h"

// Android ends these with the number of a frame or a fence, which would make each a row of its own.
static bool is_numbered(struct str stem)
{
	static const char *const stems[] = {
		"Choreographer#doFrame",
		"Choreographer#doFrame - resynced to",
		"DrawFrame",
		"DrawFrames",
		"commit",
		"composite",
		"onMessageInvalidate",
		"Trace GPU completion fence",
		"Trace HWC release fence",
		"waiting for GPU completion",
		"waiting for HWC release",
	};

	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (str_is(stem, stems[i]))
			return true;
	return false;
}

static void take_frame(struct marker *marker)
{
	struct str name = marker->name;
	size_t at = name.length;

	while (at && (is_digit(name.data[at - 1]) || name.data[at - 1] == '-'))
		at--;
	if (at && at < name.length && name.data[at - 1] == ' ' &&
	    is_numbered(str_head(name, at - 1)) && str_to_int(str_skip(name, at), &marker->frame))
		marker->name.length = at - 1;
}

// Takes what follows the last bar off the text. A name may hold bars itself.
static struct str take_cookie(struct str *text)
{
	const char *bar = text->length ? memrchr(text->data, '|', text->length) : NULL;
	struct str cookie = bar ? str_skip(*text, (size_t)(bar + 1 - text->data)) : STR_UNKNOWN;

	text->length -= bar ? cookie.length + 1 : 0;
	return cookie;
}

// "S|pid|name|cookie" to "F|pid|name|cookie", and "G|pid|track|name|cookie" to
// "H|pid|track|cookie", which old versions write with the name too.
static bool read_async(char phase, uint64_t pid, struct str rest, struct marker *out)
{
	struct str cookie = take_cookie(&rest), scope = out->name = rest;

	if (phase == 'G' || phase == 'H')
		str_cut(rest, "|", &scope, &out->name);
	out->matching = MARKER_BY_KEY;
	out->key = pending_key_mix(pending_key_mix(pending_key_mix(0, pid), str_hash(scope)),
				   str_hash(cookie));
	return cookie.data != NULL;
}

static bool read_atrace(struct str text, struct marker *out)
{
	struct str rest = STR(""), pid_text;
	uint64_t pid;

	text = str_trim(text);
	// trace-cmd prints the function that wrote it.
	if (str_eat(&text, "tracing_mark_write:"))
		text = str_trim(text);
	if (str_is(text, "E") || str_starts(text, "E|"))
		return true;
	if (text.length < 2 || text.data[1] != '|' ||
	    !str_is_among(str_head(text, 1), "B|S|F|G|H") ||
	    !str_cut(str_skip(text, 2), "|", &pid_text, &rest) || !str_to_uint(pid_text, &pid))
		return false;
	out->begins = text.data[0] == 'B' || text.data[0] == 'S' || text.data[0] == 'G';
	out->name = rest;
	return text.data[0] == 'B' || read_async(text.data[0], pid, rest, out);
}

static bool read_fields(const struct event *ev, struct marker *out)
{
	enum { FLAG_BEGIN = 1, FLAG_END = 2 };
	int64_t phase = event_int(ev, MARKER_PHASE), track = event_int(ev, MARKER_TRACK);

	out->begins = phase == 'B' || phase == FLAG_BEGIN;
	out->name = event_text(ev, MARKER_NAME);
	out->matching = track == UNKNOWN ? MARKER_ON_THREAD : MARKER_ON_TRACK;
	out->key = (uint64_t)track;
	return out->begins || phase == 'E' || phase == FLAG_END;
}

bool marker_read(const struct event *ev, struct marker *out)
{
	struct str text = event_text(ev, MARKER_TEXT);

	*out = (struct marker){.frame = UNKNOWN};
	if (!(text.data ? read_atrace(text, out) : read_fields(ev, out)))
		return false;
	take_frame(out);
	return true;
}
