#include "readers/ctf/schema.h"

#include <inttypes.h>

void ctf_schema_deinit(struct ctf_schema *schema)
{
	MAP_EACH(entry, &schema->streams)
		map_deinit(&((struct ctf_stream_class *)entry->value)->events);
	map_deinit(&schema->streams);
	free(schema->events.items);
	intern_deinit(&schema->clock_names);
	intern_deinit(&schema->env_names);
	free(schema->clocks.items);
	free(schema->env.items);
	arena_deinit(&schema->arena);
}

bool ctf_schema_afford(struct ctf_schema *schema, size_t count)
{
	schema->budget->parts -= (int64_t)count;
	return schema->budget->parts >= 0;
}

void *ctf_schema_keep(struct ctf_schema *schema, const void *items, size_t count, size_t size)
{
	return count ? memcpy(arena_alloc(&schema->arena, count * size), items, count * size)
		     : NULL;
}

struct ctf_type *ctf_schema_new_type(struct ctf_schema *schema, enum ctf_form form)
{
	struct ctf_type *type = ARENA_NEW(&schema->arena, struct ctf_type);
	bool is_bytes = form >= CTF_VARINT && form <= CTF_BLOB;

	type->form = form;
	type->align = is_bytes ? 8 : 1;
	type->unit_bytes = 1;
	return type;
}

void ctf_schema_set_env(struct ctf_schema *schema, struct str name, struct str value)
{
	ARRAY_AT(schema->env, intern_id(&schema->env_names, name)) =
		arena_copy(&schema->arena, value);
}

struct str ctf_schema_env(const struct ctf_schema *schema, struct str name)
{
	uint32_t id;

	return intern_find(&schema->env_names, name, &id) ? schema->env.items[id] : STR_UNKNOWN;
}

void ctf_schema_add_clock(struct ctf_schema *schema, struct str name, struct ctf_clock clock)
{
	ARRAY_AT(schema->clocks, intern_id(&schema->clock_names, name)) = clock;
}

const struct ctf_clock *ctf_schema_clock(const struct ctf_schema *schema, struct str name)
{
	uint32_t id;

	if (!name.data)
		return schema->clocks.count == 1 ? schema->clocks.items : NULL;
	return intern_find(&schema->clock_names, name, &id) ? &schema->clocks.items[id] : NULL;
}

bool ctf_schema_add_stream(struct ctf_schema *schema, const struct ctf_stream_class *stream)
{
	if (map_get(&schema->streams, stream->id))
		return false;
	if (!schema->streams.count)
		schema->first_stream_id = stream->id;
	map_put(&schema->streams, stream->id, ctf_schema_keep(schema, stream, 1, sizeof(*stream)));
	return true;
}

void ctf_schema_add_event(struct ctf_schema *schema, const struct ctf_event_class *event)
{
	ARRAY_PUSH(schema->events, ctf_schema_keep(schema, event, 1, sizeof(*event)));
}

struct error *ctf_schema_link(struct ctf_schema *schema)
{
	if (!schema->streams.count)
		ctf_schema_add_stream(schema, &(struct ctf_stream_class){0});
	for (size_t i = 0; i < schema->events.count; i++) {
		struct ctf_event_class *event = schema->events.items[i];
		uint64_t stream_id =
			event->names_stream ? event->stream_id : schema->first_stream_id;
		struct ctf_stream_class *stream = map_get(&schema->streams, stream_id);

		if (!stream)
			return error_create(ERR_BAD_DATA,
					    "event '%.*s' is of stream %" PRIu64
					    ", which is not declared",
					    STR_ARGS(str_head(event->name, 100)), stream_id);
		if (map_get(&stream->events, event->id))
			return error_create(ERR_BAD_DATA,
					    "two events of stream %" PRIu64 " have the id %" PRIu64,
					    stream_id, event->id);
		if (!stream->events.count)
			stream->first_event_id = event->id;
		map_put(&stream->events, event->id, event);
	}
	return NULL;
}
