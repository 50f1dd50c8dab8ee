#include "compat/perfwhiz/vm_names.h"

#include <inttypes.h>

void vm_names_deinit(struct vm_names *names)
{
	vm_threads_deinit(&names->threads);
	intern_deinit(&names->made);
	buffer_deinit(&names->scratch);
}

// As `str_eat`, where '?' is any character.
static bool eat_like(struct str *text, const char *pattern)
{
	size_t length = strlen(pattern);

	for (size_t i = 0; i < length; i++)
		if (i == text->length || (pattern[i] != '?' && pattern[i] != text->data[i]))
			return false;
	*text = str_skip(*text, length);
	return true;
}

static struct str take_digits(struct str *text)
{
	struct str digits = {text->data, 0};

	while (digits.length < text->length && is_digit(text->data[digits.length]))
		digits.length++;
	*text = str_skip(*text, digits.length);
	return digits;
}

// The one site's servers that perfwhiz renames: their type, and their chain unless that is 0.
static bool write_server(struct buffer *out, struct str server)
{
	struct str type;
	uint64_t chain;

	if (!eat_like(&server, "ESC_Day0-3__") || !take_digits(&server).length ||
	    !eat_like(&server, "__MT__MTPerftest?FULL?") ||
	    !str_to_uint(take_digits(&server), &chain) || !chain ||
	    !eat_like(&server, "ESC_Day0-31.1__0__") || !str_cut(server, "_", &type, NULL) ||
	    !type.length)
		return false;
	buffer_format(out, "%.*s.%02" PRIu64, STR_ARGS(type), chain);
	return true;
}

struct str vm_names_rename(void *self, int32_t tid, struct str comm)
{
	struct vm_names *names = self;
	const struct vm_thread *thread = vm_threads_find(&names->threads, tid);

	if (!thread || !thread->in_libvirt_cgroup || !thread->uuid.length || !thread->type.length)
		return comm;
	names->scratch.length = 0;
	if (!write_server(&names->scratch, thread->server_name))
		buffer_str(&names->scratch, comm.data ? comm : thread->comm);
	buffer_char(&names->scratch, '.');
	buffer_str(&names->scratch, thread->type);
	return intern_copy(&names->made, buffer_view(&names->scratch));
}
