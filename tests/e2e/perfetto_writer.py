"""Writes Perfetto traces. The numbers are those of protos/perfetto/trace in Perfetto's source."""

import zlib

SWITCH, WAKING, PRINT, BLOCKED_REASON, GENERIC = 4, 20, 3, 18, 327
CLEARED = (13, 1)


def varint(value):
    value &= 2**64 - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out + bytes([value]))


def message(*fields):
    """A field is a number, and an integer, text, bytes or a list of fields."""
    out = []
    for number, value in fields:
        if isinstance(value, int):
            out += [varint(number << 3), varint(value)]
            continue
        value = message(*value) if isinstance(value, list) else value
        value = value.encode() if isinstance(value, str) else value
        out += [varint(number << 3 | 2), varint(len(value)), value]
    return b"".join(out)


def numbered(*values):
    return list(enumerate(values, 1))


def packet(*fields, sequence=1):
    return message((1, [*fields, (10, sequence)]))


def compressed(*packets):
    return message((1, [(50, zlib.compress(b"".join(packets)))]))


def name_of(tid):
    return f"task{tid}" if tid else "swapper"


def event(time, tid, number, *values):
    return 2, [(1, time), (2, tid), (number, numbered(*values))]


def switch(time, prev, state, next):
    return event(time, prev, SWITCH, name_of(prev), prev, 120, state, name_of(next), next, 120)


def waking(time, waker, tid, cpu):
    return event(time, waker, WAKING, name_of(tid), tid, 120, 1, cpu)


def marker(time, tid, text):
    return event(time, tid, PRINT, 0, text + "\n")


def compact(switches=(), wakings=()):
    """Switches are (time, state of the previous task, next tid); wakings (time, tid, CPU)."""
    tids = sorted({row[2] for row in switches} | {row[1] for row in wakings})
    names = {tid: index for index, tid in enumerate(tids)}

    def steps(rows):
        return [row[0] - before for row, before in zip(rows, [0] + [row[0] for row in rows])]

    columns = {1: steps(switches), 2: [row[1] for row in switches],
               3: [row[2] for row in switches], 4: [120] * len(switches),
               6: [names[row[2]] for row in switches],
               7: steps(wakings), 8: [row[1] for row in wakings], 9: [row[2] for row in wakings],
               10: [120] * len(wakings), 11: [names[row[1]] for row in wakings]}
    return 4, [*((5, name_of(tid)) for tid in tids),
               *((number, b"".join(map(varint, column))) for number, column in columns.items())]


def bundle(cpu, *fields, also=()):
    return packet((1, [(1, cpu), *fields]), *also)


def thread_track(uuid, pid, tid, name):
    return packet((60, [(1, uuid), (4, [(1, pid), (2, tid), (5, name)])]))


def track_event(time, track, name=None, sequence=2):
    """The start of a slice, or without a name its end."""
    fields = [(9, 1), (23, name)] if name else [(9, 2)]
    return packet((8, time), (11, [(11, track), *fields]), sequence=sequence)
