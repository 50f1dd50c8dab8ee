#include "base/limits.h"
#include "base/output.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "compat/ferret/family.h"
#include "record/poller.h"

struct error *burrow_run(struct drop_in_call *call)
{
	const char *folder = options_text(&call->flags, "output");
	const char *timeout = options_text(&call->flags, "timeout");
	int64_t last_cpu = UNKNOWN, timeout_ns = 30 * NS_PER_S;

	TRY(options_int(&call->flags, "cpus", 0, &last_cpu));
	if (last_cpu == UNKNOWN || last_cpu >= LIMIT_CPUS)
		return drop_in_misuse(call, EXIT_USAGE, "-c must give the highest CPU's number");
	if (timeout && !decimal_parse(str_from(timeout), 9, &timeout_ns))
		return drop_in_misuse(call, EXIT_USAGE, "-t must give a number of seconds");
	if (call->operands.count != 1)
		return drop_in_misuse(call, EXIT_USAGE, "name one program");

	SCOPED_FREE char *path = xformat("%s/ferret_run_0.data", folder && *folder ? folder : ".");
	SCOPED(output) struct output *output = NULL;
	struct poller_options options = {.with_self = true,
					 .cpu_count = (int32_t)last_cpu + 1,
					 .watched = call->operands.items[0],
					 .hides_spaces = true};
	struct poller_totals totals;

	TRY(output_create(path, &output));
	TRY(poller_await_program(NULL, options.watched, timeout_ns, &options.process));
	TRY(poller_run(&options, &output->buffer, &totals));
	TRY(output_commit(output));
	if (!totals.has_frequencies)
		console_warn("this machine has no cpufreq, so %s gives CPU time and no cycles",
			     path);
	return NULL;
}
