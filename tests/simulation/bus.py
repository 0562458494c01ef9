"""Kafka and the processor in memory, around the real stages. Time moves only when it is told to."""

from collections import defaultdict
from dataclasses import dataclass

from comity.bus.records import Outgoing
from comity.bus.topics import DEFAULT_MAX_RECORD_BYTES, Topics
from comity.processor.outbox import Outbox
from comity.processor.stage import Context
from comity.processor.store import Store
from comity_contracts.events import Layout

_FRAMING_BYTES = 61 + 30
"""A batch's header, and a record's lengths and deltas."""


@dataclass(slots=True)
class Record:
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list

    def header(self, name):
        return dict(self.headers).get(name, b"").decode(errors="replace")


class MemoryBus:
    def __init__(self, partitions=1, max_record_bytes=DEFAULT_MAX_RECORD_BYTES, namespace="sim"):
        self.topics = Topics(namespace)
        self.layout = Layout(partitions=partitions, max_record_bytes=max_record_bytes)
        self.now = 1_800_000_000_000
        self.limits = dict.fromkeys(self.topics.configs(), max_record_bytes)
        """The topics that exist, and the largest record that each takes."""
        self.logs = defaultdict(list)
        self.history = []
        """Every record but the services' own state, in the order in which they were written."""
        self.notes = []

    def add_inbox(self, agent):
        self.limits[self.topics.inbox(agent)] = self.layout.max_record_bytes

    def takes(self, record):
        size = _FRAMING_BYTES + len(record.key or b"") + len(record.value or b"")
        for name, value in record.headers:
            size += 4 + len(name) + len(value or b"")
        return size <= self.limits.get(record.topic, -1)

    def append(self, sent):
        log = self.logs[sent.topic, sent.partition]
        record = Record(
            sent.topic, sent.partition, len(log), self.now, sent.key, sent.value, sent.headers
        )
        log.append(record)
        self.history.append(record)
        return record


class Rejected(Exception):
    """The broker did not take a record, so the transaction was aborted."""


class Owner:
    """One partition of one service. Only what it has committed outlives `restart`."""

    def __init__(self, bus, name, inputs, partition, make_stage, clock_error_ms=0):
        self.bus, self.name, self.inputs, self.partition = bus, name, inputs, partition
        self._make_stage, self._clock_error_ms = make_stage, clock_error_ms
        self._state_log, self._state_end = {}, 0
        self._floor, self._committed_offsets = 0, dict.fromkeys(inputs, 0)
        self.restart()

    def restart(self):
        bus = self.bus
        self.store, self._offsets = Store(), dict(self._committed_offsets)
        for offset, (key, value) in self._state_log.items():
            if offset >= self._floor:
                self.store.restore(key, value, offset)
        # As in the processor, what is known of the topics goes stale until the next start.
        self._limits = {topic: bus.limits[topic] for topic in bus.topics.configs()}
        self._counts = dict.fromkeys(self._limits, bus.layout.partitions)
        source = f"/{bus.topics.namespace}/{self.name}"
        self.outbox = Outbox(
            source, bus.topics, self.partition, bus.layout.partitions, self._counts, self._limits
        )
        archive = [record.value for record in bus.logs[bus.topics.closed_ids, self.partition]]
        self.stage = self._make_stage(
            Context(
                *(bus.topics, bus.layout, self.partition, self.store, archive, self.outbox),
                now=lambda: bus.now + self._clock_error_ms,
                look_up=self._look_up,
            )
        )

    def unread(self, topic):
        return self.bus.logs[topic, self.partition][self._offsets[topic] :]

    def handle(self, record):
        """False if the stage must be given the record again."""
        if handled := finish(self.stage.handle(record)):
            self._offsets[record.topic] = record.offset + 1
        return handled

    def wake(self):
        wake_at = finish(self.stage.wake())
        return None if wake_at is None else wake_at - self._clock_error_ms

    def commit(self, takes_ms=0):
        """Gives the records that it wrote, or raises `Rejected` and writes none."""
        bus, (outputs, notes) = self.bus, self.outbox.take()
        if not (outputs or self.store.has_changes):
            bus.notes += notes
            return []
        changes = self.store.take_changes(self._state_end)
        state_topic = bus.topics.state(self.name)
        state = [Outgoing(state_topic, self.partition, *change) for change in changes]
        if not all(map(bus.takes, outputs + state)):
            raise Rejected
        self._floor, self._committed_offsets = self.store.floor(self._state_end), {**self._offsets}
        self._state_log.update(enumerate(changes, self._state_end))
        self._state_end += len(changes)
        bus.now += takes_ms
        bus.notes += notes
        written = list(map(bus.append, outputs))
        self.stage.committed()
        return written

    def compact(self, share=1.0):
        """Cleans the oldest share of the state log, as Kafka does: tombstones go last."""
        latest = {key: offset for offset, (key, _) in self._state_log.items()}
        clean_to = share * self._state_end
        self._state_log = {
            offset: (key, value)
            for offset, (key, value) in self._state_log.items()
            if offset >= clean_to or (latest[key] == offset and value is not None)
        }

    async def _look_up(self, topics):
        for topic in topics:
            if topic not in self._limits and topic in self.bus.limits:
                self._limits[topic] = self.bus.limits[topic]
                self._counts[topic] = self.bus.layout.partitions


def finish(coroutine):
    """Nothing here ever has to wait, so no event loop is needed."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("a stage waited for something outside the simulation")
