#include "export/exporter.h"

#define EXPORTER(name) extern const struct exporter name##_exporter;
#include "exporters.inc"
#undef EXPORTER

const struct exporter *const exporters[] = {
#define EXPORTER(name) &name##_exporter,
#include "exporters.inc"
#undef EXPORTER
	NULL,
};

const struct exporter *exporter_find(const char *name)
{
	const struct exporter *const *exporter = exporters;

	while (*exporter && strcmp((*exporter)->name, name) != 0)
		exporter++;
	return *exporter;
}
