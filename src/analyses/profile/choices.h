// What the user has asked of a profile: how to group it, and which code to show.
#pragma once

#include "base/options.h"
#include "base/pattern.h"
#include "facts/samples/folded.h"

extern const struct option_spec profile_options[];

typedef ARRAY(struct pattern *) pattern_list;

// Starts zeroed.
struct choices {
	enum samples_mode mode;
	struct sample_keys by;
	struct fold_request fold;
	bool inlines, overloads;
	bool wants_stacks, streams_stacks, is_chart;
	pattern_list events, binaries, symbols;
	struct intern listed_symbols;
	bool has_list;
};

// `choices_deinit` is due even after a failure.
struct error *choices_init(struct choices *choices, const struct options *options) MUST_USE;
void choices_deinit(struct choices *choices);

// Borrows the choices.
struct samples_request choices_request(const struct choices *choices);

static inline bool choices_keep_stacks(const struct choices *choices)
{
	return choices->wants_stacks || choices->fold.focus.data;
}

bool choices_have_binary(const struct choices *choices, const struct binary *binary);
