// A trace.dat apart from its events: what the kernel said about itself, and where each CPU's pages
// are. The layouts are those of trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5).
#pragma once

#include "base/inflate.h"
#include "readers/tracedat/clock.h"
#include "readers/tracepoint/formats.h"
#include "trace/trace.h"

#define DAT_MAGIC "\x17\x08\x44tracing"

// Of an instance, a task or a symbol. Each event may repeat one, so a longer one is cut.
enum { DAT_LONGEST_NAME = 512 };

enum { DAT_SMALLEST_PAGE = 64 };

// The pages of one CPU in one instance.
struct dat_extent {
	uint64_t offset, size; // in the file, which may end sooner
	uint32_t cpu, page_size;
	uint32_t instance;
	bool is_packed; // a count of compressed chunks, and then the chunks
};

// Text that is only read if it is needed.
struct dat_text {
	uint64_t offset; // of its section, or in version 6 of its length; 0 if the file has none
	size_t length_size;
};

struct dat_busy_cpu {
	uint32_t cpu;
	int64_t events;
};

struct dat_file {
	struct trace *trace;
	unsigned version;
	bool swap;
	unsigned long_size; // the kernel's
	uint32_t page_size; // unless an instance has its own
	struct format_set formats;
	struct dat_text symbols, strings, names; // kallsyms, printk_formats, saved_cmdlines
	struct dat_clock clock;
	struct str clock_name;
	ARRAY(struct str) clocks; // by instance; empty where the file does not say
	uint64_t stopped_ns; // on the ring buffer's clock, when its statistics were saved; or 0
	bool may_be_shifted; // its size is not what its tables say, so no CPU need end where they
			     // say
	uint64_t end; // of what the header points to
	ARRAY(struct str) instances; // their names; the top one's is empty
	ARRAY(struct dat_extent) extents; // by offset; none overlaps another

	enum compression compression;
	struct inflater *inflater;
	struct buffer packed;
	uint64_t packed_bytes, unpacked_bytes;

	// What the options leave for the rest of the header.
	size_t option_count, option_bytes;
	uint64_t unsplit_pages; // where the CPUs' pages start, if their table is lost; or 0
	uint64_t header_section, ftrace_section, formats_section;
	ARRAY(uint64_t) instance_offsets; // version 6
	ARRAY(struct dat_busy_cpu)
	busy_cpus; // those of the top instance whose statistics show events
	bool has_instance_statistics, has_latency_text;
};

// `file` starts zeroed, and needs `dat_file_deinit` even if this fails.
struct error *dat_file_open(struct dat_file *file, struct trace *trace) MUST_USE;
void dat_file_deinit(struct dat_file *file);

// Replaces the content of `into`. Text that cannot be read is noted as damage, and left empty.
struct error *dat_file_read_text(struct dat_file *file, const struct dat_text *text,
				 struct buffer *into) MUST_USE;

// In bytes.c. These replace the content of `into`, and leave PAYLOAD_SLACK after it.

// Up to `count` bytes; fewer if the file ends.
struct error *dat_read(const struct dat_file *file, uint64_t offset, uint64_t count,
		       struct buffer *into) MUST_USE;

// An integer, which advances `*offset`. The end of the file is an error.
struct error *dat_read_uint(const struct dat_file *file, uint64_t *offset, size_t size,
			    uint64_t *out) MUST_USE;

enum chunk_state { CHUNK_WHOLE, CHUNK_CUT, CHUNK_DAMAGED };

// The compressed chunk at `*offset`, which advances past it. Of a chunk that is cut, what could be
// unpacked is kept; of a damaged one, nothing.
struct error *dat_read_chunk(struct dat_file *file, uint64_t *offset, struct buffer *into,
			     enum chunk_state *state) MUST_USE;

// In options.c. Takes in one option of either version, other than the last.
struct error *dat_apply_option(struct dat_file *file, uint64_t offset, unsigned id,
			       struct cursor data) MUST_USE;
struct error *dat_add_extent(struct dat_file *file, struct dat_extent extent) MUST_USE;

// In sections.c: version 7. A section that is cut or damaged is an error.
struct error *dat_read_section(struct dat_file *file, uint64_t offset, struct buffer *into)
	MUST_USE;

// Follows the chain of options from `first`. If it breaks, the sections from `start` on are
// searched.
struct error *dat_find_sections(struct dat_file *file, uint64_t start, uint64_t first) MUST_USE;

// Divides the uncompressed pages from `unsplit_pages` on among the CPUs, once `long_size` is known.
struct error *dat_split_pages(struct dat_file *file) MUST_USE;

// A section has the id of the option that points to it.
enum dat_option {
	DAT_DONE = 0,
	DAT_DATE = 1,
	DAT_CPU_STATISTICS = 2,
	DAT_BUFFER = 3,
	DAT_TRACE_CLOCK = 4,
	DAT_UNAME = 5,
	DAT_OFFSET = 7,
	DAT_CPU_COUNT = 8,
	DAT_TIME_SHIFT = 12,
	DAT_TSC_TO_NS = 14,
	DAT_HEADER_INFO = 16,
	DAT_FTRACE_EVENTS = 17,
	DAT_EVENT_FORMATS = 18,
	DAT_KALLSYMS = 19,
	DAT_PRINTK = 20,
	DAT_CMDLINES = 21,
	DAT_BUFFER_TEXT = 22,
};

enum { DAT_SECTION_HEADER_SIZE = 16, DAT_SECTION_IS_PACKED = 1 };

// Notes where the section with this id is, if it is one that we read.
void dat_place_section(struct dat_file *file, unsigned id, uint64_t offset);
