#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/openrc.h"
#include "support/test.h"

static struct error *read_text(struct openrc *rc, const char *text)
{
	int fd = memfd_create("openrc", 0);
	SCOPED_FREE char *path = xformat("/proc/self/fd/%d", fd);
	SCOPED(input) struct input *input = NULL;

	assert_int_equal(write_all(fd, text, strlen(text)), 0);
	assert_ok(input_open(path, &input));
	close(fd);
	return openrc_read(rc, input);
}

TEST(a_value_is_what_a_shell_would_make_of_it_or_else_the_environments)
{
	static const char *const cases[][2] = {
		{"export OS_X=a#b # c", "a#b"},
		{"  OS_X='a \"$b\\'\\''c'", "a \"$b\\'c"},
		{"declare -x OS_X=\"a\\$\\\"\\n'\"", "a$\"\\n'"},
		{"A=1; export B=2 OS_X=$A:${B}/$", "1:2/$"},
		{"OS_X = padded", "padded"},
		{"OS_X=first\nOS_X=last\n# OS_X=no\necho OS_X=no\nexport OS_X", "last"},
		{"OS_X=a\nif [ -z \"$OS_X\" ]; then unset OS_X; fi", "a"},
		{"PS1='two\nlines'\nOS_X=a", "a"},
		{"OS_X=a\nunset OS_Y OS_X", NULL},
		{"OS_X= OS_Y=a", NULL},
		{"OS_X=$INPUT", "outer"},
		{"OS_X=\"$(cat file)\"", "outer"},
		{"OS_X=`cat file`", "outer"},
		{"OS_X=${OS_X:-a}", "outer"},
		{"OS_Y=a", "outer"},
		{"OS_X=a\nif true; then\n  export OS_X=b\nelse\n  OS_X=c\nfi", "outer"},
		{"if a; then\n for b in c; do d; done\n OS_Y=1\nfi\nOS_X=after", "after"},
		{"OS_X=a\nif b; then unset OS_X; fi", "outer"},
		{"OS_X=a\n[ -n \"$B\" ] &&\n export OS_X=b", "outer"},
		{"export OS_X=a && echo done", "a"},
		{"OS_X=a\ncase $B in\n b) OS_X=b;;\nesac", "outer"},
		{"OS_X=a\nf() {\n OS_X=b\n}", "outer"},
		{"function f {\n :\n}\ng () { :; }\nOS_X=a", "a"},
		{"OS_X=a\nexport OS_Y=$HOME/b OS_X=c", "outer"},
		{"OS_Y=$(a; b | c); OS_X=a", "a"},
		{"OS_X=~/a", "outer"},
		{"OS_X=a command", "outer"},
		{"OS_X=a\nOS_X+=b", "outer"},
		{"OS_X=a\nread -sr OS_X", "outer"},
		{"export OS_Y=a \\\n  OS_X=b\\\nc", "bc"},
		{"OS_X='a;b\n#c'", "a;b\n#c"},
		{"Bob's cloud\nOS_X='a'", "a"},
		{"OS_X=a\ncat <<'END'\nOS_X=b\nEND", "a"},
		{"for key in $(set | awk '{FS=\"=\"} /^OS_/ {print $1}'); do unset $key; "
		 "done\nOS_Y=a",
		 NULL},
	};

	setenv("OS_X", "outer", 1);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		CLEANUP(openrc_deinit) struct openrc rc = {0};

		assert_ok(read_text(&rc, cases[i][0]));
		if (cases[i][1])
			assert_str(str_from(openrc_get(&rc, "OS_X")), cases[i][1]);
		else
			assert_null(openrc_get(&rc, "OS_X"));
	}
}

TEST(what_is_no_openrc_file_is_refused)
{
	static const char *const cases[][2] = {
		{"OS_PASSWORD='secret", "quote is not closed"},
		{"clouds:\n  mine:\n", "no OS_ variable"},
		{"A=12345678;A=$A$A$A$A$A$A$A$A;A=$A$A$A$A$A$A$A$A;A=$A$A$A$A$A$A$A$A;A=$A$A$A",
		 "longer than"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		CLEANUP(openrc_deinit) struct openrc rc = {0};

		assert_fails(read_text(&rc, cases[i][0]), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_is_what_a_shell_would_make_of_it_or_else_the_environments),
		cmocka_unit_test(what_is_no_openrc_file_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
