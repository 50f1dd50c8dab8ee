// The kernel's names for the reasons of KVM exits. A trace's own tables (`event_label`) come first:
// these are for the formats that have none.
#pragma once

#include "base/str.h"

// Intel and AMD are numbered as in the tracepoint's `isa` field.
enum exit_isa {
	EXIT_ISA_UNKNOWN, // as in a cdict: codes below 96 are taken as Intel's, the rest as AMD's
	EXIT_ISA_INTEL,
	EXIT_ISA_AMD,
	EXIT_ISA_ARM_CLASS, // the exception class of a trap
	EXIT_ISA_ARM_EXCEPTION, // the kind of exception, of which a trap is one
	EXIT_ISA_RISCV_EXCEPTION,
	EXIT_ISA_RISCV_INTERRUPT,
	EXIT_ISA_COUNT,
};

enum { ARM_EXIT_TRAP = 2 };

// RISC-V has no cause for a halt: it is a VIRTUAL_INST_FAULT whose value is this instruction.
enum { RISCV_VIRTUAL_INSTRUCTION = 22, RISCV_EXIT_WFI = 0x10500073 };

// An Intel code has the reason in its low 16 bits and flags above, of which the kernel names one.
#define EXIT_INTEL_REASON_MASK INT64_C(0xffff)
#define EXIT_FAILED_ENTRY INT64_C(0x80000000)
#define EXIT_FAILED_ENTRY_SUFFIX " FAILED_VMENTRY"

// Unknown if the code has no name.
struct str exit_reason_name(enum exit_isa isa, int64_t code);

// The code of a name as the kernel or libtraceevent spells it, or UNKNOWN. No two vendors spell a
// name alike.
int64_t exit_reason_code(struct str name);

// The same for a word of a text trace, but UNKNOWN unless it is Intel's or AMD's.
int64_t exit_reason_x86_code(struct str word);

// The kernel's name for a reason that a text trace prints as `word`. It may borrow from that.
struct str exit_reason_respell(struct str word);

// Whether the guest asked to sleep.
bool exit_reason_is_halt(struct str name);
