// The tables of `kvm`, and the remarks that go with them.
#pragma once

#include "analyses/kvm/collector.h"

extern const struct table_spec vcpus_table, vms_table, exits_table, reasons_table, targets_table;

void kvm_add_tables(struct kvm_collector *collector, struct result *result);
