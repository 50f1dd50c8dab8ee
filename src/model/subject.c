#include "model/subject.h"

#include "model/lineage.h"
#include "model/settings.h"

// perf forks its command early, and calls it this until the recording has begun.
void subject_see_rename(struct model *model, const struct task *task, struct str name)
{
	bool is_exec = !name.data;

	if (model->command)
		return;
	if (str_is(name, "perf-exec") || str_is(task->name, "perf-exec") ||
	    (is_exec && task->parent && str_is(task->parent->name, "perf")))
		model->command = task;
}

// A command that only keeps a recording going.
static bool is_placeholder(const struct task *task)
{
	return !task->has_children && str_is_among(task->name, "sleep|cat|perf-exec");
}

// Such as: sh -c 'sleep 5; true'
static bool only_runs_placeholders(const struct model *model, const struct task *shell)
{
	if (!shell->has_children || !str_is_among(shell->name, "sh|bash|dash|timeout"))
		return false;
	ARRAY_EACH(task, model->tasks.all)
		if ((*task)->parent == shell && !is_placeholder(*task))
			return false;
	return true;
}

bool task_only_waits(const struct model *model, const struct task *task)
{
	return is_placeholder(task) || only_runs_placeholders(model, task);
}

static struct str subject_cgroup(const struct model *model)
{
	return model->trace->machine ? model->trace->machine->subject_cgroup : STR_UNKNOWN;
}

static bool is_within(struct str path, struct str cgroup)
{
	while (path.length && !str_equal(path, cgroup))
		path = cgroup_parent(path);
	return path.length > 0;
}

static bool has_been_in(const struct model *model, const struct task *task, struct str cgroup)
{
	const struct machine_task *stored = task_settings(model, task);

	for (const struct membership *each = task->memberships; each; each = each->earlier)
		if (is_within(each->cgroup->path, cgroup))
			return true;
	return stored &&
	       (is_within(stored->cgroup, cgroup) || is_within(stored->memory_cgroup, cgroup));
}

void subject_settle(struct model *model)
{
	const struct task *command = model->command;

	if (model->trace->subject_pid > 0)
		command = model_task(model, model->trace->subject_pid);
	// A process that was named is the subject, whatever it does.
	if (command && (!task_only_waits(model, command) ||
			(command != model->command && command->forked_ns == UNKNOWN)))
		model->subject = command;
	// The first task of a cgroup stands for it.
	ARRAY_EACH(task, model->tasks.all)
		if (!model->subject && subject_cgroup(model).length && !task_is_idle(*task) &&
		    has_been_in(model, *task, subject_cgroup(model)))
			model->subject = *task;
}

bool task_is_subject(const struct model *model, const struct task *task)
{
	if (model->subject && subject_cgroup(model).length)
		return has_been_in(model, task->original, subject_cgroup(model));
	return model->subject && task_descends_from(task->original, model->subject->tid);
}

bool task_is_recorder(const struct model *model, const struct task *task)
{
	task = task->original;
	if (task_is_subject(model, task))
		return false;
	return (model->command && task_descends_from(task, model->command->tid)) ||
	       str_is_among(task->name, "perf|perf-exec|coresift|trace-cmd|simpleperf|atrace|"
					"lttng*|traced|traced_probes|traced_perf|perfetto");
}

bool task_is_kernel_thread(const struct task *task)
{
	enum { KTHREADD = 2 };

	task = task->original;
	return (task->parent && task->parent->tid == KTHREADD &&
		str_is(task->parent->name, "kthreadd")) ||
	       str_is_among(task->name,
			    "kworker/*|ksoftirqd/*|ktimers/*|migration/*|cpuhp/*|watchdog/*|irq/*|"
			    "idle_inject/*|rcu_*|rcuc/*|rcub/*|rcuo*|jbd2/*|xfsaild/*|btrfs-*|"
			    "kswapd*|kcompactd*|khugepaged|ksmd|kthreadd|kauditd|khungtaskd|"
			    "ext4lazyinit|sugov:*|napi/*|usb-storage|scsi_eh_*|mmcqd*|f2fs_*");
}
