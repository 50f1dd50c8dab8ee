#include "engine/compared.h"

const struct analysis **compared_analyses(void)
{
	ARRAY(const struct analysis *) chosen = {0};

	for (const struct analysis *const *analysis = analyses; *analysis; analysis++) {
		const struct table_spec *const *table = (*analysis)->tables;

		while (*table && !(*table)->comparison)
			table++;
		if (*table)
			ARRAY_PUSH(chosen, *analysis);
	}
	ARRAY_PUSH(chosen, NULL);
	return chosen.items;
}
