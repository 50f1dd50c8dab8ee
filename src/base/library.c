#include "base/library.h"

#include <dlfcn.h>

#include "base/str.h"

static void *open_first(struct str files)
{
	void *handle = NULL;

	for (struct str file; !handle && (file = str_next_word(&files)).length;) {
		SCOPED_FREE char *name = str_dup(file);

		handle = dlopen(name, RTLD_NOW);
	}
	return handle;
}

static bool find_functions(void *handle, struct str names, char *pointers)
{
	for (struct str word; (word = str_next_word(&names)).length; pointers += sizeof(void *)) {
		SCOPED_FREE char *name = str_dup(word);
		void *function = dlsym(handle, name);

		if (!function)
			return false;
		memcpy(pointers, &function, sizeof(function));
	}
	return true;
}

struct error *library_load(const struct library *library, const char *names, void *pointers)
{
	struct str files = str_from(library->files);
	void *handle = open_first(files);

	if (handle && find_functions(handle, str_from(names), pointers))
		return NULL;

	struct str first = str_next_word(&files);

	return error_remedy(error_create(ERR_SYSTEM, "cannot load %.*s", STR_ARGS(first)),
			    "Install it: sudo apt install %s, or sudo dnf install %s",
			    library->debian_package, library->fedora_package);
}
