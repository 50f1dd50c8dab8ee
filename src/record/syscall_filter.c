#include "record/syscall_filter.h"

#include <sys/utsname.h>

#include "base/buffer.h"
#include "model/syscall_names.h"

enum { SYSCALL_NUMBERS = 1024 };

// Nearly any syscall can meet a kernel lock or a cold inode, and the stack of that sleep tells.
// These wait for another task, a device or a time, and their arguments say for what.
static const char waiting_syscalls[] =
	"read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 sendfile "
	"sendfile64 splice tee vmsplice copy_file_range ioctl open openat openat2 flock fcntl "
	"fcntl64 fsync fdatasync sync syncfs sync_file_range msync fallocate "
	"io_getevents io_pgetevents io_submit io_uring_enter "
	"poll ppoll select _newselect pselect6 epoll_wait epoll_pwait epoll_pwait2 "
	"accept accept4 connect recv recvfrom recvmsg recvmmsg send sendto sendmsg sendmmsg "
	"futex futex_waitv futex_wait futex_wake futex_requeue semop semtimedop msgrcv msgsnd "
	"mq_timedreceive mq_timedsend nanosleep clock_nanosleep sched_yield pause rt_sigsuspend "
	"rt_sigtimedwait wait4 waitid waitpid vfork clone clone3 execve execveat";

static bool may_wait(struct str name)
{
	struct str rest = str_from(waiting_syscalls);

	str_cut(name, "_time64", &name, NULL);
	for (struct str word; (word = str_next_word(&rest)).length;)
		if (str_equal(word, name))
			return true;
	return false;
}

struct run {
	int first, last;
};

// A binary search, since the kernel runs the filter for every syscall of the machine.
static void write_search(struct buffer *out, const struct run *runs, size_t count)
{
	size_t half = count / 2;

	if (count == 1 && runs->first == runs->last) {
		buffer_format(out, "id==%d", runs->first);
	} else if (count == 1) {
		buffer_format(out, "id>=%d&&id<=%d", runs->first, runs->last);
	} else {
		buffer_format(out, "(id<%d&&(", runs[half].first);
		write_search(out, runs, half);
		buffer_format(out, "))||(id>=%d&&(", runs[half].first);
		write_search(out, runs + half, count - half);
		buffer_text(out, "))");
	}
}

struct str syscall_filter(struct arena *arena)
{
	SCOPED_BUFFER struct buffer text = {0};
	struct run runs[SYSCALL_NUMBERS];
	struct utsname system = {0};
	size_t count = 0;

	uname(&system);

	const struct syscall_table *table = syscall_table_find(str_from(system.machine));

	for (int number = 0; number < SYSCALL_NUMBERS; number++) {
		if (!may_wait(syscall_name(table, number)))
			continue;
		if (!count || runs[count - 1].last != number - 1)
			runs[count++].first = number;
		runs[count - 1].last = number;
	}
	if (!count)
		return STR_UNKNOWN;
	write_search(&text, runs, count);
	return arena_copy(arena, buffer_view(&text));
}
