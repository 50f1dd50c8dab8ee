"""The names of syscalls and KVM exits, against the kernel's headers on this machine."""

import re
import subprocess
import zlib
from pathlib import Path

import msgpack
import pytest
from script_writer import enter, kvm_entry, kvm_exit, leave, script
from support import run, tables, tool

X86 = ["/usr/include/x86_64-linux-gnu", "/usr/x86_64-linux-gnu/include", "/usr/include"]
ABIS = {
    "x86_64": ("asm/unistd_64.h", X86, []),
    "x32": ("asm/unistd_x32.h", X86, ["-D__X32_SYSCALL_BIT=0x40000000"]),
    "i386": ("asm/unistd_32.h", X86, []),
    "arm": ("asm/unistd.h", ["/usr/arm-linux-gnueabihf/include", "/usr/arm-linux-gnu/include"],
            ["-D__ARM_EABI__"]),
    "arm64": ("asm/unistd.h", ["/usr/aarch64-linux-gnu/include", "/usr/arm64-linux-gnu/include"],
              []),
    "riscv64": ("asm/unistd.h", ["/usr/riscv64-linux-gnu/include", "/usr/riscv-linux-gnu/include"],
                ["-D__LP64__", "-D__SIZEOF_POINTER__=8"]),
}


def preprocess(header, folders, text, *flags):
    """`text` after a kernel header, as the C preprocessor expands it."""
    mark = "asm/unistd_x32.h" if folders is X86 else header
    folder = next((each for each in folders if (Path(each) / mark).exists()), None)
    if not folder:
        pytest.skip(f"needs the kernel's headers in {folders[0]}")
    return subprocess.run([tool("gcc"), "-E", "-P", "-undef", "-nostdinc", "-I", folder, *flags,
                           "-"], input=f"#include <{header}>\n{text}", text=True, check=True,
                          stdout=subprocess.PIPE).stdout


def number(expression):
    """The value of a sum of integers, with or without their C suffixes."""
    terms = re.findall(r"(-?)\s*(0x[0-9a-f]+|\d+)", expression, re.IGNORECASE)
    return sum(int(sign + digits, 0) for sign, digits in terms)


@pytest.mark.parametrize("abi", ABIS)
def test_syscalls_have_the_names_of_the_kernels_headers(abi):
    header, folders, flags = ABIS[abi]
    calls = set(re.findall(r"#define __NR_([a-z_][a-z_0-9]*) ",
                           preprocess(header, folders, "", "-dM", *flags)))
    calls -= {"syscalls", "arch_specific_syscall"}
    text = preprocess(header, folders, "".join(f"@{call} __NR_{call}\n" for call in calls), *flags)
    wanted = {}
    for call, value in re.findall(r"@(\w+) (.*)", text):
        wanted.setdefault(number(value), set()).add(call)
    trace = script(*(each for us, call in enumerate(wanted)
                     for each in (enter(us, 1, call), leave(us, 1, call))))
    found = tables("latency", "-", "--each", "--arch", abi.replace("x32", "x86_64"), input=trace)
    assert len(found["instances"]) == len(wanted) > 290
    assert [(call, names) for (call, names), row in zip(wanted.items(), found["instances"])
            if row["name"] not in names] == []


@pytest.mark.parametrize("header, macro", [("asm/vmx.h", "VMX_EXIT_REASONS"),
                                           ("asm/svm.h", "SVM_EXIT_REASONS")])
def test_exits_have_the_codes_of_the_kernels_headers(header, macro, tmp_path):
    vectors = {"DE": 0, "DB": 1, "BP": 3, "OF": 4, "BR": 5, "UD": 6, "NM": 7, "DF": 8, "TS": 10,
               "NP": 11, "SS": 12, "GP": 13, "PF": 14, "MF": 16, "AC": 17, "MC": 18, "XM": 19}
    text = preprocess(header, X86, macro, *(f"-D{name}_VECTOR={n}" for name, n in vectors.items()))
    wanted = {name: number(code) % 2**32 for code, name in re.findall(r'{([^,]*), *"(.*?)"', text)}
    trace = script(kvm_entry(0, 1), *(each for us, name in enumerate(wanted, 1)
                                      for each in (kvm_exit(us, 1, name), kvm_entry(us, 1))))
    run("export", "-", "--as", "cdict", "-o", tmp_path / "exits.cdict", input=trace)
    columns = msgpack.unpackb(zlib.decompress((tmp_path / "exits.cdict").read_bytes()), raw=False)
    codes = [code for event, code in zip(columns["event"], columns["next_comm"])
             if event == "kvm_exit"]
    assert dict(zip(wanted, codes)) == wanted and len(wanted) > 50
