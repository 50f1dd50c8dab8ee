#include "symbols/elf.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/fatal.h"
#include "base/input.h"
#include "base/limits.h"

struct str elf_notes_build_id(struct str notes)
{
	struct cursor cur = cursor_over(notes.data, notes.length, false);

	while (cursor_left(&cur)) {
		uint32_t name_size = cursor_u32(&cur), size = cursor_u32(&cur);
		uint32_t type = cursor_u32(&cur);
		struct str name = cursor_padded_text(&cur, name_size);

		cursor_skip(&cur, -name_size & 3);

		struct str content = cursor_str(&cur, size);

		if (type == NT_GNU_BUILD_ID && str_is(name, "GNU") && content.length)
			return content;
		cursor_skip(&cur, -size & 3);
	}
	return STR_UNKNOWN;
}

static struct str without_padding(struct str id)
{
	enum { MOST_RECORDED_BYTES = 20 };

	id = str_head(id, MOST_RECORDED_BYTES);
	while (id.length && !id.data[id.length - 1])
		id.length--;
	return id;
}

bool build_id_equal(struct str a, struct str b)
{
	return a.length && b.length && str_equal(without_padding(a), without_padding(b));
}

static struct str find_build_id(const struct elf_file *file)
{
	const void *id;
	ssize_t length = dwelf_elf_gnu_build_id(file->elf, &id);

	return length > 0 ? (struct str){id, (size_t)length} : STR_UNKNOWN;
}

static struct elf_file *complete(struct elf_file *file, const char *path)
{
	file->path = xstrdup(path);
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF ||
	    !gelf_getehdr(file->elf, &file->header)) {
		elf_file_destroy(file);
		return NULL;
	}
	file->build_id = find_build_id(file);
	return file;
}

struct elf_file *elf_file_open(const char *path)
{
	int fd = open_regular_file(path);

	if (fd < 0)
		return NULL;

	struct elf_file *file = NEW(struct elf_file);

	elf_version(EV_CURRENT);
	file->fd = fd;
	// The files of /proc have no size, and reading some of them has effects.
	if (lseek(fd, 0, SEEK_END) >= (off_t)sizeof(Elf32_Ehdr))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	return complete(file, path);
}

struct elf_file *elf_file_from_memory(struct str bytes, const char *name)
{
	struct elf_file *file = NEW(struct elf_file);

	elf_version(EV_CURRENT);
	file->fd = -1;
	file->image = str_dup(bytes);
	file->elf = elf_memory(file->image, bytes.length);
	return complete(file, name);
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	elf_file_detach(file);
	elf_end(file->elf);
	free(file->image);
	free(file->path);
	free(file);
}

void elf_file_detach(struct elf_file *file)
{
	if (file->fd < 0)
		return;
	elf_cntl(file->elf, ELF_C_FDDONE);
	close(file->fd);
	file->fd = -1;
}

static const char *section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(file->elf, &names)
				   ? NULL
				   : elf_strptr(file->elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(section_name(file, header), name))
			return section;
	return NULL;
}

bool elf_file_has_symtab(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".symtab", &header) != NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".debug_info", &header) ||
	       elf_file_section(file, ".zdebug_info", &header);
}

bool elf_file_has_code(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			return header.sh_type != SHT_NOBITS;
	return true;
}

bool elf_file_debug_link(const struct elf_file *file, struct str *name, uint32_t *crc)
{
	const char *link = dwelf_elf_gnu_debuglink(file->elf, crc);

	if (link)
		*name = str_from(link);
	return link != NULL;
}

uint32_t elf_file_crc(const struct elf_file *file)
{
	enum { CHUNK_BYTES = 64 << 10 };
	SCOPED_FREE uint8_t *chunk = xcalloc(CHUNK_BYTES, 1);
	uLong crc = 0;
	size_t got;

	for (uint64_t at = 0; !read_all_at(file->fd, at, chunk, CHUNK_BYTES, &got) && got;
	     at += got)
		crc = crc32(crc, chunk, (uInt)got);
	return (uint32_t)crc;
}

// Labels count, as in hand-written assembly, but not ARM's and RISC-V's marks such as "$x".
static bool names_code(const GElf_Sym *entry, const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info), visibility = GELF_ST_VISIBILITY(entry->st_other);

	if (!name || !*name || *name == '$')
		return false;
	if (type == STT_NOTYPE)
		return visibility != STV_HIDDEN && visibility != STV_INTERNAL;
	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

static enum symbol_binding binding_of(const GElf_Sym *entry)
{
	int binding = GELF_ST_BIND(entry->st_info);

	return binding == STB_GLOBAL ? BINDING_GLOBAL
	       : binding == STB_WEAK ? BINDING_WEAK
				     : BINDING_LOCAL;
}

// With its names. libelf fails alike for a damaged table and for one that there is no memory for.
static Elf_Data *read_symbol_table(const struct elf_file *file, Elf_Scn *section,
				   const GElf_Shdr *header)
{
	errno = 0;

	Elf_Data *data = elf_getdata(section, NULL);

	if (!data || !elf_strptr(file->elf, header->sh_link, 0))
		fatal_if_exhausted(errno);
	return data;
}

void elf_file_each_symbol(const struct elf_file *file,
			  void (*visit)(void *context, const struct elf_symbol *symbol),
			  void *context)
{
	GElf_Shdr header, home;
	GElf_Sym entry;
	Elf_Scn *section =
		elf_file_section(file, elf_file_has_symtab(file) ? ".symtab" : ".dynsym", &header);
	Elf_Data *data = section ? read_symbol_table(file, section, &header) : NULL;

	for (int i = 0; data && i < LIMIT_SYMBOLS && gelf_getsym(data, i, &entry); i++) {
		if (entry.st_shndx == SHN_UNDEF || entry.st_shndx >= SHN_LORESERVE ||
		    !gelf_getshdr(elf_getscn(file->elf, entry.st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR))
			continue;

		int type = GELF_ST_TYPE(entry.st_info);
		struct elf_symbol symbol = {
			.name = elf_strptr(file->elf, header.sh_link, entry.st_name),
			.section = section_name(file, &home),
			.address = entry.st_value,
			.size = entry.st_size,
			.binding = binding_of(&entry),
			.is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
		};

		if (file->header.e_machine == EM_ARM && symbol.is_function)
			symbol.address &= ~UINT64_C(1); // marks Thumb code
		// `_init` has no size, and would otherwise swallow the PLT that follows it.
		if (!symbol.size && !strcmp(symbol.section, ".init"))
			symbol.size = home.sh_addr + home.sh_size - symbol.address;
		if (names_code(&entry, symbol.name))
			visit(context, &symbol);
	}
}

static void add_symbol(void *table, const struct elf_symbol *symbol)
{
	symbol_table_add(table, symbol->address, symbol->size,
			 str_in_field(symbol->name, LIMIT_SYMBOL_BYTES), symbol->binding);
}

static void add_text_symbol(void *table, const struct elf_symbol *symbol)
{
	if (!strcmp(symbol->section, ".text"))
		add_symbol(table, symbol);
}

void elf_file_add_symbols(const struct elf_file *file, struct symbol_table *table)
{
	elf_file_each_symbol(file, file->header.e_type == ET_REL ? add_text_symbol : add_symbol,
			     table);
}
