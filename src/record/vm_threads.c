#include "record/vm_threads.h"

#include <dirent.h>

#include "base/escape.h"
#include "base/output.h"
#include "record/machine.h"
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

// The next entry that is a number, or 0 at the end.
static int32_t next_id(DIR *folder)
{
	uint64_t id;

	for (struct dirent *entry; folder && (entry = readdir(folder));)
		if (str_to_uint(str_from(entry->d_name), &id) && id && id <= INT32_MAX)
			return (int32_t)id;
	return 0;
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

	SCOPED_FREE char *path = xformat("%s/proc/%d/task", scan->root, pid);
	DIR *folder = opendir(path);

	for (int32_t tid; (tid = next_id(folder));)
		scan_thread(scan, thread_of(scan->threads, pid, tid), &vm);
	if (folder)
		closedir(folder);
	arena_reset(&scan->scratch);
}

void vm_threads_scan(struct vm_threads *threads, const char *root)
{
	struct scan scan = {threads, root ? root : ""};
	SCOPED_FREE char *path = xformat("%s/proc", scan.root);
	DIR *folder = opendir(path);

	for (int32_t pid; (pid = next_id(folder));)
		scan_process(&scan, pid);
	if (folder)
		closedir(folder);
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

static void write_row(struct buffer *out, const struct vm_thread *thread, bool is_ambiguous)
{
	SCOPED_BUFFER struct buffer name = {0};
	// vhost moves a VM's packets inside the kernel, and is no part of the emulator.
	struct str role = str_starts(thread->comm, "vhost-") ? STR("vhost")
			  : thread->type.data                ? thread->type
			  : thread->comm.data                ? thread->comm
							     : STR("thread");

	buffer_str(&name, vm_name(thread).data ? vm_name(thread) : STR("qemu"));
	if (is_ambiguous || !vm_name(thread).data)
		buffer_format(&name, "-%d", thread->pid);
	buffer_char(&name, '.');
	buffer_str(&name, role);

	const struct str cells[] = {buffer_view(&name), thread->comm, thread->uuid,
				    thread->libvirt_name};

	buffer_int(out, thread->tid);
	for (size_t i = 0; i < COUNT_OF(cells); i++)
		write_cell(out, cells[i]);
	buffer_char(out, '\n');
}

struct error *vm_threads_save(const struct vm_threads *threads, const char *trace_path)
{
	size_t count = threads->all.count;
	SCOPED_FREE struct vm_thread *sorted = xcalloc(count + 1, sizeof(*sorted));
	SCOPED_FREE char *path = xformat("%s.map.csv", trace_path);
	SCOPED(output) struct output *output = NULL;

	for (size_t i = 0; i < count; i++)
		sorted[i] = *threads->all.items[i];
	sort_items(sorted, count, sizeof(*sorted), by_name_and_tid);
	TRY(output_create(path, &output));
	buffer_text(&output->buffer, "tid,name,comm,uuid,libvirt_name\n");
	// A cloud lets many servers have one name. Their pids then tell them apart.
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && str_equal(vm_name(&sorted[end]), vm_name(&sorted[first])))
			end++;
		for (size_t i = first; i < end; i++)
			write_row(&output->buffer, &sorted[i],
				  sorted[first].pid != sorted[end - 1].pid);
	}
	return output_commit(output);
}
