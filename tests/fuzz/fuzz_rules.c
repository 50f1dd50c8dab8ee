// A file of rules, held against a recording.
// seeds: examples/*.rules
#include "compare/check.h"
#include "engine/engine.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct analysis *tasks = analysis_find("tasks");
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);
	CLEANUP(rule_set_deinit) struct rule_set set = {.tables = tasks->tables, .has_base = true};
	CLEANUP(result_deinit) struct result answers = {.tasks.is_wanted = true};
	CLEANUP(result_deinit) struct result result = {0};
	SCOPED(input) struct input *input = NULL;
	SCOPED(error) struct error *err = input_open(file.path, &input);
	struct job job = {.path = "tests/fixtures/reported/switch-cpu-wide.data",
			  .analyses = (const struct analysis *const[]){tasks, NULL}};

	if (!err)
		error_destroy(rule_set_load(&set, input));
	if (!set.rules.count || engine_run(&job, &answers))
		return 0;

	const struct compared_run runs[] = {
		{"a", &answers, BASE}, {"b", &answers, BASE}, {"c", &answers, NEW}};
	CLEANUP(comparison_deinit) struct comparison comparison;

	comparison_init(&comparison, runs, COUNT_OF(runs), SCALE_AUTO);
	rule_set_check_against_base(&set, &comparison, &result);
	return 0;
}
