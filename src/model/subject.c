#include "model/subject.h"

#include "model/lineage.h"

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

void subject_settle(struct model *model)
{
	const struct task *command = model->command;

	if (model->trace->subject_pid > 0)
		model->subject = model_task(model, model->trace->subject_pid);
	else if (command && !task_only_waits(model, command))
		model->subject = command;
}

bool task_is_subject(const struct model *model, const struct task *task)
{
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
			    "ext4lazyinit|sugov:*|napi/*");
}
