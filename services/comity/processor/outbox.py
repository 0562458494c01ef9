"""What the next transaction will write, and what to log and count once it has."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.json import encode

from comity.bus.records import Incoming, Outgoing, event_headers, partition_of
from comity.bus.topics import Topics
from comity_contracts.events import DeadLetter
from comity_contracts.limits import MAX_STEP_BYTES

_FULL_BYTES = 8 * 2**20
_DEAD_LETTER_HEADERS = 16
_DEAD_LETTER_FIELD_BYTES = 1024


class TooLarge(Exception):
    """A record is over its topic's limit, or a step over its own, and can never be written."""


def step_limit(max_record_bytes: int) -> int:
    """What one step of a negotiation may write in all, as one transaction must carry it."""
    return max(MAX_STEP_BYTES, 3 * max_record_bytes)


@dataclass(slots=True)
class Note:
    """Something that happened, for the log and the metrics. It holds nothing sealed."""

    event: str
    negotiation: str | None
    fields: dict[str, Any]


@dataclass(slots=True)
class Outbox:
    source: str
    topics: Topics
    partition: int
    layout_partitions: int
    partitions: Mapping[str, int]
    limits: Mapping[str, int]
    """This and `partitions` are live views of the topics that exist."""
    max_step_bytes: int = MAX_STEP_BYTES
    records: list[Outgoing] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    size: int = 0

    @property
    def is_full(self) -> bool:
        """Whether it should be committed before any more work is done."""
        return self.size >= _FULL_BYTES

    def event(
        self, topic: str, key: bytes | None, type: str, id: str, value: bytes, trace: str | None
    ) -> Outgoing:
        """A record for this partition of one of the namespace's own topics."""
        headers = event_headers(self.source, type, id, trace)
        return Outgoing(topic, self.partition, key, value, headers)

    def for_agent(
        self, agent: str, key: bytes, type: str, id: str, value: bytes, trace: str | None
    ) -> Outgoing:
        """A record for an inbox, or a dead letter if that has gone. Look the inbox up first."""
        record = self.event(self.topics.inbox(agent), key, type, id, value, trace)
        count = self.partitions.get(record.topic)
        if count is None:
            return self._undelivered(record, "the inbox does not exist")
        if count != self.layout_partitions:
            record.partition = partition_of(key, count)
        return record

    def fits(self, record: Outgoing) -> bool:
        size = record.size
        return size <= self.limits.get(record.topic, size)

    def require_room(self, topic: str, size: int) -> None:
        if size > (limit := self.limits.get(topic, size)):
            raise TooLarge(f"{size:,} bytes for {topic}, which takes {limit:,}")

    def send(self, records: Sequence[Outgoing]) -> None:
        """Takes all the records, or raises `TooLarge` and takes none."""
        total = 0
        for record in records:
            total += (size := record.size)
            self.require_room(record.topic, size)
        # A negotiation that an earlier release opened was not held to the limit, so it has leeway.
        if total > (most := 2 * self.max_step_bytes):
            raise TooLarge(f"{total:,} bytes in one step, which may take {most:,}")
        self.records += records
        self.size += total

    def send_what_fits(self, records: Sequence[Outgoing]) -> None:
        """For when there is nothing smaller to say. A record that does not fit is a dead letter."""
        for record in records:
            if not self.fits(record):
                cause = f"the topic takes no more than {self.limits[record.topic]:,} bytes"
                record = self._undelivered(record, cause)
            if self.fits(record):
                self.send([record])

    def dead_letter(self, record: Incoming, cause: str, *, with_value: bool = True) -> None:
        place = f"{record.topic}-{record.partition}-{record.offset}"
        letter = self._dead_letter(record, record.offset, f"dead-{place}", cause, with_value)
        if self.fits(letter):
            self.send([letter])

    def note(self, event: str, negotiation: str | None, **fields: Any) -> None:
        self.notes.append(Note(event, negotiation, fields))

    def take(self) -> tuple[list[Outgoing], list[Note]]:
        taken = self.records, self.notes
        self.records, self.notes, self.size = [], [], 0
        return taken

    def _undelivered(self, record: Outgoing, cause: str) -> Outgoing:
        id = dict(record.headers).get("ce_id") or b""
        return self._dead_letter(record, None, f"dead-{id.decode()}", cause)

    def _dead_letter(
        self,
        record: Incoming | Outgoing,
        offset: int | None,
        id: str,
        cause: str,
        with_value: bool = True,
    ) -> Outgoing:
        topic = self.topics.dead_letters
        room = max(0, self.limits.get(topic, 0) - 60_000) * 3 // 4
        letter = DeadLetter(
            topic=record.topic,
            partition=None if offset is None else record.partition,
            offset=offset,
            cause=cause,
            key_base64=_base64(record.key),
            headers_base64=[
                (name[:100], _base64(value))
                for name, value in record.headers[:_DEAD_LETTER_HEADERS]
            ],
            value_base64=_base64(record.value, room) if with_value else None,
            value_bytes=len(record.value or b""),
        )
        self.note("dead letter", None, topic=record.topic, at=f"{letter.partition}:{offset}")
        key = record.key and record.key[:_DEAD_LETTER_FIELD_BYTES]
        return self.event(topic, key, "dead_letter", id, encode(letter.model_dump()), None)


def _base64(data: bytes | None, most: int = _DEAD_LETTER_FIELD_BYTES) -> str | None:
    return None if data is None else b64encode(data[:most]).decode()
