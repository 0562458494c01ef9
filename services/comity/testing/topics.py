"""Kafka's topics in memory. Time moves only when it is told to."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from operator import attrgetter

from comity.bus.records import Headers, Outgoing
from comity.bus.topics import DEFAULT_LAYOUT, Topics
from comity.processor.outbox import Note
from comity_contracts.events import Layout

Place = tuple[str, int]
"""A topic and a partition."""

_FRAMING_BYTES = 61 + 30
"""A batch's header, and a record's lengths and deltas."""


@dataclass(slots=True, repr=False)
class Record:
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers

    def header(self, name: str) -> str:
        return (dict(self.headers).get(name) or b"").decode(errors="replace")


class MemoryTopics:
    def __init__(
        self,
        partitions: int = 1,
        max_record_bytes: int = DEFAULT_LAYOUT.max_record_bytes,
        namespace: str = "sim",
    ) -> None:
        self.topics = Topics(namespace)
        self.layout = Layout(partitions=partitions, max_record_bytes=max_record_bytes)
        self.now = 1_800_000_000_000
        self.limits = dict.fromkeys(self.topics.configs(), max_record_bytes)
        """The topics that exist, and the largest record that each takes."""
        self.logs: defaultdict[Place, list[Record]] = defaultdict(list)
        self.starts, self.ends = Counter[Place](), Counter[Place]()
        self.history: list[Record] = []
        """Every record but the services' own state, in the order in which they were written."""
        self.notes: list[Note] = []

    def add_inbox(self, agent: str) -> None:
        self.limits[self.topics.inbox(agent)] = self.layout.max_record_bytes

    def takes(self, record: Outgoing) -> bool:
        size = _FRAMING_BYTES + len(record.key or b"") + len(record.value or b"")
        for name, value in record.headers:
            size += 4 + len(name) + len(value or b"")
        return size <= self.limits.get(record.topic, -1)

    def append(self, sent: Outgoing) -> Record:
        place = sent.topic, sent.partition
        record = Record(*place, self.ends[place], self.now, sent.key, sent.value, sent.headers)
        self.logs[place].append(record)
        self.ends[place] += 1
        if not sent.topic.endswith("-state"):
            self.history.append(record)
        return record

    def read(self, place: Place, offset: int) -> list[Record]:
        log = self.logs[place]
        return log[bisect_left(log, offset, key=attrgetter("offset")) :]

    def delete_records(self, topic: str, partition: int = 0) -> None:
        self.logs[topic, partition], self.starts[topic, partition] = [], self.ends[topic, partition]

    def compact(self, place: Place, share: float) -> None:
        """Cleans the oldest share of a log, as Kafka does: tombstones go last."""
        latest = {record.key: record for record in self.logs[place]}
        self.logs[place] = [
            record
            for record in self.logs[place]
            if record.offset >= share * self.ends[place]
            or (latest[record.key] is record and record.value is not None)
        ]
