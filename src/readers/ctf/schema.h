// What a trace's metadata declares, in the same terms for CTF 1.8 and CTF 2. Types are shared and
// know nothing of where they are used; layout.h turns them into something to decode with.
#pragma once

#include "base/error.h"
#include "base/intern.h"
#include "base/map.h"

// The parts of a packet and of an event, in the order that they are written.
enum ctf_scope {
	CTF_PACKET_HEADER,
	CTF_PACKET_CONTEXT,
	CTF_EVENT_HEADER,
	CTF_COMMON_CONTEXT,
	CTF_OWN_CONTEXT,
	CTF_PAYLOAD,
	CTF_SCOPE_COUNT,

	// Where else a path can start.
	CTF_ENCLOSING = CTF_SCOPE_COUNT, // the structure around the field
	CTF_NEAREST, // the nearest structure or earlier scope that has the first name
};

// What a field of a header or of a packet's context means to the decoder.
enum ctf_role {
	CTF_MAGIC,
	CTF_UUID,
	CTF_STREAM_CLASS,
	CTF_STREAM_INSTANCE,
	CTF_TIME,
	CTF_END_TIME,
	CTF_CONTENT_BITS,
	CTF_PACKET_BITS,
	CTF_SEQUENCE,
	CTF_DISCARDED,
	CTF_CPU,
	CTF_EVENT_CLASS,
	CTF_ROLE_COUNT
};

#define CTF_ROLE(role) (1U << (role))

enum ctf_form {
	CTF_INTEGER, // also an enumeration, a bit array or a bit map
	CTF_BOOLEAN,
	CTF_REAL,
	CTF_VARINT, // LEB128
	CTF_STRING, // ends at a NUL
	CTF_TEXT, // has a length in bytes, and may end earlier at a NUL
	CTF_BLOB,
	CTF_ARRAY,
	CTF_STRUCT,
	CTF_VARIANT,
	CTF_OPTIONAL, // a variant of one option, which need not be chosen
};

enum ctf_order { CTF_NATIVE, CTF_LITTLE, CTF_BIG };

enum { CTF_UUID_BYTES = 16, CTF_MAX_ALIGN = 1 << 24 };

// Both ends are included. Signed values are kept in two's complement.
struct ctf_range {
	struct str label;
	uint64_t low, high;
};

struct ctf_ranges {
	const struct ctf_range *items;
	size_t count;
};

static inline bool ctf_range_holds(const struct ctf_range *range, uint64_t value)
{
	return value - range->low <= range->high - range->low;
}

// Names the earlier field that holds a length, or that chooses an option.
struct ctf_path {
	enum ctf_scope origin;
	size_t levels_up; // from CTF_ENCLOSING
	const struct str *names;
	size_t count;
};

struct ctf_member {
	struct str name; // as it is shown
	struct str spelling; // as it is declared: TSDL may put an underscore in front
	const struct ctf_type *type;
	struct ctf_ranges chosen_by; // of an option; TSDL goes by the selector's labels instead
};

struct ctf_type {
	enum ctf_form form;
	enum ctf_order order;
	bool is_signed, is_hex;
	bool is_character; // a TSDL integer with an encoding
	bool is_reversed; // its bits run against its byte order
	uint8_t unit_bytes; // of a string or a text: 1, 2 or 4
	uint8_t exponent_bits;
	uint16_t roles;
	uint32_t align; // in bits, a power of two; members may ask for more
	uint64_t length; // bits of a number, bytes of a text or a blob, items of an array
	const struct ctf_path *source; // of a dynamic length, or a selector
	const struct ctf_type *item;
	const struct ctf_member *members;
	size_t member_count;
	struct ctf_ranges labels;
	struct str clock; // the name that a TSDL integer is mapped to
};

// Holds any signed or unsigned 64-bit number, and is content with an arena's alignment.
typedef __int128 ctf_wide __attribute__((aligned(8)));

struct ctf_clock {
	uint64_t frequency;
	int64_t offset_s;
	ctf_wide offset_cycles;
};

struct ctf_event_class {
	uint64_t id, stream_id;
	bool names_stream;
	struct str name;
	const struct ctf_type *context, *payload; // like every scope, a structure or NULL
	struct ctf_event *compiled; // on first use
};

struct ctf_stream_class {
	uint64_t id;
	const struct ctf_type *packet_context, *event_header, *event_context;
	struct str clock;
	struct map events; // by id
	uint64_t first_event_id;
	struct ctf_framing *compiled; // on first use
};

// Shared by all the schemas of one input, so that many small ones are bounded like a large one.
struct ctf_budget {
	int64_t parts; // types, members, ranges and nodes that may still be made
	int64_t comparisons; // of names, and other small steps
};

#define CTF_FULL_BUDGET ((struct ctf_budget){.parts = 1 << 20, .comparisons = 1 << 26})

// Starts zeroed, but for `budget`. Names may borrow from the metadata's text.
struct ctf_schema {
	struct arena arena;
	struct ctf_budget *budget;
	int64_t lift_s; // the reader adds it to every clock, and takes it off the events again
	bool is_tsdl; // fields have their roles by name
	bool is_big_endian; // what CTF_NATIVE means
	bool has_uuid;
	uint8_t uuid[CTF_UUID_BYTES];
	const struct ctf_type *packet_header;
	struct ctf_node *compiled_header; // on first use
	uint32_t header_slots;
	struct map streams; // by id
	uint64_t first_stream_id;
	ARRAY(struct ctf_event_class *) events;
	struct intern clock_names, env_names;
	ARRAY(struct ctf_clock) clocks;
	ARRAY(struct str) env; // numbers are kept as text
	struct str cut_short; // where the text ends inside a declaration, or unknown
};

void ctf_schema_deinit(struct ctf_schema *schema);

// Takes `count` parts from the budget, and says whether there were so many.
bool ctf_schema_afford(struct ctf_schema *schema, size_t count);
#define CTF_TOO_MANY_PARTS                                                                         \
	"the metadata declares over a million types and fields, which is the limit"

// A copy that lives as long as the schema.
void *ctf_schema_keep(struct ctf_schema *schema, const void *items, size_t count, size_t size);
struct ctf_type *ctf_schema_new_type(struct ctf_schema *schema, enum ctf_form form);

void ctf_schema_set_env(struct ctf_schema *schema, struct str name, struct str value);
struct str ctf_schema_env(const struct ctf_schema *schema, struct str name);

void ctf_schema_add_clock(struct ctf_schema *schema, struct str name, struct ctf_clock clock);

// An unknown name means the only clock. NULL if there is no such clock.
const struct ctf_clock *ctf_schema_clock(const struct ctf_schema *schema, struct str name);

// Both copy. False if that id is taken.
bool ctf_schema_add_stream(struct ctf_schema *schema, const struct ctf_stream_class *stream);
void ctf_schema_add_event(struct ctf_schema *schema, const struct ctf_event_class *event);

// Gives each event class to its stream class, once all are declared.
struct error *ctf_schema_link(struct ctf_schema *schema) MUST_USE;
