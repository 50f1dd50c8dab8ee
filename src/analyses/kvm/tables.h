// The tables of `kvm`, and the remarks that go with them.
#pragma once

#include "analyses/analysis.h"
#include "facts/kvm.h"

extern const struct table_spec vcpus_table, vms_table, exits_table, reasons_table, targets_table;

void kvm_add_tables(struct context *context, struct result *result);
