// The codes and words are those of the kernel's asm/vmx.h, asm/svm.h, asm/esr.h, asm/kvm_asm.h and
// RISC-V's asm/csr.h.
#include "model/exit_reasons.h"

#include "base/memory.h"
#include "base/number.h"

// A list of these ends in one without a name.
struct reason {
	uint32_t code;
	const char *name;
};

// clang-format off
static const struct reason intel[] = {
	{0, "EXCEPTION_NMI"}, {1, "EXTERNAL_INTERRUPT"}, {2, "TRIPLE_FAULT"}, {3, "INIT_SIGNAL"},
	{4, "SIPI_SIGNAL"}, {7, "INTERRUPT_WINDOW"}, {8, "NMI_WINDOW"}, {9, "TASK_SWITCH"},
	{10, "CPUID"}, {12, "HLT"}, {13, "INVD"}, {14, "INVLPG"}, {15, "RDPMC"}, {16, "RDTSC"},
	{18, "VMCALL"}, {19, "VMCLEAR"}, {20, "VMLAUNCH"}, {21, "VMPTRLD"}, {22, "VMPTRST"},
	{23, "VMREAD"}, {24, "VMRESUME"}, {25, "VMWRITE"}, {26, "VMOFF"}, {27, "VMON"},
	{28, "CR_ACCESS"}, {29, "DR_ACCESS"}, {30, "IO_INSTRUCTION"}, {31, "MSR_READ"},
	{32, "MSR_WRITE"}, {33, "INVALID_STATE"}, {34, "MSR_LOAD_FAIL"},
	{36, "MWAIT_INSTRUCTION"}, {37, "MONITOR_TRAP_FLAG"}, {39, "MONITOR_INSTRUCTION"},
	{40, "PAUSE_INSTRUCTION"}, {41, "MCE_DURING_VMENTRY"}, {43, "TPR_BELOW_THRESHOLD"},
	{44, "APIC_ACCESS"}, {45, "EOI_INDUCED"}, {46, "GDTR_IDTR"}, {47, "LDTR_TR"},
	{48, "EPT_VIOLATION"}, {49, "EPT_MISCONFIG"}, {50, "INVEPT"}, {51, "RDTSCP"},
	{52, "PREEMPTION_TIMER"}, {53, "INVVPID"}, {54, "WBINVD"}, {55, "XSETBV"},
	{56, "APIC_WRITE"}, {57, "RDRAND"}, {58, "INVPCID"}, {59, "VMFUNC"}, {60, "ENCLS"},
	{61, "RDSEED"}, {62, "PML_FULL"}, {63, "XSAVES"}, {64, "XRSTORS"}, {67, "UMWAIT"},
	{68, "TPAUSE"}, {74, "BUS_LOCK"}, {75, "NOTIFY"}, {76, "SEAMCALL"}, {77, "TDCALL"},
	{84, "MSR_READ_IMM"}, {85, "MSR_WRITE_IMM"}, {0},
};

static const struct reason amd[] = {
	{0x0, "read_cr0"}, {0x2, "read_cr2"}, {0x3, "read_cr3"}, {0x4, "read_cr4"},
	{0x8, "read_cr8"}, {0x10, "write_cr0"}, {0x12, "write_cr2"}, {0x13, "write_cr3"},
	{0x14, "write_cr4"}, {0x18, "write_cr8"}, {0x20, "read_dr0"}, {0x21, "read_dr1"},
	{0x22, "read_dr2"}, {0x23, "read_dr3"}, {0x24, "read_dr4"}, {0x25, "read_dr5"},
	{0x26, "read_dr6"}, {0x27, "read_dr7"}, {0x30, "write_dr0"}, {0x31, "write_dr1"},
	{0x32, "write_dr2"}, {0x33, "write_dr3"}, {0x34, "write_dr4"}, {0x35, "write_dr5"},
	{0x36, "write_dr6"}, {0x37, "write_dr7"}, {0x40, "DE excp"}, {0x41, "DB excp"},
	{0x43, "BP excp"}, {0x44, "OF excp"}, {0x45, "BR excp"}, {0x46, "UD excp"},
	{0x47, "NM excp"}, {0x48, "DF excp"}, {0x4a, "TS excp"}, {0x4b, "NP excp"},
	{0x4c, "SS excp"}, {0x4d, "GP excp"}, {0x4e, "PF excp"}, {0x50, "MF excp"},
	{0x51, "AC excp"}, {0x52, "MC excp"}, {0x53, "XF excp"}, {0x60, "interrupt"},
	{0x61, "nmi"}, {0x62, "smi"}, {0x63, "init"}, {0x64, "vintr"}, {0x65, "cr0_sel_write"},
	{0x66, "read_idtr"}, {0x67, "read_gdtr"}, {0x68, "read_ldtr"}, {0x69, "read_rt"},
	{0x6a, "write_idtr"}, {0x6b, "write_gdtr"}, {0x6c, "write_ldtr"}, {0x6d, "write_rt"},
	{0x6e, "rdtsc"}, {0x6f, "rdpmc"}, {0x70, "pushf"}, {0x71, "popf"}, {0x72, "cpuid"},
	{0x73, "rsm"}, {0x74, "iret"}, {0x75, "swint"}, {0x76, "invd"}, {0x77, "pause"},
	{0x78, "hlt"}, {0x79, "invlpg"}, {0x7a, "invlpga"}, {0x7b, "io"}, {0x7c, "msr"},
	{0x7d, "task_switch"}, {0x7e, "ferr_freeze"}, {0x7f, "shutdown"}, {0x80, "vmrun"},
	{0x81, "hypercall"}, {0x82, "vmload"}, {0x83, "vmsave"}, {0x84, "stgi"}, {0x85, "clgi"},
	{0x86, "skinit"}, {0x87, "rdtscp"}, {0x88, "icebp"}, {0x89, "wbinvd"}, {0x8a, "monitor"},
	{0x8b, "mwait"}, {0x8d, "xsetbv"}, {0x8f, "write_efer_trap"}, {0x90, "write_cr0_trap"},
	{0x94, "write_cr4_trap"}, {0x98, "write_cr8_trap"}, {0xa2, "invpcid"}, {0xa5, "buslock"},
	{0xa6, "idle-halt"}, {0x400, "npf"},
	{0x401, "avic_incomplete_ipi"}, {0x402, "avic_unaccelerated_access"}, {0x403, "vmgexit"},
	{0x80000001, "vmgexit_mmio_read"}, {0x80000002, "vmgexit_mmio_write"},
	{0x80000003, "vmgexit_nmi_complete"}, {0x80000004, "vmgexit_ap_hlt_loop"},
	{0x80000005, "vmgexit_ap_jump_table"}, {0x80000010, "vmgexit_page_state_change"},
	{0x80000011, "vmgexit_guest_request"}, {0x80000012, "vmgexit_ext_guest_request"},
	{0x80000013, "vmgexit_ap_creation"}, {0x8000fffd, "vmgexit_hypervisor_feature"},
	{0xffffffff, "invalid_guest_state"}, {0},
};

static const struct reason arm_classes[] = {
	{0x0, "UNKNOWN"}, {0x1, "WFx"}, {0x3, "CP15_32"}, {0x4, "CP15_64"}, {0x5, "CP14_MR"},
	{0x6, "CP14_LS"}, {0x7, "FP_ASIMD"}, {0x8, "CP10_ID"}, {0x9, "PAC"}, {0xc, "CP14_64"},
	{0xd, "BTI"}, {0xe, "ILL"}, {0x11, "SVC32"}, {0x12, "HVC32"}, {0x13, "SMC32"},
	{0x15, "SVC64"}, {0x16, "HVC64"}, {0x17, "SMC64"}, {0x18, "SYS64"}, {0x19, "SVE"},
	{0x1a, "ERET"}, {0x1c, "FPAC"}, {0x1d, "SME"}, {0x1f, "IMP_DEF"}, {0x20, "IABT_LOW"},
	{0x21, "IABT_CUR"}, {0x22, "PC_ALIGN"}, {0x24, "DABT_LOW"}, {0x25, "DABT_CUR"},
	{0x26, "SP_ALIGN"}, {0x27, "MOPS"}, {0x28, "FP_EXC32"}, {0x2c, "FP_EXC64"},
	{0x2f, "SERROR"}, {0x30, "BREAKPT_LOW"}, {0x31, "BREAKPT_CUR"}, {0x32, "SOFTSTP_LOW"},
	{0x33, "SOFTSTP_CUR"}, {0x34, "WATCHPT_LOW"}, {0x35, "WATCHPT_CUR"}, {0x38, "BKPT32"},
	{0x3a, "VECTOR32"}, {0x3c, "BRK64"}, {0},
};

static const struct reason arm_exceptions[] = {
	{0x0, "IRQ"}, {0x1, "SERROR"}, {0x2, "TRAP"}, {0x3, "ILLEGAL"}, {0xbadca11, "HYP_GONE"},
	{0},
};

static const struct reason riscv_exceptions[] = {
	{0, "INST_MISALIGNED"}, {1, "INST_ACCESS"}, {2, "INST_ILLEGAL"}, {3, "BREAKPOINT"},
	{4, "LOAD_MISALIGNED"}, {5, "LOAD_ACCESS"}, {6, "STORE_MISALIGNED"}, {7, "STORE_ACCESS"},
	{8, "SYSCALL"}, {9, "HYPERVISOR_SYSCALL"}, {10, "SUPERVISOR_SYSCALL"},
	{12, "INST_PAGE_FAULT"}, {13, "LOAD_PAGE_FAULT"}, {15, "STORE_PAGE_FAULT"},
	{20, "INST_GUEST_PAGE_FAULT"}, {21, "LOAD_GUEST_PAGE_FAULT"}, {22, "VIRTUAL_INST_FAULT"},
	{23, "STORE_GUEST_PAGE_FAULT"}, {RISCV_EXIT_WFI, "WFI"}, {0},
};

static const struct reason riscv_interrupts[] = {
	{1, "IRQ_S_SOFT"}, {2, "IRQ_VS_SOFT"}, {3, "IRQ_M_SOFT"}, {5, "IRQ_S_TIMER"},
	{6, "IRQ_VS_TIMER"}, {7, "IRQ_M_TIMER"}, {9, "IRQ_S_EXT"}, {10, "IRQ_VS_EXT"},
	{11, "IRQ_M_EXT"}, {12, "IRQ_S_GEXT"}, {13, "IRQ_PMU_OVF"}, {0},
};

// libtraceevent's plugin prints AMD's reasons as "EXIT_" and the kernel's word in capitals, but
// for the exceptions and these.
static const struct reason amd_by_plugin[] = {
	{0x60, "INTR"}, {0x66, "IDTR_READ"}, {0x67, "GDTR_READ"}, {0x68, "LDTR_READ"},
	{0x69, "TR_READ"}, {0x6a, "IDTR_WRITE"}, {0x6b, "GDTR_WRITE"}, {0x6c, "LDTR_WRITE"},
	{0x6d, "TR_WRITE"}, {0x7b, "IOIO"}, {0x81, "VMMCALL"}, {0x8c, "MWAIT_COND"},
	{0x8e, "RDPRU"}, {0xa5, "BUS_LOCK"}, {0xa6, "IDLE_HLT"}, {0xffffffff, "ERR"}, {0},
};
// clang-format on

static const struct reason *const reasons[EXIT_ISA_COUNT] = {
	[EXIT_ISA_INTEL] = intel,
	[EXIT_ISA_AMD] = amd,
	[EXIT_ISA_ARM_CLASS] = arm_classes,
	[EXIT_ISA_ARM_EXCEPTION] = arm_exceptions,
	[EXIT_ISA_RISCV_EXCEPTION] = riscv_exceptions,
	[EXIT_ISA_RISCV_INTERRUPT] = riscv_interrupts,
};

struct str exit_reason_name(enum exit_isa isa, int64_t code)
{
	enum { FIRST_COMMON_AMD_CODE = 96 };

	if (isa == EXIT_ISA_UNKNOWN)
		isa = code < FIRST_COMMON_AMD_CODE ? EXIT_ISA_INTEL : EXIT_ISA_AMD;
	for (const struct reason *reason = reasons[isa]; reason->name; reason++)
		if (reason->code == code)
			return str_from(reason->name);
	return STR_UNKNOWN;
}

// `word` follows "EXIT_".
static int64_t amd_code_by_plugin(struct str word)
{
	struct str exception = word;
	bool is_exception = str_eat(&exception, "EXCP_");

	for (const struct reason *reason = amd_by_plugin; reason->name; reason++)
		if (str_is(word, reason->name))
			return reason->code;
	for (const struct reason *reason = amd; reason->name; reason++) {
		struct str head = STR_UNKNOWN;

		if (is_exception ? str_cut(str_from(reason->name), " excp", &head, NULL) &&
					   str_equal(head, exception)
				 : str_is_any_case(word, reason->name))
			return reason->code;
	}
	return UNKNOWN;
}

int64_t exit_reason_code(struct str name)
{
	int64_t flags = 0;

	if (str_eat(&name, "EXIT_"))
		return amd_code_by_plugin(name);
	if (str_ends(name, EXIT_FAILED_ENTRY_SUFFIX)) {
		name.length -= strlen(EXIT_FAILED_ENTRY_SUFFIX);
		flags = EXIT_FAILED_ENTRY;
	}
	for (size_t isa = EXIT_ISA_INTEL; isa < EXIT_ISA_COUNT; isa++)
		for (const struct reason *reason = reasons[isa]; reason->name; reason++)
			if (str_is(name, reason->name))
				return reason->code | flags;
	// Kernels before 5.6 called it so.
	return str_is(name, "PENDING_INTERRUPT") ? exit_reason_code(STR("INTERRUPT_WINDOW"))
						 : UNKNOWN;
}

int64_t exit_reason_x86_code(struct str word)
{
	struct str name = exit_reason_respell(word);
	int64_t code = exit_reason_code(name);

	for (size_t isa = EXIT_ISA_AMD + 1; isa < EXIT_ISA_COUNT; isa++)
		if (str_equal(name, exit_reason_name(isa, code)))
			return UNKNOWN;
	return code;
}

struct str exit_reason_respell(struct str word)
{
	// The kernel prints the flags that it has no word for as a number.
	str_cut(word, " 0x", &word, NULL);
	if (!str_starts(word, "EXIT_"))
		return word;

	struct str name = exit_reason_name(EXIT_ISA_AMD, exit_reason_code(word));

	return name.data ? name : word;
}

bool exit_reason_is_halt(struct str name)
{
	static const char *const halts[] = {"HLT",   "MWAIT_INSTRUCTION", "hlt", "idle-halt",
					    "mwait", "EXIT_MWAIT_COND",   "WFx", "WFI"};

	for (size_t i = 0; i < COUNT_OF(halts); i++)
		if (str_is(name, halts[i]))
			return true;
	return false;
}
