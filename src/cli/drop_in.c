#include "cli/drop_in.h"

#define FAMILY(name) extern const struct drop_in name##_drop_ins[];
#include "drop_ins.inc"
#undef FAMILY

void drop_in_call_deinit(struct drop_in_call *call)
{
	options_deinit(&call->flags);
	free(call->operands.items);
}

const struct drop_in *drop_in_at(size_t index)
{
	static const struct drop_in *const families[] = {
#define FAMILY(name) name##_drop_ins,
#include "drop_ins.inc"
#undef FAMILY
	};

	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const struct drop_in *tool = families[i]; tool->called; tool++)
			if (!index--)
				return tool;
	return NULL;
}

const struct drop_in *drop_in_find(struct str name)
{
	const struct drop_in *tool;

	for (size_t i = 0; (tool = drop_in_at(i)); i++)
		if (str_is(name, tool->called))
			break;
	return tool;
}

struct error *drop_in_misuse(struct drop_in_call *call, int status, const char *cause)
{
	call->status = status;
	return error_remedy(error_create(ERR_USAGE, "%s", cause), "Usage: %s %s",
			    call->tool->called, call->tool->operands);
}
