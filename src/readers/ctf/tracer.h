// What is known about the programs that write CTF: how they describe the machine, and where their
// events differ from the kernel's own.
#pragma once

#include "readers/common/vocabulary.h"
#include "readers/ctf/layout.h"
#include "trace/trace.h"

enum ctf_tracer { CTF_OTHER_TRACER, CTF_LTTNG_KERNEL, CTF_LTTNG_USER, CTF_PERF };

enum ctf_tracer ctf_tracer_of(const struct ctf_schema *schema);

// Sets what the trace does not know yet of its host, kernel, architecture and scope.
void ctf_tracer_describe(const struct ctf_schema *schema, struct trace *trace);

// How an event is shown, and what it means. The strings may borrow from the schema.
struct ctf_identity {
	struct str name, system;
	struct meaning meaning;
};

struct ctf_identity ctf_tracer_identify(struct ctf_schema *schema, struct str name,
					const struct ctf_node *payload);

// What must be done to an event's decoded arguments to make them the vocabulary's.
struct ctf_repairs {
	bool are_needed;
	uint8_t lowered_prios; // a bit for each argument
	bool has_state, has_block_flags, has_vcpu;
	struct leave_table states; // from the enumeration, if `prev_state` is one
};

// `args` has the field of each argument, or NULL.
struct ctf_repairs ctf_repairs_for(const struct ctf_schema *schema, const struct meaning *meaning,
				   const struct ctf_node *const *args);
void ctf_repairs_apply(const struct ctf_repairs *repairs, union arg_value *args);
