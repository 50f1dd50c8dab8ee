#include "readers/cdict/row.h"

const char *const cdict_column_names[CDICT_COLUMNS] = {
	"event", "cpu", "usecs", "pid", "task_name", "duration", "next_pid", "next_comm",
};

const char *const cdict_event_names[CDICT_OTHER] = {
	[CDICT_SWITCH] = "sched__sched_switch",
	[CDICT_SLEEP] = "sched__sched_stat_sleep",
	[CDICT_IOWAIT] = "sched__sched_stat_iowait",
	[CDICT_KVM_ENTRY] = "kvm_entry",
	[CDICT_KVM_EXIT] = "kvm_exit",
	[CDICT_RUNTIME] = "sched__sched_stat_runtime",
};
