#include "compat/perfwhiz/vm_names.h"
#include "support/test.h"

#define SERVER(chain)                                                                              \
	STR("ESC_Day0-3__68540__MT__MTPerftest-FULL-" chain "ESC_Day0-31.1__0__CSR__0")

static void assert_named(struct vm_thread thread, const char *expected)
{
	CLEANUP(vm_names_deinit) struct vm_names names = {0};

	thread.type = STR("vcpu0");
	map_put(&names.threads.by_tid, 7, &thread);
	assert_true(str_is(vm_names_rename(&names, 7, STR("qemu")), expected));
	assert_true(str_is(vm_names_rename(&names, 8, STR("other")), "other"));
}

static void a_thread_needs_a_uuid_and_a_cgroup_of_libvirt(UNUSED void **state)
{
	assert_named((struct vm_thread){.in_libvirt_cgroup = true, .uuid = STR("u")}, "qemu.vcpu0");
	assert_named((struct vm_thread){.in_libvirt_cgroup = true}, "qemu");
	assert_named((struct vm_thread){.uuid = STR("u")}, "qemu");
}

static void only_one_pattern_of_servers_replaces_the_comm(UNUSED void **state)
{
	struct vm_thread thread = {.in_libvirt_cgroup = true, .uuid = STR("u")};
	const struct str whole = SERVER("5");

	thread.server_name = whole;
	assert_named(thread, "CSR.05.vcpu0");
	thread.server_name = SERVER("00");
	assert_named(thread, "qemu.vcpu0");
	for (size_t length = 0; length < whole.length - strlen("_0"); length++) {
		thread.server_name = str_head(whole, length);
		assert_named(thread, "qemu.vcpu0");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_needs_a_uuid_and_a_cgroup_of_libvirt),
		cmocka_unit_test(only_one_pattern_of_servers_replaces_the_comm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
