"""Builds trace.dat files, for the layouts of which we have no recording."""
import struct
import subprocess
import zlib

SWITCH, BPRINT, BPUTS, NOTE, STACK = 300, 6, 14, 301, 4


def event_format(name, number, fields, print_format='""'):
    lines = [f"name: {name}", f"ID: {number}", "format:"]
    offset = 0
    common = [("unsigned short common_type", 2), ("unsigned char common_flags", 1),
              ("unsigned char common_preempt_count", 1), ("int common_pid", 4)]
    for declaration, size in common + fields:
        signed = int(declaration.startswith(("int", "long")))
        lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};")
        offset += size
        if declaration == "int common_pid":
            lines.append("")
    return ("\n".join(lines) + f"\n\nprint fmt: {print_format}\n").encode()


class Writer:
    """Records are bytes, a page holds records, and `instances` holds each CPU's pages."""

    def __init__(self, version=6, order="<", long_size=8, compression="none", page_size=4096):
        self.version, self.order, self.long_size = version, order, long_size
        self.compression, self.page_size = compression, page_size
        self.instances = {"": [[], []]}
        self.options = []
        self.clock = "local"
        # Old recordings leave it empty. trace-cmd 3.1 then takes stray memory for the clock's name.
        self.fills_clock_option = True
        self.symbols = self.strings = self.names = b""

    def pack(self, layout, *values):
        return struct.pack(self.order + layout.replace("L", "Q" if self.long_size == 8 else "I"),
                           *values)

    def header(self, kind, delta):
        return self.pack("I", kind | delta << 5 if self.order == "<" else kind << 27 | delta)

    def event(self, delta, number, tid, body):
        payload = self.pack("HBBi", number, 0, 0, tid) + body + bytes(-len(body) % 4)
        if len(payload) > 112:
            return self.header(0, delta) + self.pack("I", len(payload) + 4) + payload
        return self.header(len(payload) // 4, delta) + payload

    def switch(self, delta, prev, following, state=1):
        return self.event(delta, SWITCH, prev, self.pack(
            "16siiL16sii", b"t%d" % prev, prev, 120, state, b"t%d" % following, following, 120))

    def note(self, delta, text=b"", tid=1):
        return self.event(delta, NOTE, tid, text + b"\0")

    def extend(self, delta):
        return self.header(30, delta % 2**27) + self.pack("I", delta >> 27)

    def stamp(self, time):
        return self.header(31, time % 2**27) + self.pack("I", time % 2**59 >> 27)

    def discarded(self, delta, size):
        return self.header(29, delta) + self.pack("I", size + 4) + b"\xff" * size

    def page(self, cpu, time, *records, missed=None, instance=""):
        """`missed` is a count, or 0 for a loss that the page had no room to count."""
        data = b"".join(records)
        flags = 0 if missed is None else 3 << 30 if missed else 2 << 30
        page = self.pack("QL", time, len(data) | flags) + data + self.pack("L", missed or 0)
        self.instances.setdefault(instance, [[], []])[cpu].append(page.ljust(self.page_size, b"\0"))

    def sized(self, layout, data):
        return self.pack(layout, len(data)) + data

    def option(self, number, data):
        return self.pack("H", number) + self.sized("I", data)

    def descriptions(self):
        """The contents of sections 16 to 21, which version 6 simply joins."""
        word, start = self.long_size, 8 + self.long_size
        page = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{word};\tsigned:1;\n"
                f"\tfield: char data;\toffset:{start};\tsize:{self.page_size - start};"
                "\tsigned:1;\n")
        address = ("unsigned long ip", word)
        own = [event_format("bprint", BPRINT,
                            [address, ("const char * fmt", word), ("u32 buf[]", 0)]),
               event_format("bputs", BPUTS, [address, ("const char * str", word)]),
               event_format("kernel_stack", STACK,
                            [("long size", word), ("unsigned long caller[8]", 8 * word)])]
        sched = [event_format("note", NOTE, [("char text[]", 0)]),
                 event_format("sched_switch", SWITCH, [
                     ("char prev_comm[16]", 16), ("int prev_pid", 4), ("int prev_prio", 4),
                     ("long prev_state", word), ("char next_comm[16]", 16), ("int next_pid", 4),
                     ("int next_prio", 4)])]

        def listed(formats):
            return self.pack("I", len(formats)) + b"".join(self.sized("Q", f) for f in formats)

        return [b"header_page\0" + self.sized("Q", page.encode()) +
                b"header_event\0" + self.sized("Q", b"# compressed entry header\n"),
                listed(own), self.pack("I", 1) + b"sched\0" + listed(sched),
                self.sized("I", self.symbols), self.sized("I", self.strings),
                self.sized("Q", self.names)]

    def aligned(self, data):
        return data + bytes(-len(data) % self.page_size)

    def version6(self, start, offsets):
        out = start + b"".join(self.descriptions()) + self.pack("I", 2) + b"options  \0"
        out += b"".join(self.option(*option) for option in self.options)
        out += self.option(4, f"[{self.clock}]\n\0".encode() if self.fills_clock_option else b"")
        for name in list(self.instances)[1:]:
            out += self.option(3, self.pack("Q", offsets.get(name, 0)) + name.encode() + b"\0")
        out += self.pack("H", 0)
        for name, cpus in self.instances.items():
            offsets[name] = len(out)
            at = len(self.aligned(out + bytes(128)))
            out += b"flyrecord\0"
            for pages in cpus:
                out += self.pack("QQ", at, len(pages) * self.page_size)
                at += len(pages) * self.page_size
            out += self.sized("Q", f"[{self.clock}]\n".encode())
            out = out.ljust(len(self.aligned(out[:offsets[name]] + bytes(128))), b"\0")
            out += b"".join(page for pages in cpus for page in pages)
        return out

    def chunk(self, data):
        packed = zlib.compress(data) if self.compression == "zlib" else subprocess.run(
            ["zstd", "-c"], input=data, capture_output=True, check=True).stdout
        return self.pack("II", len(packed), len(data)) + packed

    def section(self, number, data, packed=False):
        return self.pack("HHI", number, packed, 0) + self.sized("Q", data)

    def version7(self, start, offsets):
        packed = self.compression != "none"
        out = start + self.compression.encode() + b"\0" + b"1\0"
        out += self.pack("Q", offsets.get("first", 0))
        options = self.options + [(8, self.pack("I", 2))]
        for number, data in enumerate(self.descriptions(), 16):
            options.append((number, self.pack("Q", len(out))))
            out += self.section(number, self.chunk(data) if packed else data, packed)
        for cpu, pages in enumerate(self.instances[""]):
            options.append((2, b"CPU: %d\nread events: %d\n\0" % (cpu, len(pages))))
        options.append((0, self.pack("Q", offsets.get("second", 0))))
        offsets["first"] = len(out)
        out += self.section(0, b"".join(self.option(*option) for option in options))
        buffers = b""
        for name, cpus in self.instances.items():
            section = len(out)
            table = self.pack("Q", section) + f"{name}\0{self.clock}\0".encode()
            table += self.pack("II", self.page_size, sum(map(bool, cpus)))
            out += bytes(16)
            for cpu, pages in filter(lambda pair: pair[1], enumerate(cpus)):
                data = b"".join(map(self.chunk, pages) if packed else pages)
                out = self.aligned(out)
                table += self.pack("IQQ", cpu, len(out), len(data))
                out += (self.pack("I", len(pages)) if packed else b"") + data
            out = out[:section] + self.section(3, out[section + 16:], packed)
            buffers += self.option(3, table)
        offsets["second"] = len(out)
        return out + self.section(0, buffers + self.option(0, bytes(8)))

    def build(self):
        start = b"\x17\x08Dtracing%d\0" % self.version
        start += self.pack("BBI", self.order == ">", self.long_size, self.page_size)
        layout = self.version6 if self.version == 6 else self.version7
        offsets = {}
        layout(start, offsets)  # the first pass finds the offsets that point forwards
        return layout(start, offsets)
