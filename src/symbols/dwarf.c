#include "symbols/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/input.h"
#include "base/limits.h"
#include "base/map.h"

// Templates nest far deeper than anything else that we read.
enum { DEEPEST_SCOPE = 1024 };

// A stretch of code, and the unit or the entry that describes it.
struct range {
	uint64_t start, end;
	uint64_t reach; // the largest end up to here, once they are sorted
	uint32_t owner;
};

typedef ARRAY(struct range) range_list;

// A unit, a function, or one inlined call; and, once it is indexed, those directly within it.
struct scope {
	Dwarf_Die die;
	bool is_indexed;
	range_list inner;
};

struct debug_info {
	Dwarf *dwarf;
	int fd;
	range_list units;
	ARRAY(struct scope) scopes;
	struct map qualified_names; // by the address of a declaration
	struct arena arena;
};

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->owner, a->owner);
}

static void ranges_sort(range_list *ranges)
{
	uint64_t reach = 0;

	sort_items(ranges->items, ranges->count, sizeof(struct range), compare_ranges);
	ARRAY_EACH(range, *ranges)
		range->reach = reach = MAX(reach, range->end);
}

// Of those that hold the address, the one that starts last.
static const struct range *ranges_find(const range_list *ranges, uint64_t address)
{
	size_t low = 0;

	for (size_t high = ranges->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && ranges->items[low].reach > address)
		if (ranges->items[low].end > address)
			return &ranges->items[low];
	return NULL;
}

// Makes a scope of `die`, if `code` has any. The linker moves the code that it drops to address 0.
static void add_scope(struct debug_info *self, range_list *ranges, Dwarf_Die *code,
		      const Dwarf_Die *die)
{
	size_t before = ranges->count;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; ranges->count < LIMIT_SYMBOLS &&
			       (at = dwarf_ranges(code, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end)
			ARRAY_PUSH(*ranges, (struct range){.start = start,
							   .end = end,
							   .owner = (uint32_t)self->scopes.count});
	if (ranges->count > before)
		ARRAY_PUSH(self->scopes, (struct scope){*die});
}

// .debug_aranges would be quicker, but clang leaves it out.
static void index_units(struct debug_info *self)
{
	Dwarf_Die die, split;
	uint8_t type;

	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(self->dwarf, unit, &unit, NULL, &type, &die, &split);)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_scope(self, &self->units, &die,
				  type == DW_UT_skeleton && split.addr ? &split : &die);
	ranges_sort(&self->units);
}

struct debug_info *debug_info_open(const char *path)
{
	int fd = open_regular_file(path);
	// libdw maps the file, so that of gigabytes only the units that are used take memory.
	Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);

	if (!dwarf) {
		if (fd >= 0)
			close(fd);
		return NULL;
	}

	struct debug_info *self = NEW(struct debug_info);

	self->dwarf = dwarf;
	self->fd = fd;
	index_units(self);
	if (!self->units.count)
		debug_info_destroy(TAKE(self));
	return self;
}

void debug_info_destroy(struct debug_info *self)
{
	if (!self)
		return;
	ARRAY_EACH(scope, self->scopes)
		free(scope->inner.items);
	free(self->scopes.items);
	free(self->units.items);
	map_deinit(&self->qualified_names);
	arena_deinit(&self->arena);
	dwarf_end(self->dwarf);
	close(self->fd);
	free(self);
}

// A function may be defined in a namespace, in a type, or in another function: a lambda is.
static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

static bool may_hold_calls(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

// Finds the functions of a unit, or else the calls that are inlined directly in a function or call.
static void index_children(struct debug_info *self, range_list *ranges, Dwarf_Die *parent,
			   bool is_unit, unsigned depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_SCOPE || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == (is_unit ? DW_TAG_subprogram : DW_TAG_inlined_subroutine))
			add_scope(self, ranges, &die, &die);
		if (is_unit ? may_hold_functions(tag) : may_hold_calls(tag))
			index_children(self, ranges, &die, is_unit, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const struct range *find_within(struct debug_info *self, uint32_t id, bool is_unit,
				       uint64_t address)
{
	if (!self->scopes.items[id].is_indexed) {
		Dwarf_Die die = self->scopes.items[id].die;
		range_list inner = {0};

		index_children(self, &inner, &die, is_unit, 0);
		ranges_sort(&inner);
		self->scopes.items[id] =
			(struct scope){.die = die, .is_indexed = true, .inner = inner};
	}
	return ranges_find(&self->scopes.items[id].inner, address);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

// The entry that stands where the source declares a function.
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0; i < LIMIT_NESTING; i++, die = next)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute),
				       &next) &&
		    !dwarf_formref_die(dwarf_attr(&die, DW_AT_specification, &attribute), &next))
			break;
	return die;
}

// Entries have no link to their parent. They lie in depth-first order, so the way down to one leads
// through the last child that is not past it.
static bool step_towards(Dwarf_Die *at, const Dwarf_Die *target)
{
	Dwarf_Die next;

	if (dwarf_child(at, at))
		return false;
	while (!dwarf_siblingof(at, &next) && (char *)next.addr <= (char *)target->addr)
		*at = next;
	return at->addr != target->addr;
}

// Appends "outer::inner::" for the scopes around a declaration.
static void write_scopes(struct buffer *out, Dwarf_Die declaration, unsigned depth)
{
	size_t start = out->length;
	Dwarf_Die at;

	if (depth > 1 || !dwarf_diecu(&declaration, &at, NULL, NULL))
		return;
	for (int i = 0; i < LIMIT_NESTING && step_towards(&at, &declaration); i++) {
		const char *name = text_of(&at, DW_AT_name);
		int tag = dwarf_tag(&at);

		if (tag == DW_TAG_lexical_block)
			continue;
		// A function's body may lie outside the scopes that declare it.
		if (tag == DW_TAG_subprogram && out->length == start)
			write_scopes(out, declaration_of(at), depth + 1);
		if (!name)
			name = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
		buffer_str(out, str_in_field(name, LIMIT_SYMBOL_BYTES));
		buffer_text(out, "::");
	}
}

// A function that is local to its unit has no mangled name, and its plain one may be as little as
// "operator()".
static const char *name_of(struct debug_info *self, Dwarf_Die *call)
{
	const char *name = text_of(call, DW_AT_linkage_name);

	if (name || (name = text_of(call, DW_AT_MIPS_linkage_name)) ||
	    !(name = text_of(call, DW_AT_name)))
		return name;

	Dwarf_Die declaration = declaration_of(*call);
	const char *known = map_get(&self->qualified_names, (uintptr_t)declaration.addr);
	SCOPED_BUFFER struct buffer text = {0};

	if (known)
		return known;
	write_scopes(&text, declaration, 0);
	buffer_str(&text, str_in_field(name, LIMIT_SYMBOL_BYTES));
	name = arena_copy(&self->arena, buffer_view(&text)).data;
	map_put(&self->qualified_names, (uintptr_t)declaration.addr, (void *)name);
	return name;
}

static void locate_call(Dwarf_Die *unit, Dwarf_Die *call, struct source_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return;
	caller->file = dwarf_filesrc(files, file, NULL, NULL);
	caller->line = (uint32_t)line;
}

static void locate_address(Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line;

	if (!row || dwarf_lineno(row, &line))
		return;
	frame->file = dwarf_linesrc(row, NULL, NULL);
	frame->line = (uint32_t)line;
}

void debug_info_frames(struct debug_info *self, uint64_t address, bool with_lines,
		       source_frame_list *frames)
{
	const struct range *range = ranges_find(&self->units, address);

	frames->count = 0;
	ARRAY_PUSH(*frames, (struct source_frame){0});
	if (!range)
		return;

	Dwarf_Die unit = self->scopes.items[range->owner].die;

	range = find_within(self, range->owner, true, address);
	while (range && frames->count < DEEPEST_SCOPE &&
	       (range = find_within(self, range->owner, false, address))) {
		Dwarf_Die *call = &self->scopes.items[range->owner].die;

		if (with_lines)
			locate_call(&unit, call, &frames->items[frames->count - 1]);
		ARRAY_PUSH(*frames, (struct source_frame){name_of(self, call)});
	}
	if (with_lines)
		locate_address(&unit, address, &frames->items[frames->count - 1]);
}
