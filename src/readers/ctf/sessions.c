#include "readers/ctf/sessions.h"

#include "base/limits.h"

static bool is_of_kernel(const struct ctf_file *file)
{
	enum ctf_tracer tracer = ctf_tracer_of(file->schema);

	return tracer == CTF_LTTNG_KERNEL || tracer == CTF_PERF;
}

static struct str host_of(const struct ctf_file *file)
{
	return ctf_schema_env(
		file->schema,
		str_from(ctf_tracer_of(file->schema) == CTF_PERF ? "host" : "hostname"));
}

// A program in a container has a host name of its own, so only kernels count.
struct error *ctf_sessions_check_hosts(const struct ctf_catalog *catalog)
{
	enum { QUOTED_BYTES = 100 };
	const struct ctf_file *first = NULL;

	ARRAY_EACH(file, catalog->files) {
		if (!is_of_kernel(file) || !host_of(file).length)
			continue;
		first = first ? first : file;
		if (str_equal(host_of(first), host_of(file)))
			continue;
		return error_remedy(
			error_create(ERR_BAD_DATA,
				     "it holds traces of two hosts: '%.*s' (%s) and '%.*s' (%s)",
				     STR_ARGS(str_head(host_of(first), QUOTED_BYTES)), first->name,
				     STR_ARGS(str_head(host_of(file), QUOTED_BYTES)), file->name),
			"Give each host's folder as a trace of its own.");
	}
	return NULL;
}

void ctf_sessions_survey(struct ctf_sessions *sessions, const struct ctf_queue *queues,
			 size_t count)
{
	SCOPED_FREE bool *has_stream = xcalloc(LIMIT_CPUS, sizeof(*has_stream));

	for (size_t i = 0; i < count; i++) {
		const struct ctf_file *file = queues[i].stream.file;

		if (file->cpu == NO_ID || !file->is_readable || !is_of_kernel(file))
			continue;
		sessions->are_several |= has_stream[file->cpu];
		has_stream[file->cpu] = true;
	}
}

static bool is_same_session(const struct ctf_file *a, const struct ctf_file *b)
{
	return a->schema->has_uuid && b->schema->has_uuid
		       ? !memcmp(a->schema->uuid, b->schema->uuid, CTF_UUID_BYTES)
		       : a->folder == b->folder;
}

bool ctf_sessions_begin(struct ctf_sessions *sessions, struct ctf_queue *queue)
{
	const struct ctf_file *file = queue->stream.file, *before = sessions->latest;

	if (queue->has_begun)
		return false;
	queue->has_begun = true;
	queue->is_of_kernel = is_of_kernel(file);
	if (!queue->is_of_kernel)
		return false;
	sessions->latest = file;
	if (sessions->live_streams++ || !before || is_same_session(before, file))
		return false;
	trace_note(queue->stream.trace, ANOMALY_JOINED, 1, "%s begins after %s has ended",
		   file->name, before->name);
	return true;
}

void ctf_sessions_end(struct ctf_sessions *sessions, const struct ctf_queue *queue)
{
	sessions->live_streams -= queue->is_of_kernel;
}

static uint64_t digest_of(const struct event *ev)
{
	const struct ctf_event *event = ((const struct ctf_record *)ev->source)->event;
	const union arg_value *args = ev->args;
	uint64_t digest = 0;

	for (size_t i = 0; i < EVENT_MAX_ARGS; i++) {
		bool is_spelt = event->repairs.has_block_flags && i == BLOCK_OPERATION;

		if (event->args[i] && ctf_node_is_number(event->args[i]) && !is_spelt)
			digest =
				(digest ^ (uint64_t)args[i].number) * UINT64_C(0x9e3779b97f4a7c15) +
				1;
	}
	return digest;
}

void ctf_sessions_mute_copy(struct ctf_sessions *sessions, const struct ctf_queue *queue,
			    struct event *ev)
{
	if (queue->is_of_kernel && ev->kind != EV_OTHER && !(ev->flags & EVENT_SIDEBAND) &&
	    copies_match(&sessions->copies, ev, queue, digest_of(ev)))
		ev->kind = EV_OTHER;
}
