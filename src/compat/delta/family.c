#include "compat/delta/family.h"

#define TYPE_FLAG                                                                                  \
	{                                                                                          \
		"type", "N", "The config's section: 0 is Native, the default, and 1 is Threads.",  \
			.letter = 't'                                                              \
	}

static const struct option_spec processor_flags[] = {
	{"input", "FILE", "The events; the default is perf_data.csv.", .letter = 'i'},
	{"output", "DIR", "Where to write; the default is " DELTA_DEFAULT_FOLDER ".",
	 .letter = 'o'},
	{"conf", "FILE",
	 "The config; the default is $DELTA_PROCESSOR_CONF, or else /etc/delta_processor.conf.",
	 .letter = 'c'},
	TYPE_FLAG,
	{"mode", "N", "1 also writes a file for each metric.", .letter = 'm'},
	{"log", "FILE", "Where the statistics go; the default is delta_output.log.", .letter = 'l'},
	{"per_metric", "VALUE",
	 "Take differences per metric and find no loops: in a file for each if VALUE is True, and "
	 "in one table if it is False."},
	{0},
};

static const struct option_spec driver_flags[] = {
	TYPE_FLAG,
	{"path", "PATH",
	 "A folder with perf_data.csv, raw_perf or perf.data, or a file that ends in .data; the "
	 "default is " DELTA_DEFAULT_FOLDER ".",
	 .letter = 'p'},
	{0},
};

const struct drop_in delta_drop_ins[] = {
	{
		.called = "delta_processor",
		.operands = "[-i FILE] [-o DIR] [-c FILE] [-t N] [-m N] [-l FILE]",
		.summary = "Measure the time between the events of a tstamp,entry CSV",
		.flags = processor_flags,
		.run = delta_processor_run,
	},
	{
		.called = "perf_script_processor",
		.operands = "[-t 0|1] [-p PATH]",
		.summary = "Pick QEMU's events from a recording, and measure their loops",
		.flags = driver_flags,
		.run = delta_driver_run,
	},
	{0},
};
