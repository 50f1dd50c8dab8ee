// Reads a cdict row by row. The file holds whole columns one after another, so opening it reads all
// of it and spools each column; memory follows the distinct names, and not the rows.
#pragma once

#include "base/input.h"
#include "readers/cdict/row.h"

struct cdict_rows;

// Whether a file that starts so is a cdict.
bool cdict_detect(struct str head);

// The input is not used afterwards. Errors name it.
struct error *cdict_rows_create(struct input *input, struct cdict_rows **out) MUST_USE;
void cdict_rows_destroy(struct cdict_rows *rows);
DEFINE_SCOPED(cdict_rows)

// `*row` is NULL after the last. The caller may change the row, which lasts until the next call.
// Its text lasts as long as `rows`, is terminated, and has the same address whenever it is equal.
//
// A file of the old format is converted: run time moves into the switches, and nil becomes 0.
struct error *cdict_rows_next(struct cdict_rows *rows, struct cdict_row **row) MUST_USE;

// A file that is cut in its last column has the rows that are whole.
bool cdict_rows_are_cut(const struct cdict_rows *rows);

// From 0 to 1.
double cdict_rows_progress(const struct cdict_rows *rows);
