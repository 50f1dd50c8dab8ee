#include "analyses/kvm/devices.h"

// The first range that fits counts. Ports and addresses that firmware may assign are left out.
static const struct {
	enum target_kind kind;
	uint32_t first, last;
	const char *device;
} devices[] = {
	{TARGET_PORT, 0x20, 0x21, "PIC"},
	{TARGET_PORT, 0x40, 0x43, "PIT timer"},
	{TARGET_PORT, 0x60, 0x60, "keyboard"},
	{TARGET_PORT, 0x64, 0x64, "keyboard"},
	{TARGET_PORT, 0x70, 0x71, "RTC"},
	{TARGET_PORT, 0x80, 0x80, "I/O delay"},
	{TARGET_PORT, 0xa0, 0xa1, "PIC"},
	{TARGET_PORT, 0x170, 0x177, "IDE"},
	{TARGET_PORT, 0x1f0, 0x1f7, "IDE"},
	{TARGET_PORT, 0x2f8, 0x2ff, "serial port"},
	{TARGET_PORT, 0x3c0, 0x3df, "VGA"},
	{TARGET_PORT, 0x3f8, 0x3ff, "serial port"},
	{TARGET_PORT, 0xcf8, 0xcff, "PCI configuration"},
	{TARGET_MMIO, 0xfec00000, 0xfec00fff, "I/O APIC"},
	{TARGET_MMIO, 0xfed00000, 0xfed003ff, "HPET"},
	{TARGET_MMIO, 0xfee00000, 0xfee00fff, "local APIC"},
	{TARGET_MSR, 0x10, 0x10, "TSC"},
	{TARGET_MSR, 0x1b, 0x1b, "APIC_BASE"},
	{TARGET_MSR, 0x48, 0x48, "SPEC_CTRL"},
	{TARGET_MSR, 0x49, 0x49, "PRED_CMD"},
	{TARGET_MSR, 0x1a0, 0x1a0, "MISC_ENABLE"},
	{TARGET_MSR, 0x1d9, 0x1d9, "DEBUGCTL"},
	{TARGET_MSR, 0x38d, 0x390, "performance counters"},
	{TARGET_MSR, 0x6e0, 0x6e0, "TSC_DEADLINE"},
	{TARGET_MSR, 0x80b, 0x80b, "x2APIC EOI"},
	{TARGET_MSR, 0x830, 0x830, "x2APIC ICR (an IPI)"},
	{TARGET_MSR, 0x838, 0x838, "x2APIC timer"},
	{TARGET_MSR, 0x83f, 0x83f, "x2APIC self IPI"},
	{TARGET_MSR, 0x800, 0x8ff, "x2APIC"},
	{TARGET_MSR, 0x40000000, 0x400001ff, "Hyper-V"},
	{TARGET_MSR, 0x4b564d00, 0x4b564dff, "KVM paravirtual"},
	{TARGET_MSR, 0xc0000080, 0xc0000080, "EFER"},
};

struct str target_device(enum target_kind kind, uint64_t address)
{
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (devices[i].kind == kind && address >= devices[i].first &&
		    address <= devices[i].last)
			return str_from(devices[i].device);
	return STR_UNKNOWN;
}
