"""Agreements that were given up: writing them to `dead-letters`, and finding them there."""

from comity.bus.records import Incoming, Outgoing, passed_over_if_unreadable, read_event
from comity.bus.topics import Topics
from comity.processor.outbox import Outbox
from comity_contracts.events import DeadLetter, Layout
from comity_contracts.model import validate


def dead_letter(
    topics: Topics, layout: Layout, endpoint: str, record: Incoming, cause: str
) -> list[Outgoing]:
    limits, partitions = {topics.dead_letters: layout.max_record_bytes}, layout.partitions
    source = _source(topics, endpoint)
    outbox = Outbox(source, topics, record.partition % partitions, partitions, {}, limits)
    outbox.dead_letter(record, f"webhook {endpoint}: {cause}")
    return outbox.records


def place_of_agreement(topics: Topics, endpoint: str, record: Incoming) -> tuple[int, int] | None:
    """Its partition and offset, if this is a dead letter of that endpoint."""
    if dict(record.headers).get("ce_source") == _source(topics, endpoint).encode():
        with passed_over_if_unreadable(record):
            letter = validate(DeadLetter, read_event(record).data)
            if letter.partition is not None and letter.offset is not None:
                return letter.partition, letter.offset
    return None


def _source(topics: Topics, endpoint: str) -> str:
    return f"/{topics.namespace}/webhook/{endpoint}"
