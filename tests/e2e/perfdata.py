"""Writes perf.data files, in any of the shapes that perf does."""

import re
import struct
import subprocess

from support import FIXTURES

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = (1 << n for n in range(11))
IDENTIFIER = 1 << 16
USUAL = IP | TID | TIME | ID | CPU | PERIOD | RAW
LOST, COMM, EXIT, SAMPLE, SWITCH, FINISHED_ROUND, THREAD_MAP = 2, 3, 4, 9, 14, 68, 73
SAMPLE_ID_ALL, CONTEXT_SWITCH = 18, 26
SWITCH_OUT, PREEMPT = 1 << 13, 1 << 14
STATES = {"R": 0, "S": 1, "D": 2, "X": 16, "I": 128, "R+": 256}


class PerfData:
    """Add records in file order, then call `file()` or `pipe()`."""

    def __init__(self, events=("sched_switch", "sched_waking", "sched_wakeup"), order="<",
                 long_size=8, sample_type=USUAL, read_format=0, attr_size=128, flags=()):
        self.order, self.long_size, self.attr_size = order, long_size, attr_size
        self.sample_type, self.read_format = sample_type, read_format
        self.flags = (SAMPLE_ID_ALL, *flags)
        self.formats = {name: self.format_of(name) for name in events}
        self.layouts = {name: re.findall(r"(\w+)(?:\[16\])?;\toffset:(\d+);\tsize:(\d+)", text)
                        for name, text in self.formats.items()}
        self.records = []

    def format_of(self, name):
        text = (FIXTURES / "formats" / name).read_text()
        return text.replace("size:8;", f"size:{self.long_size};") if "switch" in name else text

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def parts(self, wanted, time, cpu, tid, id):
        values = {IDENTIFIER: self.pack("Q", id), IP: self.pack("Q", 0x1234),
                  TID: self.pack("ii", tid, tid), TIME: self.pack("Q", time), ADDR: bytes(8),
                  ID: self.pack("Q", id), STREAM_ID: self.pack("Q", 7),
                  CPU: self.pack("II", cpu, 0), PERIOD: self.pack("Q", 1)}
        return b"".join(values[part] for part in wanted if self.sample_type & part)

    def sideband(self, kind, time, cpu, tid, body=b"", misc=0):
        trailer = self.parts((TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER), time, cpu, tid, 100)
        self.add(kind, body + trailer, misc)

    def tracepoint(self, name, time, cpu, tid, misc=1, **fields):
        payload = bytearray(68)
        for field, offset, size in self.layouts[name]:
            value, offset, size = fields.get(field, 0), int(offset), int(size)
            payload[offset:offset + size] = (
                value.ljust(size, b"\0") if isinstance(value, bytes) else
                value.to_bytes(size, "little" if self.order == "<" else "big", signed=True))
        body = self.parts((IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD),
                          time, cpu, tid, 100 + list(self.formats).index(name))
        if self.sample_type & READ:  # a group of two counters, with their ids
            body += self.pack("6Q", 2, 999, 5, 100, 6, 101)
        if self.sample_type & CALLCHAIN:
            body += self.pack("4Q", 3, 1, 2, 3)
        self.add(SAMPLE, body + self.pack("I", len(payload)) + payload, misc)

    def switch(self, time, cpu, prev, state, next, names=None):
        def name(tid):
            return (names or {}).get(tid, b"t%d" % tid)
        self.tracepoint("sched_switch", time, cpu, prev, prev_comm=name(prev), prev_pid=prev,
                        prev_prio=120, prev_state=STATES[state], next_comm=name(next),
                        next_pid=next, next_prio=120)

    def wake(self, time, cpu, waker, tid, target, event="sched_waking", misc=1):
        self.tracepoint(event, time, cpu, waker, misc, comm=b"t%d" % tid, pid=tid, prio=120,
                        target_cpu=target)

    def chosen_tasks(self, tid):
        self.add(THREAD_MAP, self.pack("QQ16s", 1, tid, b""))

    def attr(self, name):
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in self.flags)
        config = int(re.search(r"ID: (\d+)", self.formats[name])[1])
        return self.pack("II5Q", 2, self.attr_size, config, 1, self.sample_type, self.read_format,
                         flags).ljust(self.attr_size, b"\0")

    def tracing_data(self):
        data = b"\x17\x08\x44tracing0.6\0" + bytes([self.order == ">", self.long_size])
        data += self.pack("I", 4096) + b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        data += self.pack("II", 0, 1) + b"sched\0" + self.pack("I", len(self.formats))
        for text in self.formats.values():
            data += self.pack("Q", len(text)) + text.encode()
        return data + bytes(16 + -len(data) % 8)

    def compress(self, piece):
        """Replaces the records by one zstd stream, cut into records of `piece` bytes."""
        packed = subprocess.run(["zstd", "-c"], input=b"".join(self.records), check=True,
                                stdout=subprocess.PIPE).stdout
        self.records = [self.record(81, packed[at:at + piece])
                        for at in range(0, len(packed), piece)]

    def magic(self):
        return b"PERFILE2"[::1 if self.order == "<" else -1]

    def file(self):
        count, data = len(self.formats), b"".join(self.records)
        attrs_at = 104 + 8 * count
        data_at = attrs_at + count * (self.attr_size + 16)
        features = [self.tracing_data(), self.pack("I8s", 8, b"lab")]
        bitmap = self.pack("Q" if self.long_size == 8 else "I", 1 << 1 | 1 << 3).ljust(32, b"\0")
        out = self.magic() + self.pack("8Q", 104, self.attr_size + 16, attrs_at, data_at - attrs_at,
                                       data_at, len(data), 0, 0) + bitmap
        out += b"".join(self.pack("Q", 100 + index) for index in range(count))
        for index, name in enumerate(self.formats):
            out += self.attr(name) + self.pack("QQ", 104 + 8 * index, 8)
        at = data_at + len(data) + 32
        table = self.pack("4Q", at, len(features[0]), at + len(features[0]), len(features[1]))
        return out + data + table + b"".join(features)

    def pipe(self):
        out = self.magic() + self.pack("Q", 16)
        for index, name in enumerate(self.formats):
            out += self.record(64, self.attr(name) + self.pack("Q", 100 + index))
        formats = self.tracing_data()
        out += self.record(66, self.pack("II", len(formats), 0)) + formats
        return out + b"".join(self.records)
