// What input may ask of us. Each limit is far above any real trace; docs/limits.md lists them.
#pragma once

enum {
	LIMIT_CPUS = 65536,
	LIMIT_LINE_BYTES = 1 << 20,
	LIMIT_NESTING = 64,
	LIMIT_STACK_DEPTH = 16384,
	LIMIT_EVENT_TYPES = 65535,
	LIMIT_FIELDS = 4096, // of one event type
	LIMIT_STREAMS = 65536, // of the CTF traces in one folder; rotated files count as one
	LIMIT_CGROUPS = 65536, // the tasks of further ones have no known cgroup
	LIMIT_CGROUP_PATH_BYTES = 4096,
	LIMIT_PAIR_NAMES = 65536, // further names are counted together, as "other"
	LIMIT_IN_FLIGHT_BYTES = 16 << 20, // of starts that await their ends; then the oldest goes
	LIMIT_SYMBOLS = 8 << 20, // of one binary or list
	LIMIT_LOADED_SYMBOLS = 16 << 20, // of all binaries; further ones stay without
	LIMIT_SYMBOL_BYTES = 16 << 10, // of one name in a binary; a longer one is cut
	LIMIT_SYMBOL_NAME_BYTES = 1 << 30, // of all the names in one binary or list
	LIMIT_MODULES = 65536, // in a kallsyms
	LIMIT_RULES = 10000, // of one `check`
	LIMIT_RULE_BYTES = 4096,
	LIMIT_RULE_SELECTORS = 8,
	LIMIT_RULE_ROWS = 100000, // that `check` lists; then each rule lists one
	LIMIT_METADATA_BYTES = 64 << 20, // any description that must be held in memory whole
	LIMIT_COMPRESSION_RATIO = 1000, // once the output is past the allowance
	LIMIT_COMPRESSION_ALLOWANCE = 16 << 20, // little enough to be read well within a second
};
