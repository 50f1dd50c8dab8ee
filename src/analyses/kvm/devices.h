// What a well-known x86 port, address or register is for.
#pragma once

#include "facts/kvm.h"

// Unknown for any other.
struct str target_device(enum target_kind kind, uint64_t address);
