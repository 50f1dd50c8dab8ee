// Matches tasks and binaries across runs, where tids mean nothing and names may differ.
//
// Names that differ only in their digits are a pool. If each run that has the pool has the same
// members, they keep their names. Otherwise the digits are pids or the pool changed its size, and
// all go by the pool's name. Threads that only one side has are matched with those that only the
// other has in the same process, and one side's subject with the other's.
//
//	base                 new                    goes by
//	hog-0, hog-1         hog-0, hog-1           hog-0, hog-1
//	[JIT] tid 18256      [JIT] tid 18301        [JIT] tid *
//	worker-1, worker-2   worker-1 ... worker-8  worker-*
//	stage-load           stage-done             stage-load → stage-done
#pragma once

#include "base/intern.h"
#include "table/result.h"
#include "table/row_keys.h"

enum side { BASE, NEW };

struct compared_run {
	const char *trace;
	const struct result *result;
	enum side side;
};

struct names {
	struct intern texts, pool_texts;
	ARRAY(struct known_name) known; // by id in `texts`
	ARRAY(struct name_pool) pools; // by id in `pool_texts`
	struct arena arena;
};

void names_init(struct names *names, const struct compared_run *runs, size_t count);
void names_deinit(struct names *names);

enum name_detail { BY_MEMBER, BY_POOL };

// What a name goes by in every run. It lives as long as both `names` and `name`.
struct str names_match(const struct names *names, struct str name, enum name_detail detail);

// Gives the rows of one table the keys that they go by in every run.
struct row_matcher {
	const struct names *names;
	const struct table *table;
	struct row_keys keys;
	union cell *cells; // of the present row, matched
	struct found_name *latest; // by column, since neighbouring rows mostly share a name
};

struct row_matcher row_matcher_of(const struct names *names, const struct table *table);
void row_matcher_deinit(struct row_matcher *matcher);

// As `names_match`, for the row's cell in the column with that meaning. Unknown if there is none.
struct str row_matcher_name(struct row_matcher *matcher, size_t row, enum column_meaning meaning,
			    enum name_detail detail);

// Makes `key` the row's family, a NUL, and its name as `row_name` gives it. By pool, the rows of
// all culprits are one.
void row_matcher_key(struct row_matcher *matcher, size_t row, enum name_detail detail,
		     struct buffer *key);

// Whether only one side has this name, and nothing on the other stands in its place.
bool names_came_or_went(const struct names *names, struct str name);
