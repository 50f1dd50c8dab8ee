// seeds: tests/fuzz/seeds/machine/*
#include "support/fuzz.h"
#include "symbols/stored.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(arena_deinit) struct arena arena = {0};
	SCOPED_BUFFER struct buffer again = {0};
	const struct machine *machine =
		machine_decode((struct str){(const char *)data, size}, &arena);

	if (!machine)
		return 0;
	ARRAY_EACH(task, machine->tasks) {
		machine_find_task(machine, task->tid, INT64_MIN, task->seen_ns);
		machine_cpu_limit(machine, task->cgroup);
		machine_memory_limit(machine, task->memory_cgroup);
		if (cpu_list_has(task->affinity, 1) && !cpu_list_count(task->affinity))
			abort();
	}
	ARRAY_EACH(stored, machine->binaries) {
		CLEANUP(binary_deinit)
		struct binary binary = {.path = stored->path, .build_id = stored->build_id};

		if (!stored_symbols_load(machine, &binary))
			abort();
	}
	machine_encode(machine, &again);
	if (!machine_decode(buffer_view(&again), &arena))
		abort();
	return 0;
}
