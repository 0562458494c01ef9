"""Kafka in memory, under the real processor and stages. Time moves only when it is told to."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from operator import attrgetter
from types import SimpleNamespace

from comity.bus.topics import DEFAULT_LAYOUT, Topics
from comity.processor.absence import HEARTBEAT_MS
from comity.processor.load import Load
from comity.processor.partition import OwnedPartition, Partition
from comity.processor.progress import Progress
from comity.processor.stage import Interrupted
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
    def __init__(
        self, partitions=1, max_record_bytes=DEFAULT_LAYOUT.max_record_bytes, namespace="sim"
    ):
        self.topics = Topics(namespace)
        self.layout = Layout(partitions=partitions, max_record_bytes=max_record_bytes)
        self.now = 1_800_000_000_000
        self.limits = dict.fromkeys(self.topics.configs(), max_record_bytes)
        """The topics that exist, and the largest record that each takes."""
        self.logs = defaultdict(list)
        self.starts, self.ends = Counter(), Counter()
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
        place = sent.topic, sent.partition
        record = Record(*place, self.ends[place], self.now, sent.key, sent.value, sent.headers)
        self.logs[place].append(record)
        self.ends[place] += 1
        if not sent.topic.endswith("-state"):
            self.history.append(record)
        return record

    def delete_records(self, topic, partition=0):
        self.logs[topic, partition], self.starts[topic, partition] = [], self.ends[topic, partition]

    def compact(self, place, share):
        """Cleans the oldest share of a log, as Kafka does: tombstones go last."""
        latest = {record.key: record for record in self.logs[place]}
        self.logs[place] = [
            record
            for record in self.logs[place]
            if record.offset >= share * self.ends[place]
            or (latest[record.key] is record and record.value is not None)
        ]


class Faults:
    """What happens to one owner. Here, nothing does."""

    clock_error_ms = 0
    commit_ms = 0

    def fetched(self, unread):
        return unread

    def work_seconds(self):
        """How long it has been since the owner last looked at its clock."""
        return 0

    def before_commit(self):
        """Raises `Interrupted` for a crash. So may `after_commit`."""

    def after_commit(self, written):
        pass


class _Consumer:
    """The part of aiokafka's that the processor uses."""

    def __init__(self, bus, faults):
        self._bus, self._faults, self._positions = bus, faults, {}

    def assign(self, partitions):
        self._positions = dict.fromkeys(partitions)

    def seek(self, partition, offset):
        self._positions[partition] = offset

    def highwater(self, partition):
        return self._bus.ends[partition]

    def is_behind(self):
        return any(offset < self._bus.ends[each] for each, offset in self._positions.items())

    async def position(self, partition):
        return self._positions[partition]

    async def beginning_offsets(self, partitions):
        return {each: self._bus.starts[each] for each in partitions}

    async def end_offsets(self, partitions):
        return {each: self._bus.ends[each] for each in partitions}

    async def getmany(self, timeout_ms):
        fetched = {}
        for partition, position in self._positions.items():
            log = self._bus.logs[partition]
            unread = log[bisect_left(log, position, key=attrgetter("offset")) :]
            if records := self._faults.fetched(unread):
                fetched[partition] = records
            left = unread[len(records) :]
            self._positions[partition] = left[0].offset if left else self._bus.ends[partition]
        return fetched


class _Transactions:
    def __init__(self, bus, faults):
        self._bus, self._faults = bus, faults

    def now(self):
        return self._bus.now + self._faults.clock_error_ms

    async def commit(self, outputs, state, group_offsets=None):
        bus, place = self._bus, (state[0].topic, state[0].partition)
        self._faults.before_commit()
        if not all(map(bus.takes, [*outputs, *state])):
            raise Interrupted("the broker did not take a record")
        bus.now += self._faults.commit_ms if outputs else 0
        first, *_ = map(bus.append, state)
        bus.ends[place] += 1  # the transaction's marker
        self._faults.after_commit(list(map(bus.append, outputs)))
        return first.offset + 1


class _Directory:
    """As in a service, what is known of the topics goes stale until the next start."""

    def __init__(self, bus):
        self._bus, self.limits, self.partitions = bus, {}, {}
        finish(self.find(bus.topics.configs(), 0))

    async def find(self, topics, since):
        for topic in topics:
            if topic not in self.limits and topic in self._bus.limits:
                self.limits[topic] = self._bus.limits[topic]
                self.partitions[topic] = self._bus.layout.partitions


class Owner:
    """One partition of one service. Only what it has committed outlives `restart`."""

    def __init__(self, bus, service, partition, faults, load=None):
        self.bus, self.service, self.partition, self.faults = bus, service, partition, faults
        self.load, self.progress = load or Load(), Progress()
        self.was_away = False
        """Whether it could not work since its last turn. Otherwise it was only idle."""
        self._owned, self._seconds = None, 0.0

    @property
    def stage(self):
        return self._owned.stage

    @property
    def stored(self):
        return dict(self._owned._store.items())

    @property
    def is_behind(self):
        return self._consumer.is_behind()

    def restart(self):
        """Raises `Interrupted`, and then the next turn tries again."""
        bus, self._owned = self.bus, None
        metrics = SimpleNamespace(
            publish=bus.notes.extend,
            progress=lambda *_: None,
            commit_seconds=SimpleNamespace(observe=lambda _: None),
        )
        partition = Partition(
            *(bus.topics, self.service, bus.layout, self.partition),
            *(_Directory(bus), metrics, self.load, self.progress),
        )
        self._consumer = _Consumer(bus, self.faults)
        transactions = _Transactions(bus, self.faults)
        owned = OwnedPartition(partition, self._consumer, transactions, self._clock)
        finish(owned.restore(_Consumer(bus, self.faults)))
        self._owned = owned

    def crash(self, compacted_share=0):
        self._owned = None
        self.bus.compact(
            (self.bus.topics.state(self.service.name), self.partition), compacted_share
        )

    def turn(self):
        """Gives the time at which it wants its next turn, if any. Raises `Interrupted`."""
        if self._owned is None:
            self.restart()
        if not self.was_away:  # an idle owner would have committed every second meanwhile
            absence, now = self._owned.absence, self.bus.now + self.faults.clock_error_ms
            absence.last_seen_at = max(absence.last_seen_at, now - HEARTBEAT_MS - 1)
        self.was_away = False
        finish(self._owned.turn())
        wake_at = self._owned.wake_at
        return None if wake_at is None else wake_at - self.faults.clock_error_ms

    def _clock(self):
        self._seconds += self.faults.work_seconds()
        return self._seconds


def finish(coroutine):
    """Nothing here ever has to wait, so no event loop is needed."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("a stage waited for something outside the simulation")
