#include "record/qemu.h"

#include "base/buffer.h"

enum { LONGEST_NAME = 255 };

static struct str keep(struct arena *arena, struct str text)
{
	return text.length ? arena_copy(arena, str_head(text, LONGEST_NAME)) : STR_UNKNOWN;
}

static bool is_number(struct str text)
{
	for (size_t i = 0; i < text.length; i++)
		if (!is_digit(text.data[i]))
			return false;
	return text.length > 0;
}

// `-name web,process=x` or `-name guest=web,debug-threads=on`. Two commas stand for one.
// Repeated options are merged, and the last guest counts.
static void take_guest(struct str value, struct arena *arena, struct str *guest)
{
	SCOPED_BUFFER struct buffer item = {0};

	for (bool first = true; value.length; first = false) {
		for (item.length = 0; value.length; value = str_skip(value, 1)) {
			if (str_starts(value, ",,"))
				value = str_skip(value, 1);
			else if (str_eat(&value, ","))
				break;
			buffer_char(&item, value.data[0]);
		}

		struct str text = buffer_view(&item);

		if (str_eat(&text, "guest=") || (first && !str_contains(text, "=")))
			*guest = keep(arena, text);
	}
}

bool qemu_read_command(struct str cmdline, struct arena *arena, struct qemu_command *out)
{
	struct str program, name = STR_UNKNOWN, uuid = STR_UNKNOWN;

	if (!str_split(&cmdline, '\0', &program))
		return false;
	program = str_basename(program);

	// Debian and Proxmox call it kvm. qemu-img and its kin have no -uuid.
	bool is_certain = str_starts(program, "qemu-system") || str_starts(program, "qemu-kvm") ||
			  str_is(program, "kvm") || str_is(program, "qemu");

	if (!is_certain && !str_starts(program, "qemu-"))
		return false;
	for (struct str word; str_split(&cmdline, '\0', &word);) {
		if ((str_is(word, "-name") || str_is(word, "--name")) &&
		    str_split(&cmdline, '\0', &word))
			take_guest(word, arena, &name);
		else if (str_is(word, "-uuid") || str_is(word, "--uuid"))
			str_split(&cmdline, '\0', &uuid);
	}
	if (!is_certain && !uuid.length)
		return false;
	*out = (struct qemu_command){name, keep(arena, uuid)};
	return true;
}

// systemd writes "\x2d" for a dash in a unit's name, and so on.
static void unescape_unit(struct str unit, struct buffer *out)
{
	for (; unit.length; unit = str_skip(unit, 1)) {
		char c = unit.data[0];

		if (unit.length >= 4 && str_starts(unit, "\\x") && hex_digit(unit.data[2]) >= 0 &&
		    hex_digit(unit.data[3]) >= 0) {
			c = (char)(hex_digit(unit.data[2]) << 4 | hex_digit(unit.data[3]));
			unit = str_skip(unit, 3);
		}
		buffer_char(out, c);
	}
}

// "NAME.libvirt-qemu", "qemu-1-NAME.libvirt-qemu" or "machine-qemu\x2d1\x2dNAME.scope".
static bool read_domain(struct str element, struct arena *arena, struct str *name)
{
	SCOPED_BUFFER struct buffer plain = {0};
	struct str id, rest;

	if (str_ends(element, ".libvirt-qemu")) {
		element.length -= strlen(".libvirt-qemu");
	} else if (str_starts(element, "machine-qemu") && str_ends(element, ".scope")) {
		element.length -= strlen(".scope");
		unescape_unit(str_skip(element, strlen("machine-")), &plain);
		element = buffer_view(&plain);
	} else {
		return false;
	}
	if (str_eat(&element, "qemu-") && str_cut(element, "-", &id, &rest) && is_number(id))
		element = rest;
	*name = keep(arena, element);
	return true;
}

static bool is_thread_type(struct str text)
{
	return str_is(text, "emulator") ||
	       ((str_eat(&text, "vcpu") || str_eat(&text, "iothread")) && is_number(text));
}

bool qemu_read_cgroup(struct str text, struct arena *arena, struct qemu_cgroup *out)
{
	struct qemu_cgroup found = {0};
	bool is_libvirts = false;

	// Under v1, only the lines of the CPU's controllers go on to the thread's type.
	for (struct str path; !found.type.data && str_split(&text, '\n', &path);) {
		struct str last = str_basename(str_trim(path));

		path = str_trim(path);
		for (struct str element; str_split(&path, '/', &element);) {
			if (!read_domain(element, arena, &found.name))
				continue;
			is_libvirts = true;
			found.type = is_thread_type(last) ? keep(arena, last) : STR_UNKNOWN;
			break;
		}
	}
	if (is_libvirts)
		*out = found;
	return is_libvirts;
}

struct str qemu_type_in_comm(struct str comm, struct arena *arena)
{
	struct str number;

	comm = str_head(comm, LONGEST_NAME);
	if (str_eat(&comm, "CPU "))
		return str_cut(comm, "/", &number, NULL) && is_number(number)
			       ? arena_format(arena, "vcpu%.*s", STR_ARGS(number))
			       : STR_UNKNOWN;
	return str_eat(&comm, "IO ") && is_thread_type(comm) ? keep(arena, comm) : STR_UNKNOWN;
}
