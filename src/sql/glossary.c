#include "sql/glossary.h"

#include "base/memory.h"
#include "base/str.h"

// The keys are separated by '|'.
struct entry {
	const char *keys, *meaning;
};

// clang-format off
static const struct entry tables[] = {
	{"events", "Every event, in time order"},
	{"intervals", "Each stretch of a task's life in one state"},
	{"tasks", "Each thread's time, switches and waits"},
	{"task_cpus", "Each thread's run time on each CPU"},
	{"successors", "Who ran after the chosen tasks"},
	{"wait_histogram", "Each thread's waits for a CPU, by length"},
	{"cpus", "How busy each CPU was"},
	{"latency", "Syscalls, interrupts, requests, locks, markers and functions, by name"},
	{"instances", "Each syscall, interrupt, request, lock wait, marker and call"},
	{"worst", "The slowest of the instances"},
	{"histogram", "The instances of each name, by length"},
	{"findings", "What stands out"},
	{"contention", "Who held the CPU while each task waited"},
	{"breakdown", "Each task's time, by state and cause"},
	{"tree", "The causes of all the chosen tasks, as a tree"},
	{"stall", "The longest stall of the chosen tasks"},
	{"causes", "The causes of that stall"},
	{"explanation", "That stall in words"},
	{"timeline", "Who ran around that stall"},
	{"chain", "The wakers behind that stall"},
	{"antagonists", "Who held the CPU over all waits of the stalled task"},
	{"trace", "One row on the trace"},
	{"event_types", "Each kind of event"},
	{"anomalies", "What is odd or damaged in the trace"},
	{"holes", "Whose time the trace does not tell"},
	{"answers", "Which commands the trace can answer"},
	{"profile", "Samples, by function"},
	{"stacks", "Samples, by stack"},
	{"totals", "Samples, by sampled event"},
	{"binaries", "The binaries that have samples, and their symbols"},
	{"load", "Each thread's cycles on each CPU"},
	{"frequencies", "Each CPU's time at each frequency"},
	{"idle_states", "Each CPU's time in each idle state"},
};

// "table.column" goes before "column".
static const struct entry columns[] = {
	{"events.time_ns", "When it happened, on the trace's clock"},
	{"events.tid", "The thread in whose context it was written"},
	{"events.name", "That thread's name at the time"},
	{"fields", "As the trace spells them: fields ->> 'next_pid'"},
	{"intervals.state", "running, waiting, asleep, blocked or unknown"},
	{"intervals.cpu", "Where it ran, the CPU that ended its wait, or where it last was"},
	{"open", "The trace or the window ended first"},

	{"tid", "The thread's id, which the kernel may reuse"},
	{"task_id", "One lifetime of one thread; join on this"},
	{"pid", "Its process"},
	{"ppid", "The parent of its process"},
	{"cgroup", "Its cgroup's path"},
	{"latency.name|sequence.name|instances.name|worst.name|histogram.name",
	 "The syscall, interrupt, device, lock, marker or function"},
	{"name|task", "The task's name"},
	{"policy", "The scheduling policy"},
	{"nice", "The nice value"},
	{"subject", "The trace was recorded for this task"},
	{"recorder", "The task only made the recording"},
	{"cpu", "The CPU's number"},
	{"prio", "The kernel's priority: 120 is normal, and lower is higher"},
	{"idle_states.state", "The idle state; higher is deeper"},
	{"state", "What the task was doing"},
	{"event", "The event's name"},
	{"start_ns|from_ns", "When it began, on the trace's clock"},
	{"to_ns", "When it ended"},
	{"duration_ns", "How long it took"},
	{"count", "How many there were"},
	{"share", "This row's part of the whole"},
	{"depth", "How many rows lead to this one"},
	{"low_ns", "The bucket's shortest length"},
	{"high_ns", "The bucket's upper bound"},

	{"run_ns", "Time on a CPU"},
	{"run_share", "That, as a share of one CPU over the window"},
	{"run_edge_ns", "The run time that borders a gap or an end of the trace"},
	{"accounted_ns", "Run time by sched_stat_runtime"},
	{"switch_ins", "Times that it got a CPU"},
	{"voluntary", "Times that it left a CPU to sleep"},
	{"preempted", "Times that it left a CPU while runnable"},
	{"migrations", "Switch-ins on another CPU than its last"},
	{"waits", "Waits for a CPU that ended in the trace"},
	{"wait_ns|preempted_ns", "Time runnable, without a CPU"},
	{"wakeup_wait_ns", "The part of that after a wakeup"},
	{"preempt_wait_ns", "The part of that after a preemption"},
	{"wait_p50_ns", "The median wait"},
	{"wait_p99_ns", "The 99th percentile of its waits"},
	{"wait_max_ns", "The longest wait"},
	{"wait_max_at_ns", "When that began"},
	{"open_wait_ns", "A wait that the end of the trace cut short"},
	{"uncertain_waits", "Waits that overlap a gap, and count as unknown"},
	{"tasks.sleep_ns", "Time asleep, but not in state D"},
	{"sleep_ns|halted_ns", "Time asleep or blocked"},
	{"blocked_ns", "Time in state D"},
	{"unknown_ns", "Time that the trace does not tell"},
	{"next_name", "The task that got the CPU"},

	{"events", "How many events"},
	{"busy_ns", "Time in any task but the idle task"},
	{"profile.busy_share", "Its part of the samples that are not idle time"},
	{"busy_share", "That, as a share of the window"},
	{"idle_ns", "Time in the idle task"},
	{"other_ns", "With --task, the time of the other tasks"},
	{"switches", "Context switches"},
	{"idle_cpu_ns", "How much of it another CPU was idle"},

	{"latency.kind|sequence.kind|instances.kind|worst.kind|histogram.kind",
	 "syscall, irq, softirq, block, lock, kvm, pair, marker or function"},
	{"kind", "Which kind of row it is"},
	{"errors", "How many failed"},
	{"total_ns", "Their durations, added up"},
	{"min_ns", "The shortest"},
	{"mean_ns", "The mean"},
	{"stddev_ns", "The standard deviation"},
	{"p50_ns", "The median"},
	{"p99_ns", "The 99th percentile"},
	{"max_ns|longest_ns", "The longest"},
	{"max_at_ns", "When the longest began"},
	{"max_tid|max_task_id", "Whose the longest was"},
	{"unmatched|untimed", "Starts or ends without a partner"},
	{"overlapped", "Sequences that began inside another"},
	{"unfinished", "Still under way when the trace ended"},
	{"deliberate", "It sleeps on purpose"},
	{"result", "What it returned"},
	{"errno", "Its error number"},
	{"detail", "The address, device, syscall, interrupt or number concerned"},

	{"period_ns", "The time between its releases"},
	{"deadline_ns", "How long a response may take"},
	{"activations", "Times that it began its work"},
	{"misses", "Releases whose work was late, or never done"},
	{"skipped", "Releases that passed meanwhile"},
	{"release_ns", "When the work became due"},
	{"response_ns", "From then to the end of the work"},

	{"cause", "Why the task spent the time so"},
	{"culprit", "The name of the task that was in its way"},
	{"culprit_tid|culprit_task_id", "That task"},
	{"certainty", "measured if an event says so, inferred if a pattern does"},
	{"cost_ns", "The time that it cost"},
	{"text", "In words"},
	{"remedy", "What to do about it"},
	{"symptom_of", "The kind of finding that explains this one"},
	{"findings.command", "The command that shows the evidence"},
	{"command", "The command"},
	{"lane", "The line of the drawing"},

	{"samples|self_samples", "Samples in this code itself"},
	{"period", "The sum of their periods"},
	{"time_ns", "The time that they stand for"},
	{"total_samples|total_period|total_share", "The same with everything that it called"},
	{"hidden|hidden_samples|hidden_period|hidden_share", "Of samples that the filters hide"},
	{"idle|idle_samples|idle_share", "Of samples that are idle time"},
	{"chosen_share", "Its part of the samples that pass the filters"},
	{"root_share", "Its part of the root's samples"},
	{"id", "The row's number"},
	{"parent", "The id of the row above it in the tree"},
	{"symbol", "The function"},
	{"binary|path", "The file that holds the code"},
	{"module", "The kernel module"},
	{"line|file", "The place in the source"},
	{"inlined", "The function was inlined"},
	{"stack", "The frames from the root, joined by ';'"},
	{"weight", "The samples, or their periods where those vary"},
	{"status", "Whether its symbols were found"},
	{"unnamed_samples", "Samples without a symbol"},
	{"build_id", "As recorded"},
	{"source", "Where the symbols came from"},

	{"active_ns", "Its time on this CPU"},
	{"active_share", "That, as a share of the window"},
	{"mcycles", "That time by the frequency, in millions of cycles"},
	{"mhz|khz", "The frequency"},
	{"active_mhz", "The mean frequency while it ran"},
	{"unclocked_ns", "Run time without a known frequency"},
	{"entries", "Times that the state was entered"},

	{"vm", "The virtual machine"},
	{"vcpu", "The vCPU's number"},
	{"vcpus", "How many vCPUs"},
	{"exits", "Exits from the guest"},
	{"reason", "Why the guest exited"},
	{"guest_ns", "Time in the guest"},
	{"host_ns", "Time running in the kernel or the monitor"},
	{"target", "The port, address or register"},
	{"access", "Whether it was read or written"},
	{"device", "The device that is usually there"},

	{"format", "The trace's format"},
	{"cpus", "CPUs that have events"},
	{"machine_cpus", "CPUs that the machine had"},
	{"first_ns", "The time of the first event"},
	{"last_ns", "The time of the last event"},
	{"lost_events", "Events that the recorder had no room for"},
	{"scope", "system if every task was recorded, or tasks"},
	{"host|kernel|arch", "As uname tells it"},
	{"health", "whole, partial or damaged"},
	{"meaning", "What is counted"},
	{"damage", "It makes the trace damaged"},
	{"first", "Where it was first seen"},
	{"holes", "How many stretches are unknown"},
	{"available", "The trace can answer it"},
	{"needs", "How to record what it lacks"},
};
// clang-format on

static const char *look_up(const struct entry *entries, size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (str_is_among(str_from(key), entries[i].keys))
			return entries[i].meaning;
	return NULL;
}

const char *table_meaning(const char *table)
{
	return look_up(tables, COUNT_OF(tables), table);
}

const char *column_meaning(const char *table, const char *column)
{
	SCOPED_FREE char *both = xformat("%s.%s", table, column);

	return look_up(columns, COUNT_OF(columns), both)
		       ?: look_up(columns, COUNT_OF(columns), column);
}
