"""Campaigns in their one topic.

Partition 0 lists the campaigns, and the others hold their rows and links. A campaign notes where
the topics ended as it began, so reading it takes no longer for all that came before.
"""

import hmac
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from msgspec import json

from comity.bus.cluster import partition_counts
from comity.bus.connection import Bus
from comity.bus.reading import bounds, read_all, read_between
from comity.bus.records import Incoming, Outgoing, partition_of
from comity.errors import BadInput, BusError, Refused
from comity.gateway.campaigns.rows import Row, row_key
from comity.gateway.campaigns.scratch import scratch_database
from comity_contracts.problems import nearest_name, quoted

_LIST = 0
_TABLES = """
    CREATE TABLE rows (key TEXT UNIQUE, row BLOB, link BLOB, version INTEGER);
    CREATE INDEX changes ON rows (version);
"""
_UPSERT = """
    INSERT INTO rows VALUES (?, ?, NULL, ?)
    ON CONFLICT (key) DO UPDATE SET row = excluded.row, version = excluded.version
"""


class Campaign(msgspec.Struct, tag="campaign"):
    """If two with one id are written at once, the first stands."""

    id: str
    deal: dict[str, Any]
    party: str
    playbook: dict[str, Any]
    inviter: str
    opener: str | None
    opened_at: int
    secret: str
    """Its links follow from this, so a run again can print them."""
    rows_partition: int
    rows_offset: int
    tokens_offset: int
    agreements_offsets: list[int]
    public_url: str
    rows: int = 0
    """Like `public_url`, as of the latest `Run`."""

    def __repr__(self) -> str:
        return f"Campaign({self.id!r})"

    def negotiation(self, key: str) -> str:
        return f"{self.id}-{key}"

    def token(self, link: "Link") -> str:
        message = f"{link.key} {link.issue}".encode()
        return f"comity_{hmac.digest(self.secret.encode(), message, 'sha256').hex()}"


class Run(msgspec.Struct, tag="run"):
    """Written as a sheet starts to open."""

    id: str
    rows: int
    public_url: str


class Link(msgspec.Struct, tag="link"):
    """Written once a row's negotiation is open and its token holds, and at each new issue."""

    key: str
    opening: str
    issue: int = 1


@dataclass(frozen=True)
class CampaignSummary:
    id: str
    title: str | None
    party: str
    inviter: str
    opener: str | None
    opened_at: int
    rows: int


def list_record(bus: Bus, entry: Campaign | Run) -> Outgoing:
    return Outgoing(bus.topics.campaigns, _LIST, entry.id.encode(), json.encode(entry))


def rows_partition(id: str, partitions: int) -> int:
    return 1 + partition_of(id.encode(), partitions - 1) if partitions > 1 else _LIST


async def list_campaigns(bus: Bus) -> list[CampaignSummary]:
    """The newest first."""
    return [
        CampaignSummary(
            c.id, c.deal.get("title"), c.party, c.inviter, c.opener, c.opened_at, c.rows
        )
        for c in reversed((await read_campaigns(bus)).values())
    ]


async def read_campaigns(bus: Bus) -> dict[str, Campaign]:
    campaigns: dict[str, Campaign] = {}
    async with bus.client() as client:
        if not await partition_counts(client, [topic := bus.topics.campaigns]):
            way_out = "start `comity up`, or make it with `comity topics`"
            raise BusError(f"Kafka at {bus.settings.kafka} has no topic {topic}; {way_out}")
    async with bus.scanner() as consumer:
        async for records in read_all(consumer, TopicPartition(topic, _LIST)):
            for record in records:
                entry = _entry(record)
                if isinstance(entry, Campaign):
                    campaigns.setdefault(entry.id, entry)
                elif isinstance(entry, Run) and (campaign := campaigns.get(entry.id)):
                    campaign.rows, campaign.public_url = entry.rows, entry.public_url
    return campaigns


async def campaign_named(bus: Bus, id: str) -> Campaign:
    campaigns = await read_campaigns(bus)
    if id not in campaigns:
        raise BadInput.at((), f"{quoted(id)} is not a campaign; {nearest_name(id, campaigns)}")
    return campaigns[id]


async def read_from(
    consumer: AIOKafkaConsumer, partition: TopicPartition, offset: int
) -> AsyncIterator[list[Incoming]]:
    first, end = await bounds(consumer, partition)
    async for records in read_between(consumer, partition, max(first, offset), end):
        yield records


class StoredRows:
    """A campaign's rows and links, as of the last `catch_up`."""

    def __init__(self, bus: Bus, campaign: Campaign) -> None:
        self.campaign, self._bus = campaign, bus
        self.headings: dict[str, None] = {}
        """Of every sheet that it has had, in order."""
        self._offset, self._version = campaign.rows_offset, 0
        self._database = scratch_database(self, _TABLES)

    @classmethod
    async def of(cls, bus: Bus, campaign: Campaign) -> "StoredRows":
        async with bus.scanner() as consumer:
            await (rows := cls(bus, campaign)).catch_up(consumer, lambda count: None)
        return rows

    async def catch_up(self, consumer: AIOKafkaConsumer, progress: Callable[[int], object]) -> None:
        partition = TopicPartition(self._bus.topics.campaigns, self.campaign.rows_partition)
        key = self.campaign.id.encode()
        if (await consumer.beginning_offsets([partition]))[partition] > self._offset:
            raise Refused("gone", f"the rows of the campaign {quoted(self.campaign.id)} are erased")
        async for records in read_from(consumer, partition, self._offset):
            for record in records:
                if record.key == key:
                    self._take(record)
                self._offset = record.offset + 1
            progress(len(records))

    def mark_changed(self, key: str) -> None:
        self._database.execute("UPDATE rows SET version = ? WHERE key = ?", [self._version, key])

    def changed(self) -> Iterator[tuple[Row, Link | None]]:
        """Since the last `take_changed`."""
        query = "SELECT row, link FROM rows WHERE version = ? ORDER BY rowid"
        return map(_decoded, self._database.execute(query, [self._version]))

    def take_changed(self) -> Iterator[tuple[Row, Link | None]]:
        changed = self.changed()
        self._version += 1
        return changed

    def __iter__(self) -> Iterator[tuple[Row, Link | None]]:
        """In the order in which they were first opened."""
        return map(_decoded, self._database.execute("SELECT row, link FROM rows ORDER BY rowid"))

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM rows").fetchone()[0])

    def find(self, name: str) -> tuple[Row, Link | None] | None:
        query = "SELECT row, link FROM rows WHERE key = ?"
        found = self._database.execute(query, [row_key(name)]).fetchone()
        return _decoded(found) if found else None

    def records(self, entries: Iterable[Row | Link]) -> list[Outgoing]:
        place = self._bus.topics.campaigns, self.campaign.rows_partition, self.campaign.id.encode()
        return [Outgoing(*place, json.encode(entry)) for entry in entries]

    def _take(self, record: Incoming) -> None:
        entry, execute = _entry(record), self._database.execute
        if isinstance(entry, Row):
            self.headings |= dict.fromkeys(entry.cells)
            execute(_UPSERT, [row_key(entry.name), record.value, self._version])
        elif isinstance(entry, Link):
            update = "UPDATE rows SET link = ?, version = ? WHERE key = ?"
            execute(update, [record.value, self._version, entry.key])


_decode = json.Decoder(Campaign | Run | Row | Link).decode


def _entry(record: Incoming) -> Campaign | Run | Row | Link:
    try:
        entry: Campaign | Run | Row | Link = _decode(record.value or b"")
    except msgspec.DecodeError:  # passing over it could lose a row, or bring an old link back
        place = f"{record.topic}, partition {record.partition}, offset {record.offset}"
        raise BusError(f"{place}: is damaged, or was written by a newer release") from None
    return entry


def _decoded(stored: tuple[bytes, bytes | None]) -> tuple[Row, Link | None]:
    row, link = stored
    return json.decode(row, type=Row), json.decode(link, type=Link) if link else None
