#include "compat/perfwhiz/family.h"

static const struct option_spec perfcap_flags[] = {
	{"switches", NULL, "Write RUN.cdict, with the context switches and KVM exits."},
	{"stats", NULL, "Write RUN.stats, a report of the tasks and the KVM exits."},
	{"all", NULL, "Write both."},
	{"sleep", "N", "Record for so many seconds; the default is 1.", .letter = 's'},
	{"dest-folder", "DIR", "Where to write; the default is the current folder."},
	{"use-perf-data", "FILE", "Read this trace, and do not record."},
	{"use-perf", "PATH", "The perf to record with."},
	{"map", "CSV", "Rename tasks by their tids."},
	{"remap", "CDICT", "Only apply --map to this file, in place."},
	{"rc", "FILE", "An openrc file, to name VMs from OpenStack.", .letter = 'r'},
	{"password", "P", "The OpenStack password.", .letter = 'p'},
	{0},
};

static const struct option_spec perfmap_flags[] = {
	{"task", "RE", "Chart the tasks whose names start with a match.", .letter = 't'},
	{"from", "MS", "Where the window starts; the default is 0.", .letter = 'f'},
	{"cap", "MS", "How long the window is; by default, until the shortest file ends.",
	 .letter = 'c'},
	{"label", "TEXT", "The title; the default is the file's name."},
	{"map", "CSV", "Rename tasks by their tids."},
	{"merge-sys-tasks", NULL, "Cut each task's name at its first slash."},
	{"append-tid", NULL, "Add :TID to each task's name."},
	{"list", NULL, "List the tasks, with their numbers of rows."},
	{"successors-of", "X", "List the tasks that ran after this tid or name."},
	{"heatmaps", NULL, "Draw heat maps in place of the dashboard."},
	{"output-dir", "DIR", "Where the page goes; the default is the first file's folder."},
	{"headless", NULL, "Do not open a browser."},
	{"convert", "NEW", "Only write the one file, of the old format, in the new format."},
	{0},
};

const struct drop_in perfwhiz_drop_ins[] = {
	{
		.called = "perfcap",
		.operands = "--switches|--stats|--all [FLAG...] [RUN]",
		.summary = "Record scheduler and KVM events into a cdict",
		.flags = perfcap_flags,
		.run = perfcap_run,
	},
	{
		.called = "perfmap",
		.operands = "[FLAG...] CDICT...",
		.summary = "Report on cdict files, as text or in a page",
		.flags = perfmap_flags,
		.run = perfmap_run,
	},
	{0},
};
