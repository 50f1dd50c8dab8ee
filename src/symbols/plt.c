// The stubs through which a binary calls other binaries have no symbols. They lie in the order of
// the slots that they jump through, and each slot's relocation names its function.
#include "base/limits.h"
#include "symbols/demangle.h"
#include "symbols/elf.h"

struct slot {
	uint64_t address;
	const char *name;
};

typedef ARRAY(struct slot) slot_list;

static int compare_slots(const void *left, const void *right)
{
	return COMPARE(((const struct slot *)left)->address, ((const struct slot *)right)->address);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (gelf_getrela(data, index, out))
		return true;
	if (!gelf_getrel(data, index, &plain))
		return false;
	*out = (GElf_Rela){plain.r_offset, plain.r_info};
	return true;
}

static void read_slots(const struct elf_file *file, slot_list *slots)
{
	GElf_Shdr header, symbols_header;
	GElf_Rela relocation;
	GElf_Sym symbol;
	Elf_Scn *section = elf_file_section(file, ".rela.plt", &header);
	Elf_Scn *symbols = elf_file_section(file, ".dynsym", &symbols_header);

	if (!symbols || (!section && !(section = elf_file_section(file, ".rel.plt", &header))))
		return;

	Elf_Data *data = elf_getdata(section, NULL), *entries = elf_getdata(symbols, NULL);

	for (int i = 0; i < LIMIT_SYMBOLS && read_relocation(data, i, &relocation); i++) {
		bool found = gelf_getsym(entries, (int)GELF_R_SYM(relocation.r_info), &symbol);
		const char *name =
			found ? elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name)
			      : NULL;

		ARRAY_PUSH(*slots, (struct slot){relocation.r_offset, name ? name : ""});
	}
	sort_items(slots->items, slots->count, sizeof(struct slot), compare_slots);
}

static void add_stubs(const struct elf_file *file, const slot_list *slots, const char *section,
		      uint64_t header_bytes, struct symbol_table *table)
{
	uint64_t stub_bytes = file->header.e_machine == EM_ARM ? 12 : 16;
	SCOPED_BUFFER struct buffer scratch = {0}, name = {0};
	GElf_Shdr header;

	if (!elf_file_section(file, section, &header))
		return;
	for (size_t i = 0; i < slots->count; i++) {
		uint64_t offset = header_bytes + i * stub_bytes;

		if (offset + stub_bytes > header.sh_size)
			break;
		name.length = 0;
		buffer_str(&name, str_head(demangle(slots->items[i].name, false, &scratch),
					   LIMIT_SYMBOL_BYTES));
		buffer_text(&name, "@plt");
		symbol_table_add(table, header.sh_addr + offset, stub_bytes, buffer_view(&name),
				 BINDING_GLOBAL);
	}
}

void elf_file_add_plt(const struct elf_file *file, struct symbol_table *table)
{
	slot_list slots = {0};

	read_slots(file, &slots);
	switch (file->header.e_machine) {
	case EM_X86_64:
	case EM_386:
		add_stubs(file, &slots, ".plt", 16, table);
		add_stubs(file, &slots, ".plt.sec", 0, table);
		break;
	case EM_AARCH64:
	case EM_RISCV:
		add_stubs(file, &slots, ".plt", 32, table);
		break;
	case EM_ARM:
		add_stubs(file, &slots, ".plt", 20, table);
		break;
	default:
		break;
	}
	free(slots.items);
}
