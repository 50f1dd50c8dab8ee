// seeds: tests/fuzz/seeds/qemu/*
#include "record/qemu.h"
#include "support/fuzz.h"

static void check(struct str text)
{
	if (text.data && (!text.length || text.data[text.length]))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(arena_deinit) struct arena arena = {0};
	struct str text = {(const char *)data, size};
	struct qemu_command command = {0};
	struct qemu_cgroup cgroup = {0};

	qemu_read_command(text, &arena, &command);
	qemu_read_cgroup(text, &arena, &cgroup);
	check(command.name);
	check(command.uuid);
	check(cgroup.name);
	check(cgroup.type);
	check(qemu_type_in_comm(text, &arena));
	return 0;
}
