// The numbers are those of the kernel's asm/unistd.h for each architecture.
#include "model/syscall_names.h"

#include "base/memory.h"

// Calls with consecutive numbers. A list of these ends in one without names.
struct syscall_run {
	int32_t first;
	const char *names;
};

static const struct syscall_run x86_64_calls[] = {
	{0, "read write open close stat fstat lstat poll lseek mmap mprotect munmap brk"},
	{13, "rt_sigaction rt_sigprocmask rt_sigreturn ioctl pread64 pwrite64 readv writev"},
	{21, "access pipe select sched_yield mremap msync mincore madvise shmget shmat shmctl"},
	{32, "dup dup2 pause nanosleep getitimer alarm setitimer getpid sendfile socket"},
	{42, "connect accept sendto recvfrom sendmsg recvmsg shutdown bind listen getsockname"},
	{52, "getpeername socketpair setsockopt getsockopt clone fork vfork execve exit wait4"},
	{62, "kill uname semget semop semctl shmdt msgget msgsnd msgrcv msgctl fcntl flock"},
	{74, "fsync fdatasync truncate ftruncate getdents getcwd chdir fchdir rename mkdir"},
	{84, "rmdir creat link unlink symlink readlink chmod fchmod chown fchown lchown umask"},
	{96, "gettimeofday getrlimit getrusage sysinfo times ptrace getuid syslog getgid"},
	{105, "setuid setgid geteuid getegid setpgid getppid getpgrp setsid setreuid setregid"},
	{115, "getgroups setgroups setresuid getresuid setresgid getresgid getpgid setfsuid"},
	{123, "setfsgid getsid capget capset rt_sigpending rt_sigtimedwait rt_sigqueueinfo"},
	{130, "rt_sigsuspend sigaltstack utime mknod uselib personality ustat statfs fstatfs"},
	{139, "sysfs getpriority setpriority sched_setparam sched_getparam sched_setscheduler"},
	{145, "sched_getscheduler sched_get_priority_max sched_get_priority_min"},
	{148, "sched_rr_get_interval mlock munlock mlockall munlockall vhangup modify_ldt"},
	{155, "pivot_root _sysctl prctl arch_prctl adjtimex setrlimit chroot sync acct"},
	{164, "settimeofday mount umount2 swapon swapoff reboot sethostname setdomainname iopl"},
	{173, "ioperm create_module init_module delete_module get_kernel_syms query_module"},
	{179, "quotactl nfsservctl getpmsg putpmsg afs_syscall tuxcall security gettid"},
	{187, "readahead setxattr lsetxattr fsetxattr getxattr lgetxattr fgetxattr listxattr"},
	{195, "llistxattr flistxattr removexattr lremovexattr fremovexattr tkill time futex"},
	{203, "sched_setaffinity sched_getaffinity set_thread_area io_setup io_destroy"},
	{208, "io_getevents io_submit io_cancel get_thread_area lookup_dcookie epoll_create"},
	{214, "epoll_ctl_old epoll_wait_old remap_file_pages getdents64 set_tid_address"},
	{219, "restart_syscall semtimedop fadvise64 timer_create timer_settime timer_gettime"},
	{225, "timer_getoverrun timer_delete clock_settime clock_gettime clock_getres"},
	{230, "clock_nanosleep exit_group epoll_wait epoll_ctl tgkill utimes vserver mbind"},
	{238, "set_mempolicy get_mempolicy mq_open mq_unlink mq_timedsend mq_timedreceive"},
	{244, "mq_notify mq_getsetattr kexec_load waitid add_key request_key keyctl ioprio_set"},
	{252, "ioprio_get inotify_init inotify_add_watch inotify_rm_watch migrate_pages openat"},
	{258, "mkdirat mknodat fchownat futimesat newfstatat unlinkat renameat linkat"},
	{266, "symlinkat readlinkat fchmodat faccessat pselect6 ppoll unshare set_robust_list"},
	{274, "get_robust_list splice tee sync_file_range vmsplice move_pages utimensat"},
	{281, "epoll_pwait signalfd timerfd_create eventfd fallocate timerfd_settime"},
	{287, "timerfd_gettime accept4 signalfd4 eventfd2 epoll_create1 dup3 pipe2"},
	{294, "inotify_init1 preadv pwritev rt_tgsigqueueinfo perf_event_open recvmmsg"},
	{300, "fanotify_init fanotify_mark prlimit64 name_to_handle_at open_by_handle_at"},
	{305, "clock_adjtime syncfs sendmmsg setns getcpu process_vm_readv process_vm_writev"},
	{312, "kcmp finit_module sched_setattr sched_getattr renameat2 seccomp getrandom"},
	{319, "memfd_create kexec_file_load bpf execveat userfaultfd membarrier mlock2"},
	{326, "copy_file_range preadv2 pwritev2 pkey_mprotect pkey_alloc pkey_free statx"},
	{333, "io_pgetevents rseq uretprobe uprobe"},
	{0},
};

// x32 has x86-64's calls with this bit set, and these few of its own.
enum { X32_BIT = 0x40000000 };
static const struct syscall_run x32_calls[] = {
	{512, "rt_sigaction rt_sigreturn ioctl readv writev recvfrom sendmsg recvmsg execve"},
	{521, "ptrace rt_sigpending rt_sigtimedwait rt_sigqueueinfo sigaltstack timer_create"},
	{527, "mq_notify kexec_load waitid set_robust_list get_robust_list vmsplice move_pages"},
	{534, "preadv pwritev rt_tgsigqueueinfo recvmmsg sendmmsg process_vm_readv"},
	{540, "process_vm_writev setsockopt getsockopt io_setup io_submit execveat preadv2"},
	{547, "pwritev2"},
	{0},
};

static const struct syscall_run i386_calls[] = {
	{0, "restart_syscall exit fork read write open close waitpid creat link unlink"},
	{11, "execve chdir time mknod chmod lchown break oldstat lseek getpid mount umount"},
	{23, "setuid getuid stime ptrace alarm oldfstat pause utime stty gtty access nice"},
	{35, "ftime sync kill rename mkdir rmdir dup pipe times prof brk setgid getgid signal"},
	{49, "geteuid getegid acct umount2 lock ioctl fcntl mpx setpgid ulimit oldolduname"},
	{60, "umask chroot ustat dup2 getppid getpgrp setsid sigaction sgetmask ssetmask"},
	{70, "setreuid setregid sigsuspend sigpending sethostname setrlimit getrlimit"},
	{77, "getrusage gettimeofday settimeofday getgroups setgroups select symlink oldlstat"},
	{85, "readlink uselib swapon reboot readdir mmap munmap truncate ftruncate fchmod"},
	{95, "fchown getpriority setpriority profil statfs fstatfs ioperm socketcall syslog"},
	{104, "setitimer getitimer stat lstat fstat olduname iopl vhangup idle vm86old wait4"},
	{115, "swapoff sysinfo ipc fsync sigreturn clone setdomainname uname modify_ldt"},
	{124, "adjtimex mprotect sigprocmask create_module init_module delete_module"},
	{130, "get_kernel_syms quotactl getpgid fchdir bdflush sysfs personality afs_syscall"},
	{138, "setfsuid setfsgid _llseek getdents _newselect flock msync readv writev getsid"},
	{148, "fdatasync _sysctl mlock munlock mlockall munlockall sched_setparam"},
	{155, "sched_getparam sched_setscheduler sched_getscheduler sched_yield"},
	{159, "sched_get_priority_max sched_get_priority_min sched_rr_get_interval nanosleep"},
	{163, "mremap setresuid getresuid vm86 query_module poll nfsservctl setresgid"},
	{171, "getresgid prctl rt_sigreturn rt_sigaction rt_sigprocmask rt_sigpending"},
	{177, "rt_sigtimedwait rt_sigqueueinfo rt_sigsuspend pread64 pwrite64 chown getcwd"},
	{184, "capget capset sigaltstack sendfile getpmsg putpmsg vfork ugetrlimit mmap2"},
	{193, "truncate64 ftruncate64 stat64 lstat64 fstat64 lchown32 getuid32 getgid32"},
	{201, "geteuid32 getegid32 setreuid32 setregid32 getgroups32 setgroups32 fchown32"},
	{208, "setresuid32 getresuid32 setresgid32 getresgid32 chown32 setuid32 setgid32"},
	{215, "setfsuid32 setfsgid32 pivot_root mincore madvise getdents64 fcntl64"},
	{224, "gettid readahead setxattr lsetxattr fsetxattr getxattr lgetxattr fgetxattr"},
	{232, "listxattr llistxattr flistxattr removexattr lremovexattr fremovexattr tkill"},
	{239, "sendfile64 futex sched_setaffinity sched_getaffinity set_thread_area"},
	{244, "get_thread_area io_setup io_destroy io_getevents io_submit io_cancel fadvise64"},
	{252, "exit_group lookup_dcookie epoll_create epoll_ctl epoll_wait remap_file_pages"},
	{258, "set_tid_address timer_create timer_settime timer_gettime timer_getoverrun"},
	{263, "timer_delete clock_settime clock_gettime clock_getres clock_nanosleep statfs64"},
	{269, "fstatfs64 tgkill utimes fadvise64_64 vserver mbind get_mempolicy set_mempolicy"},
	{277, "mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr"},
	{283, "kexec_load waitid"},
	{286, "add_key request_key keyctl ioprio_set ioprio_get inotify_init inotify_add_watch"},
	{293, "inotify_rm_watch migrate_pages openat mkdirat mknodat fchownat futimesat"},
	{300, "fstatat64 unlinkat renameat linkat symlinkat readlinkat fchmodat faccessat"},
	{308, "pselect6 ppoll unshare set_robust_list get_robust_list splice sync_file_range"},
	{315, "tee vmsplice move_pages getcpu epoll_pwait utimensat signalfd timerfd_create"},
	{323, "eventfd fallocate timerfd_settime timerfd_gettime signalfd4 eventfd2"},
	{329, "epoll_create1 dup3 pipe2 inotify_init1 preadv pwritev rt_tgsigqueueinfo"},
	{336, "perf_event_open recvmmsg fanotify_init fanotify_mark prlimit64"},
	{341, "name_to_handle_at open_by_handle_at clock_adjtime syncfs sendmmsg setns"},
	{347, "process_vm_readv process_vm_writev kcmp finit_module sched_setattr"},
	{352, "sched_getattr renameat2 seccomp getrandom memfd_create bpf execveat socket"},
	{360, "socketpair bind connect listen accept4 getsockopt setsockopt getsockname"},
	{368, "getpeername sendto sendmsg recvfrom recvmsg shutdown userfaultfd membarrier"},
	{376, "mlock2 copy_file_range preadv2 pwritev2 pkey_mprotect pkey_alloc pkey_free"},
	{383, "statx arch_prctl io_pgetevents rseq"},
	{393, "semget semctl shmget shmctl shmat shmdt msgget msgsnd msgrcv msgctl"},
	{403, "clock_gettime64 clock_settime64 clock_adjtime64 clock_getres_time64"},
	{407, "clock_nanosleep_time64 timer_gettime64 timer_settime64 timerfd_gettime64"},
	{411, "timerfd_settime64 utimensat_time64 pselect6_time64 ppoll_time64"},
	{416, "io_pgetevents_time64 recvmmsg_time64 mq_timedsend_time64 mq_timedreceive_time64"},
	{420, "semtimedop_time64 rt_sigtimedwait_time64 futex_time64"},
	{423, "sched_rr_get_interval_time64"},
	{0},
};

static const struct syscall_run arm_calls[] = {
	{0, "restart_syscall exit fork read write open close"},
	{8, "creat link unlink execve chdir"},
	{14, "mknod chmod lchown"},
	{19, "lseek getpid mount"},
	{23, "setuid getuid"},
	{26, "ptrace"},
	{29, "pause"},
	{33, "access nice"},
	{36, "sync kill rename mkdir rmdir dup pipe times"},
	{45, "brk setgid getgid"},
	{49, "geteuid getegid acct umount2"},
	{54, "ioctl fcntl"},
	{57, "setpgid"},
	{60, "umask chroot ustat dup2 getppid getpgrp setsid sigaction"},
	{70, "setreuid setregid sigsuspend sigpending sethostname setrlimit"},
	{77, "getrusage gettimeofday settimeofday getgroups setgroups"},
	{83, "symlink"},
	{85, "readlink uselib swapon reboot"},
	{91, "munmap truncate ftruncate fchmod fchown getpriority setpriority"},
	{99, "statfs fstatfs"},
	{103, "syslog setitimer getitimer stat lstat fstat"},
	{111, "vhangup"},
	{114, "wait4 swapoff sysinfo"},
	{118, "fsync sigreturn clone setdomainname uname"},
	{124, "adjtimex mprotect sigprocmask"},
	{128, "init_module delete_module"},
	{131, "quotactl getpgid fchdir bdflush sysfs personality"},
	{138, "setfsuid setfsgid _llseek getdents _newselect flock msync readv writev getsid"},
	{148, "fdatasync _sysctl mlock munlock mlockall munlockall sched_setparam"},
	{155, "sched_getparam sched_setscheduler sched_getscheduler sched_yield"},
	{159, "sched_get_priority_max sched_get_priority_min sched_rr_get_interval nanosleep"},
	{163, "mremap setresuid getresuid"},
	{168, "poll nfsservctl setresgid getresgid prctl rt_sigreturn rt_sigaction"},
	{175, "rt_sigprocmask rt_sigpending rt_sigtimedwait rt_sigqueueinfo rt_sigsuspend"},
	{180, "pread64 pwrite64 chown getcwd capget capset sigaltstack sendfile"},
	{190, "vfork ugetrlimit mmap2 truncate64 ftruncate64 stat64 lstat64 fstat64 lchown32"},
	{199, "getuid32 getgid32 geteuid32 getegid32 setreuid32 setregid32 getgroups32"},
	{206, "setgroups32 fchown32 setresuid32 getresuid32 setresgid32 getresgid32 chown32"},
	{213, "setuid32 setgid32 setfsuid32 setfsgid32 getdents64 pivot_root mincore madvise"},
	{221, "fcntl64"},
	{224, "gettid readahead setxattr lsetxattr fsetxattr getxattr lgetxattr fgetxattr"},
	{232, "listxattr llistxattr flistxattr removexattr lremovexattr fremovexattr tkill"},
	{239, "sendfile64 futex sched_setaffinity sched_getaffinity io_setup io_destroy"},
	{245, "io_getevents io_submit io_cancel exit_group lookup_dcookie epoll_create"},
	{251, "epoll_ctl epoll_wait remap_file_pages"},
	{256, "set_tid_address timer_create timer_settime timer_gettime timer_getoverrun"},
	{261, "timer_delete clock_settime clock_gettime clock_getres clock_nanosleep statfs64"},
	{267, "fstatfs64 tgkill utimes arm_fadvise64_64 pciconfig_iobase pciconfig_read"},
	{273, "pciconfig_write mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify"},
	{279, "mq_getsetattr waitid socket bind connect listen accept getsockname getpeername"},
	{288, "socketpair send sendto recv recvfrom shutdown setsockopt getsockopt sendmsg"},
	{297, "recvmsg semop semget semctl msgsnd msgrcv msgget msgctl shmat shmdt shmget"},
	{308, "shmctl add_key request_key keyctl semtimedop vserver ioprio_set ioprio_get"},
	{316, "inotify_init inotify_add_watch inotify_rm_watch mbind get_mempolicy"},
	{321, "set_mempolicy openat mkdirat mknodat fchownat futimesat fstatat64 unlinkat"},
	{329, "renameat linkat symlinkat readlinkat fchmodat faccessat pselect6 ppoll unshare"},
	{338, "set_robust_list get_robust_list splice arm_sync_file_range tee vmsplice"},
	{344, "move_pages getcpu epoll_pwait kexec_load utimensat signalfd timerfd_create"},
	{351, "eventfd fallocate timerfd_settime timerfd_gettime signalfd4 eventfd2"},
	{357, "epoll_create1 dup3 pipe2 inotify_init1 preadv pwritev rt_tgsigqueueinfo"},
	{364, "perf_event_open recvmmsg accept4 fanotify_init fanotify_mark prlimit64"},
	{370, "name_to_handle_at open_by_handle_at clock_adjtime syncfs sendmmsg setns"},
	{376, "process_vm_readv process_vm_writev kcmp finit_module sched_setattr"},
	{381, "sched_getattr renameat2 seccomp getrandom memfd_create bpf execveat userfaultfd"},
	{389, "membarrier mlock2 copy_file_range preadv2 pwritev2 pkey_mprotect pkey_alloc"},
	{396, "pkey_free statx rseq io_pgetevents migrate_pages kexec_file_load"},
	{403, "clock_gettime64 clock_settime64 clock_adjtime64 clock_getres_time64"},
	{407, "clock_nanosleep_time64 timer_gettime64 timer_settime64 timerfd_gettime64"},
	{411, "timerfd_settime64 utimensat_time64 pselect6_time64 ppoll_time64"},
	{416, "io_pgetevents_time64 recvmmsg_time64 mq_timedsend_time64 mq_timedreceive_time64"},
	{420, "semtimedop_time64 rt_sigtimedwait_time64 futex_time64"},
	{423, "sched_rr_get_interval_time64"},
	{0xf0001, "breakpoint cacheflush usr26 usr32 set_tls get_tls"},
	{0},
};

static const struct syscall_run arm64_calls[] = {
	{0, "io_setup io_destroy io_submit io_cancel io_getevents setxattr lsetxattr"},
	{7, "fsetxattr getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr"},
	{14, "removexattr lremovexattr fremovexattr getcwd lookup_dcookie eventfd2"},
	{20, "epoll_create1 epoll_ctl epoll_pwait dup dup3 fcntl inotify_init1"},
	{27, "inotify_add_watch inotify_rm_watch ioctl ioprio_set ioprio_get flock mknodat"},
	{34, "mkdirat unlinkat symlinkat linkat renameat umount2 mount pivot_root nfsservctl"},
	{43, "statfs fstatfs truncate ftruncate fallocate faccessat chdir fchdir chroot"},
	{52, "fchmod fchmodat fchownat fchown openat close vhangup pipe2 quotactl getdents64"},
	{62, "lseek read write readv writev pread64 pwrite64 preadv pwritev sendfile pselect6"},
	{73, "ppoll signalfd4 vmsplice splice tee readlinkat newfstatat fstat sync fsync"},
	{83, "fdatasync sync_file_range timerfd_create timerfd_settime timerfd_gettime"},
	{88, "utimensat acct capget capset personality exit exit_group waitid set_tid_address"},
	{97, "unshare futex set_robust_list get_robust_list nanosleep getitimer setitimer"},
	{104, "kexec_load init_module delete_module timer_create timer_gettime"},
	{109, "timer_getoverrun timer_settime timer_delete clock_settime clock_gettime"},
	{114, "clock_getres clock_nanosleep syslog ptrace sched_setparam sched_setscheduler"},
	{120, "sched_getscheduler sched_getparam sched_setaffinity sched_getaffinity"},
	{124, "sched_yield sched_get_priority_max sched_get_priority_min sched_rr_get_interval"},
	{128, "restart_syscall kill tkill tgkill sigaltstack rt_sigsuspend rt_sigaction"},
	{135, "rt_sigprocmask rt_sigpending rt_sigtimedwait rt_sigqueueinfo rt_sigreturn"},
	{140, "setpriority getpriority reboot setregid setgid setreuid setuid setresuid"},
	{148, "getresuid setresgid getresgid setfsuid setfsgid times setpgid getpgid getsid"},
	{157, "setsid getgroups setgroups uname sethostname setdomainname getrlimit setrlimit"},
	{165, "getrusage umask prctl getcpu gettimeofday settimeofday adjtimex getpid getppid"},
	{174, "getuid geteuid getgid getegid gettid sysinfo mq_open mq_unlink mq_timedsend"},
	{183, "mq_timedreceive mq_notify mq_getsetattr msgget msgctl msgrcv msgsnd semget"},
	{191, "semctl semtimedop semop shmget shmctl shmat shmdt socket socketpair bind listen"},
	{202, "accept connect getsockname getpeername sendto recvfrom setsockopt getsockopt"},
	{210, "shutdown sendmsg recvmsg readahead brk munmap mremap add_key request_key keyctl"},
	{220, "clone execve mmap fadvise64 swapon swapoff mprotect msync mlock munlock"},
	{230, "mlockall munlockall mincore madvise remap_file_pages mbind get_mempolicy"},
	{237, "set_mempolicy migrate_pages move_pages rt_tgsigqueueinfo perf_event_open"},
	{242, "accept4 recvmmsg"},
	{260, "wait4 prlimit64 fanotify_init fanotify_mark name_to_handle_at open_by_handle_at"},
	{266, "clock_adjtime syncfs setns sendmmsg process_vm_readv process_vm_writev kcmp"},
	{273, "finit_module sched_setattr sched_getattr renameat2 seccomp getrandom"},
	{279, "memfd_create bpf execveat userfaultfd membarrier mlock2 copy_file_range preadv2"},
	{287, "pwritev2 pkey_mprotect pkey_alloc pkey_free statx io_pgetevents rseq"},
	{294, "kexec_file_load"},
	{0},
};

// The generic table leaves a few numbers to each architecture.
static const struct syscall_run riscv_calls[] = {{258, "riscv_hwprobe riscv_flush_icache"}, {0}};

// From here on, every architecture numbers its calls alike.
static const struct syscall_run shared_calls[] = {
	{424, "pidfd_send_signal io_uring_setup io_uring_enter io_uring_register open_tree"},
	{429, "move_mount fsopen fsconfig fsmount fspick pidfd_open clone3 close_range openat2"},
	{438, "pidfd_getfd faccessat2 process_madvise epoll_pwait2 mount_setattr quotactl_fd"},
	{444, "landlock_create_ruleset landlock_add_rule landlock_restrict_self memfd_secret"},
	{448, "process_mrelease futex_waitv set_mempolicy_home_node cachestat fchmodat2"},
	{453, "map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount"},
	{459, "lsm_get_self_attr lsm_set_self_attr lsm_list_modules mseal setxattrat"},
	{464, "getxattrat listxattrat removexattrat open_tree_attr file_getattr file_setattr"},
	{470, "listns rseq_slice_yield fchroot"},
	{0},
};

struct syscall_table {
	const struct syscall_run *calls, *own_calls;
};

const struct syscall_table *syscall_table_find(struct str arch)
{
	static const struct syscall_table x86_64 = {x86_64_calls}, x86 = {i386_calls},
					  arm = {arm_calls}, generic = {arm64_calls},
					  riscv64 = {arm64_calls, riscv_calls};

	// Newer architectures share the kernel's generic table with arm64.
	if (str_starts(arch, "aarch64") || str_is(arch, "arm64") || str_is(arch, "loongarch64"))
		return &generic;
	if (str_is(arch, "riscv64"))
		return &riscv64;
	if (str_is(arch, "x86_64") || str_is(arch, "x86-64") || str_is(arch, "amd64"))
		return &x86_64;
	if (arch.length == 4 && str_starts(arch, "i") && str_ends(arch, "86"))
		return &x86;
	return str_starts(arch, "arm") ? &arm : NULL;
}

static struct str find_in_runs(const struct syscall_run *run, int64_t number)
{
	if (!run || number < run->first)
		return STR_UNKNOWN;
	while (run[1].names && run[1].first <= number)
		run++;

	struct str rest = str_from(run->names), name;

	for (int64_t at = run->first; str_split(&rest, ' ', &name); at++)
		if (at == number)
			return name;
	return STR_UNKNOWN;
}

struct str syscall_name(const struct syscall_table *table, int64_t number)
{
	if (!table)
		return STR_UNKNOWN;

	bool is_x32 = table->calls == x86_64_calls && number >= X32_BIT;
	const struct syscall_run *const lists[] = {table->calls, shared_calls,
						   is_x32 ? x32_calls : table->own_calls};
	struct str name = STR_UNKNOWN;

	for (size_t i = 0; i < COUNT_OF(lists) && !name.data; i++)
		name = find_in_runs(lists[i], is_x32 ? number - X32_BIT : number);
	return name;
}
