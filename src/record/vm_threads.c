#include "record/vm_threads.h"

#include "base/escape.h"
#include "base/output.h"
#include "record/machine.h"
#include "record/procfs.h"
#include "record/qemu.h"

struct scan {
	struct vm_threads *threads;
	const char *root;
	struct buffer text;
	struct arena scratch; // what has been read of one process
};

void vm_threads_deinit(struct vm_threads *threads)
{
	free(threads->all.items);
	map_deinit(&threads->by_tid);
	arena_deinit(&threads->arena);
}

// Copies only what is news, so that memory does not grow with the number of scans.
static void update(struct scan *scan, struct str *field, struct str text)
{
	if (text.data && text.length && !(field->data && str_equal(*field, text)))
		*field = arena_copy(&scan->threads->arena, text);
}

static struct vm_thread *thread_of(struct vm_threads *threads, int32_t pid, int32_t tid)
{
	struct vm_thread *thread = map_get(&threads->by_tid, (uint64_t)tid);

	if (!thread) {
		thread = ARENA_NEW(&threads->arena, struct vm_thread);
		map_put(&threads->by_tid, (uint64_t)tid, thread);
		ARRAY_PUSH(threads->all, thread);
	}
	if (thread->pid != pid)
		*thread = (struct vm_thread){.tid = tid, .pid = pid};
	return thread;
}

static struct str read_of_thread(struct scan *scan, const struct vm_thread *thread,
				 const char *file)
{
	return str_trim(machine_read(scan->root, &scan->text, "/proc/%d/task/%d/%s", thread->pid,
				     thread->tid, file));
}

static void scan_thread(struct scan *scan, struct vm_thread *thread, const struct qemu_command *vm)
{
	struct qemu_cgroup cgroup = {0};

	update(scan, &thread->comm, read_of_thread(scan, thread, "comm"));
	qemu_read_cgroup(read_of_thread(scan, thread, "cgroup"), &scan->scratch, &cgroup);
	if (!cgroup.type.data)
		qemu_read_cgroup(read_of_thread(scan, thread, "cpuset"), &scan->scratch, &cgroup);
	thread->in_libvirt_cgroup |= cgroup.type.data != NULL;

	// A new vCPU is in the emulator's cgroup until libvirt moves it.
	struct str type = qemu_type_in_comm(thread->comm, &scan->scratch);

	if (cgroup.type.data && (!type.data || !str_is(cgroup.type, "emulator")))
		type = cgroup.type;
	if (!type.data && thread->tid == thread->pid)
		type = STR("emulator");
	update(scan, &thread->type, type);
	update(scan, &thread->uuid, vm->uuid);
	update(scan, &thread->libvirt_name, vm->name.data ? vm->name : cgroup.name);
}

static void scan_process(struct scan *scan, int32_t pid)
{
	struct str cmdline = machine_read(scan->root, &scan->text, "/proc/%d/cmdline", pid);
	struct qemu_command vm;

	if (!qemu_read_command(cmdline, &scan->scratch, &vm))
		return;

	id_list tids = {0};

	procfs_threads(scan->root, pid, &tids);
	ARRAY_EACH(tid, tids)
		scan_thread(scan, thread_of(scan->threads, pid, *tid), &vm);
	free(tids.items);
	arena_reset(&scan->scratch);
}

// Before Linux 6.4, "vhost-PID" is a kernel thread, and not one of QEMU's own.
static void scan_vhost(struct scan *scan, int32_t pid)
{
	if (!scan->threads->all.count)
		return;

	struct str comm = read_of_thread(scan, &(struct vm_thread){pid, pid}, "comm"), id = comm;
	const struct vm_thread *owner =
		str_eat(&id, "vhost-") ? vm_threads_find(scan->threads, procfs_int(id)) : NULL;

	if (!owner || owner->pid == pid)
		return;

	struct vm_thread *thread = thread_of(scan->threads, owner->pid, pid);

	update(scan, &thread->comm, comm);
	thread->uuid = owner->uuid;
	thread->libvirt_name = owner->libvirt_name;
}

void vm_threads_scan(struct vm_threads *threads, const char *root)
{
	struct scan scan = {threads, root ? root : ""};
	id_list pids = {0};

	procfs_processes(root, &pids);
	ARRAY_EACH(pid, pids)
		scan_process(&scan, *pid);
	ARRAY_EACH(pid, pids)
		scan_vhost(&scan, *pid);
	free(pids.items);
	buffer_deinit(&scan.text);
	arena_deinit(&scan.scratch);
}

static struct str vm_name(const struct vm_thread *thread)
{
	if (thread->server_name.length)
		return thread->server_name;
	if (thread->libvirt_name.length)
		return thread->libvirt_name;
	return thread->uuid;
}

static int by_name_and_tid(const void *left, const void *right)
{
	const struct vm_thread *a = left, *b = right;
	int order = str_compare(vm_name(a), vm_name(b));

	if (!order)
		order = COMPARE(a->pid, b->pid);
	return order ? order : COMPARE(a->tid, b->tid);
}

// Any user can choose a VM's name. With a line break in it, it could make the whole file look as if
// it had another separator.
static void write_cell(struct buffer *out, struct str text)
{
	SCOPED_BUFFER struct buffer line = {0};

	for (size_t i = 0; text.data && i < text.length; i++)
		buffer_char(&line, (char)((unsigned char)text.data[i] < ' ' ? ' ' : text.data[i]));
	buffer_char(out, ',');
	escape_csv(out, buffer_view(&line));
}

static struct machine_vm_thread name_thread(const struct vm_thread *thread, bool is_ambiguous,
					    struct arena *arena)
{
	// vhost moves a VM's packets inside the kernel, and is no part of the emulator.
	struct str role = str_starts(thread->comm, "vhost-") ? STR("vhost")
			  : thread->type.data                ? thread->type
			  : thread->comm.data                ? thread->comm
							     : STR("thread");
	struct str vm = vm_name(thread).data ? arena_copy(arena, vm_name(thread)) : STR("qemu");

	if (is_ambiguous || !vm_name(thread).data)
		vm = arena_format(arena, "%s-%d", vm.data, thread->pid);
	return (struct machine_vm_thread){thread->tid,
					  arena_format(arena, "%s.%s", vm.data, role.data), vm};
}

void vm_threads_describe(const struct vm_threads *threads, struct machine *machine,
			 struct arena *arena)
{
	size_t count = threads->all.count;
	SCOPED_FREE struct vm_thread *sorted = xcalloc(count + 1, sizeof(*sorted));

	for (size_t i = 0; i < count; i++)
		sorted[i] = *threads->all.items[i];
	sort_items(sorted, count, sizeof(*sorted), by_name_and_tid);
	// A cloud lets many servers have one name. Their pids then tell them apart.
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && str_equal(vm_name(&sorted[end]), vm_name(&sorted[first])))
			end++;
		for (size_t i = first; i < end; i++)
			ARRAY_PUSH(machine->vm_threads,
				   name_thread(&sorted[i], sorted[first].pid != sorted[end - 1].pid,
					       arena));
	}
}

struct error *vm_threads_save(const struct vm_threads *threads, const char *trace_path)
{
	SCOPED_FREE char *path = xformat("%s.map.csv", trace_path);
	SCOPED(output) struct output *output = NULL;
	CLEANUP(machine_deinit) struct machine named = {0};
	CLEANUP(arena_deinit) struct arena arena = {0};

	TRY(output_create(path, &output));
	vm_threads_describe(threads, &named, &arena);
	buffer_text(&output->buffer, "tid,name,comm,uuid,libvirt_name\n");
	ARRAY_EACH(row, named.vm_threads) {
		const struct vm_thread *thread = vm_threads_find(threads, row->tid);
		const struct str cells[] = {row->name, thread->comm, thread->uuid,
					    thread->libvirt_name};

		buffer_int(&output->buffer, thread->tid);
		for (size_t i = 0; i < COUNT_OF(cells); i++)
			write_cell(&output->buffer, cells[i]);
		buffer_char(&output->buffer, '\n');
	}
	return output_commit(output);
}
