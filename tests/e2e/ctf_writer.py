"""Writes small CTF traces, bit by bit, in the manner of LTTng and of nobody in particular."""
import json
import struct

UUID = bytes(range(16))

INTEGERS = "".join(
    f"typealias integer {{ size = {size}; align = 8; signed = {signed}; }} := {letter}{size};\n"
    for size in (8, 16, 32, 64) for letter, signed in (("u", 0), ("i", 1))
) + "typealias integer { size = 8; align = 8; encoding = UTF8; } := char;\n"

SCHED_EVENTS = """
event { name = sched_switch; id = 0; fields := struct {
    char _prev_comm[16]; i32 _prev_tid; i32 _prev_prio; STATE _prev_state;
    char _next_comm[16]; i32 _next_tid; i32 _next_prio; }; };
event { name = sched_waking; id = 1; fields := struct {
    char _comm[16]; i32 _tid; i32 _prio; i32 _target_cpu; }; };
event { name = mark; id = 2; fields := struct { u32 _n; }; };
event { name = far; id = 1000; fields := struct { string _text; }; };
"""


class Bits:
    """CTF fills a byte from its low end in little-endian, and from its high end in big-endian."""

    def __init__(self, order="le"):
        self.order, self.bits = order, []

    def align(self, bits):
        self.bits += [0] * (-len(self.bits) % bits)
        return self

    def put(self, value, size, align=8):
        self.align(align)
        digits = [value >> i & 1 for i in range(size)]
        self.bits += digits if self.order == "le" else digits[::-1]
        return self

    def raw(self, data):
        for byte in data:
            self.put(byte, 8)
        return self

    def bytes(self):
        bits = self.bits + [0] * (-len(self.bits) % 8)
        step = -1 if self.order == "le" else 1
        return bytes(int("".join(map(str, bits[at:at + 8][::step])), 2)
                     for at in range(0, len(bits), 8))


def bare_tsdl(fields, order="le", before=""):
    """One event class, and no headers at all."""
    return (f"/* CTF 1.8 */\n{INTEGERS}trace {{ major = 1; minor = 8; byte_order = {order}; }};\n"
            f"{before}\nevent {{ name = e; fields := struct {{ {fields} }}; }};\n")


def json_sequence(*fragments):
    return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)


def json_struct(**members):
    return {"type": "structure",
            "member-classes": [{"name": k, "field-class": v} for k, v in members.items()]}


def json_int(length, kind="unsigned-integer", **more):
    return {"type": f"fixed-length-{kind}", "length": length, "byte-order": "little-endian",
            **{key.replace("_", "-"): value for key, value in more.items()}}


def bare_json(**members):
    return json_sequence(
        {"type": "preamble", "version": 2},
        {"type": "field-class-alias", "name": "u8", "field-class": json_int(8, alignment=8)},
        {"type": "data-stream-class"},
        {"type": "event-record-class", "name": "e", "payload-field-class": json_struct(**members)})


def packetise(text, order="le", size=200):
    packets = b""
    for at in range(0, len(text), size):
        part = text[at:at + size].encode()
        packets += struct.pack({"le": "<", "be": ">"}[order] + "I16sIII5B", 0x75D11D57, UUID, 0,
                               (37 + len(part)) * 8, (40 + size) * 8, 0, 0, 0, 1, 8)
        packets += part.ljust(size + 3, b"\0")
    return packets


def write_trace(folder, metadata, **streams):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata").write_bytes(metadata.encode() if isinstance(metadata, str) else metadata)
    for name, data in streams.items():
        (folder / name).write_bytes(data)
    return folder


class Lttng:
    """A kernel tracer with compact headers. An event is (time, id, fields); see `put_field`."""

    def __init__(self, order="le", clock="freq = 1000000000;", context="", state="i64",
                 events=SCHED_EVENTS, uuid=UUID):
        self.order, self.uuid = order, uuid
        text = uuid.hex()
        self.metadata = f"""/* CTF 1.8 */
{INTEGERS}
trace {{
    major = 1; minor = 8; byte_order = {order};
    uuid = "{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}";
    packet.header := struct {{ u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }};
}};
env {{ hostname = "box"; tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = 13; }};
clock {{ name = "monotonic"; {clock} }};
typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := time64;
stream {{
    id = 0;
    packet.context := struct {{
        time64 timestamp_begin, timestamp_end;
        u64 content_size, packet_size, packet_seq_num; u32 events_discarded, cpu_id;
    }};
    event.header := struct {{
        enum : integer {{ size = 5; align = 1; }} {{ compact = 0 ... 30, extended = 31 }} id;
        variant <id> {{
            struct {{
                integer {{ size = 27; align = 1; map = clock.monotonic.value; }} timestamp;
            }} compact;
            struct {{ u32 id; time64 timestamp; }} extended;
        }} v;
    }} align(8);
    event.context := struct {{ {context} }};
}};
{events.replace("STATE", state)}"""

    @staticmethod
    def put_field(out, field):
        """Bytes as they are, a name in 16 bytes, a number in 32 bits, or (number, bits)."""
        if isinstance(field, str):
            field = field.encode().ljust(16, b"\0")
        if isinstance(field, bytes):
            out.raw(field)
        else:
            out.put(*(field if isinstance(field, tuple) else (field, 32)))

    def packet(self, events, cpu=0, sequence=0, discarded=0, begin=None, end=None, padding=128):
        begin = events[0][0] if begin is None else begin
        body, clock = Bits(self.order), begin
        for time, number, fields in events:
            if number < 31 and 0 <= time - clock < 1 << 27:
                body.put(number, 5).put(time, 27, align=1)
            else:
                body.put(31, 5).put(number, 32).put(time, 64)
            clock = time
            for field in fields:
                self.put_field(body, field)
        size = 80 + len(body.bits) // 8
        head = struct.pack({"le": "<", "be": ">"}[self.order] + "I16sIQ5QII", 0xC1FC1FC1, self.uuid,
                           0, cpu, begin, clock if end is None else end, size * 8,
                           (size + padding) * 8, sequence, discarded, cpu)
        return head + body.bytes() + bytes(padding)


def switch(time, prev, following, state=1):
    return (time, 0, [f"t{prev}", prev, 20, (state, 64), f"t{following}", following, 20])


def waking(time, tid, cpu=0):
    return (time, 1, [f"t{tid}", tid, 20, cpu])


def mark(time, n=0):
    return (time, 2, [n])
