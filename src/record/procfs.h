// The tasks in /proc. `root` is where that is; NULL means /.
#pragma once

#include "base/buffer.h"

typedef ARRAY(int32_t) id_list;

// Replaces the list by the processes, or by the threads of one.
void procfs_processes(const char *root, id_list *out);
void procfs_threads(const char *root, int32_t pid, id_list *out);

// Fields of /proc/PID/stat, numbered as in proc(5).
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_NICE = 19,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_PROCESSOR = 39,
	STAT_RT_PRIORITY = 40,
	STAT_POLICY = 41,
	STAT_FIELDS
};

struct stat_line {
	struct str tid, name, fields[STAT_FIELDS];
};

// False for a task that has gone. The line points into the text.
bool stat_line_parse(struct str text, struct stat_line *line);

// Each is UNKNOWN for what is no number.
int64_t stat_line_int(const struct stat_line *line, int field);
int64_t procfs_int(struct str text);

// The word after `label`, in a file whose lines start with labels. Unknown without that line.
struct str procfs_value(struct str text, const char *label);

// Whether we see only a part of the machine's tasks, under other ids than the kernel's events give.
bool procfs_in_pid_namespace(void);
