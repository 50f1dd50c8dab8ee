"""Decodes Perfetto's protobuf format, and builds tracks from it by the rules of its importer.

Whatever the importer would count as an error is an assertion here.
"""

import json
from collections import defaultdict

from parquet_reader import Bytes

TASK = {1: ("comm", str), 2: ("pid", int), 3: ("prio", int)}
POWER = {1: ("state", int), 2: ("cpu_id", int)}
FTRACE_EVENT = {
    1: ("timestamp", int), 2: ("pid", int),
    4: ("sched_switch", {1: ("prev_comm", str), 2: ("prev_pid", int), 3: ("prev_prio", int),
                         4: ("prev_state", int), 5: ("next_comm", str), 6: ("next_pid", int),
                         7: ("next_prio", int)}),
    11: ("cpu_frequency", POWER), 13: ("cpu_idle", POWER),
    20: ("sched_waking", {**TASK, 5: ("target_cpu", int)}), 240: ("sched_process_free", TASK)}


def one_varint(raw):
    stream = Bytes(raw)
    value = stream.varint()
    assert stream.tell() == len(raw)
    return value


COMPACT_WAKING = {5: ("comm", str), **{
    number: (name, one_varint) for number, name in enumerate(
        ["timestamp", "pid", "target_cpu", "prio", "comm_index", "common_flags"], 7)}}
ANNOTATION = {10: ("name", str), 2: ("value", bool), 4: ("value", int), 9: ("value", json.loads)}
PACKET = {
    8: ("timestamp", int), 10: ("trusted_packet_sequence_id", int), 13: ("sequence_flags", int),
    1: ("ftrace_events", {1: ("cpu", int), 2: ("event", [FTRACE_EVENT]), 3: ("lost_events", bool),
                          4: ("compact_sched", COMPACT_WAKING)}),
    2: ("process_tree", {1: ("processes", [{1: ("pid", int), 3: ("cmdline", [str])}]),
                         2: ("threads", [{1: ("tid", int), 2: ("name", str), 3: ("tgid", int)}])}),
    11: ("track_event", {9: ("type", int), 11: ("track_uuid", int), 23: ("name", str),
                         4: ("debug_annotations", [ANNOTATION])}),
    60: ("track_descriptor", {1: ("uuid", int), 2: ("name", str), 5: ("parent_uuid", int),
                              14: ("description", str),
                              4: ("thread", {1: ("pid", int), 2: ("tid", int),
                                             5: ("thread_name", str)})})}
STATES = {0: "R", 1: "S", 2: "D", 16: "X"}


def decode(data, schema):
    stream, message = Bytes(data), {}
    while stream.tell() < len(data):
        number, wire = divmod(stream.varint(), 8)
        name, form = schema[number]
        kind = form[0] if isinstance(form, list) else form
        assert wire == (0 if kind in (int, bool) else 2)
        value = stream.varint()
        if wire == 0:
            value = kind(value - (value >> 63 << 64))
        else:
            assert stream.tell() + value <= len(data)
            raw = stream.read(value)
            value = (decode(raw, kind) if isinstance(kind, dict)
                     else kind(raw if kind is one_varint else raw.decode()))
        if isinstance(form, list):
            message.setdefault(name, []).append(value)
        else:
            assert name not in message
            message[name] = value
    return message


class Timeline:
    def __init__(self, data):
        self.runs = []  # (cpu, tid, name, start, end, state afterwards)
        self.states = defaultdict(list)  # by tid: (since, state)
        self.wakers = []  # (time, tid, the waker's tid)
        self.counters = defaultdict(list)  # by (name, cpu): (time, value)
        self.slices = []  # (track, tid, name, start, end, arguments); an instant has no end
        self.threads, self.freed, self.lossy_cpus = [], [], set()
        self.running, self.tracks, self.open = {}, {}, {}
        events = []
        for packet in decode(data, {1: ("packet", [PACKET])}).get("packet", []):
            events += self.tokenize(packet)
        for time, cpu, event in sorted(events, key=lambda each: each[:2]):
            assert time >= 0
            (self.track_event if cpu < 0 else self.ftrace_event)(time, cpu, event)
        assert not self.open
        # A run is left open only where its task was never seen to leave.
        for cpu, (tid, since) in self.running.items():
            assert not tid or any((cpu, tid, since) == (*run[:2], run[4]) for run in self.runs)

    def tokenize(self, packet):
        assert packet["trusted_packet_sequence_id"]
        self.threads += packet.get("process_tree", {}).get("threads", [])
        if track := packet.get("track_descriptor"):
            assert self.tracks.setdefault(track["uuid"], track) is track
        if event := packet.get("track_event"):
            assert event["track_uuid"] in self.tracks
            return [(packet["timestamp"], -1, event)]
        bundle = packet.get("ftrace_events", {"cpu": 0})
        assert bundle["cpu"] < 1024
        if bundle.get("lost_events"):
            self.lossy_cpus.add(bundle["cpu"])
        events = bundle.get("event", [])
        if waking := bundle.get("compact_sched"):
            events.insert(0, {"timestamp": waking["timestamp"], "sched_waking": waking})
        return [(event["timestamp"], bundle["cpu"], event) for event in events]

    def track_event(self, time, _, event):
        uuid = event["track_uuid"]
        if event["type"] == 1:
            assert uuid not in self.open
            self.open[uuid] = time, event
            return
        start, first = self.open.pop(uuid) if event["type"] == 2 else (time, event)
        track = self.tracks[uuid]
        tid = self.tracks[track["parent_uuid"]]["thread"]["tid"] if "parent_uuid" in track else None
        self.slices.append((track["name"], tid, first["name"], start,
                            time if event["type"] == 2 else None,
                            {each["name"]: each["value"]
                             for each in first.get("debug_annotations", [])}))

    def ftrace_event(self, time, cpu, event):
        if switch := event.get("sched_switch"):
            tid, since = self.running.get(cpu, (0, None))
            state = STATES[switch["prev_state"]]
            assert switch["prev_pid"] == tid
            if tid:
                self.runs.append((cpu, tid, switch.get("prev_comm"), since, time, state))
            self.running[cpu] = switch["next_pid"], time
            self.states[tid].append((time, state))
            self.states[switch["next_pid"]].append((time, "Running"))
        elif waking := event.get("sched_waking"):
            states = self.states[waking["pid"]]
            if not states or states[-1][1] not in ("R", "Running"):
                states.append((time, "R"))
                waker = event["pid"] if "pid" in event else self.running[cpu][0]
                self.wakers.append((time, waking["pid"], waker))
        elif free := event.get("sched_process_free"):
            self.freed.append((time, free["pid"]))
        else:
            name, = {"cpu_frequency", "cpu_idle"} & set(event)
            self.counters[name, event[name]["cpu_id"]].append((time, event[name]["state"]))
