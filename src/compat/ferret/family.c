#include "compat/ferret/family.h"

static const struct option_spec report_flags[] = {
	{"json", NULL, "Write JSON, and not CSV.", .letter = 'j'},
	{"start", "SEC", "Skip the samples before this time on the trace's clock.", .letter = 's'},
	{"end", "SEC", "Skip the samples at this time and after it.", .letter = 'e'},
	{"output", "FILE", "Write to FILE, and not to standard output.", .letter = 'o'},
	{0},
};

static const struct option_spec burrow_flags[] = {
	{"cpus", "MAXCPU", "Sample the frequencies of CPUs 0 to MAXCPU. Required.", .letter = 'c'},
	{"output", "DIR", "Write DIR/ferret_run_0.data; the default is the current folder.",
	 .letter = 'o'},
	{"timeout", "SEC", "Wait so long for PROGRAM to appear; the default is 30.", .letter = 't'},
	{0},
};

const struct drop_in ferret_drop_ins[] = {
	{
		.called = "ferret.py",
		.operands = "[-j] [-s SEC] [-e SEC] [-o FILE] TRACE...",
		.summary = "Report each thread's megacycles on each CPU",
		.flags = report_flags,
		.run = ferret_report_run,
	},
	{
		.called = "ferret1to2.py",
		.operands = "TRACE...",
		.summary = "Convert ferret traces of version 1 into ./ferret2/",
		.run = ferret_convert_run,
	},
	{
		.called = "burrow",
		.operands = "-c MAXCPU [-o DIR] [-t SEC] PROGRAM",
		.summary = "Wait for a program, and record a ferret trace of it until it exits",
		.flags = burrow_flags,
		.run = burrow_run,
	},
	{0},
};
