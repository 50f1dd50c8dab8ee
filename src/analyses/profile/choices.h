// What the user has asked of a profile: how to group it, and which code to show.
#pragma once

#include "base/options.h"
#include "base/pattern.h"
#include "symbols/catalog.h"

extern const struct option_spec profile_options[];

typedef ARRAY(struct pattern *) pattern_list;

// Starts zeroed.
struct choices {
	bool by_cpu, by_task, by_binary, by_module, by_symbol;
	bool wants_stacks, is_chart, off_cpu;
	pattern_list events, binaries, symbols;
	struct intern listed_symbols;
	bool has_list;
};

// `choices_deinit` is due even after a failure.
struct error *choices_init(struct choices *choices, const struct options *options) MUST_USE;
void choices_deinit(struct choices *choices);

bool choices_have_event(const struct choices *choices, struct str name);
bool choices_have_binary(const struct choices *choices, const struct binary *binary);
bool choices_have_place(const struct choices *choices, const struct place *place);
