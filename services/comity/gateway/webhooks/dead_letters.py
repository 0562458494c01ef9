"""Messages that were given up: writing them to `dead-letters`, and finding them there."""

from copy import copy

from comity.bus.records import Incoming, Outgoing, passed_over_if_unreadable, read_event
from comity.bus.topics import Topics
from comity.processor.outbox import Outbox
from comity_contracts.events import DeadLetter, Layout
from comity_contracts.model import validate

Place = tuple[str, int, int]
"""A record's topic, partition and offset."""


def dead_letter(
    topics: Topics, layout: Layout, endpoint: str, record: Incoming, cause: str
) -> list[Outgoing]:
    limits, partitions = {topics.dead_letters: layout.max_record_bytes}, layout.partitions
    source = _source(topics, endpoint)
    outbox = Outbox(source, topics, record.partition % partitions, partitions, {}, limits)
    if record.topic == topics.journal:  # which is to stay the only lasting copy of what is sealed
        record = copy(record)
        record.value = None
    outbox.dead_letter(record, f"webhook {endpoint}: {cause}")
    return outbox.records


def place_given_up(topics: Topics, endpoint: str, record: Incoming) -> Place | None:
    """Where the record is, if this is a dead letter of that endpoint."""
    if dict(record.headers).get("ce_source") == _source(topics, endpoint).encode():
        with passed_over_if_unreadable(record):
            letter = validate(DeadLetter, read_event(record).data)
            if letter.partition is not None and letter.offset is not None:
                return letter.topic, letter.partition, letter.offset
    return None


def _source(topics: Topics, endpoint: str) -> str:
    return f"/{topics.namespace}/webhook/{endpoint}"
