"""The links of a campaign's rows: listing them, issuing one again, and revoking one.

A link follows from its campaign's secret, so it can be printed again. Whether it still holds is
for the tokens' topic to say, since a gateway can replace or revoke it too.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from aiokafka import TopicPartition
from msgspec.structs import replace

from comity.bus.connection import Bus
from comity.bus.records import Incoming, Outgoing
from comity.bus.sending import send_all
from comity.errors import BadInput
from comity.gateway.campaigns.rows import Row
from comity.gateway.campaigns.scratch import scratch_database
from comity.gateway.campaigns.store import Campaign, Link, StoredRows, campaign_named, read_from
from comity.gateway.core.links import link_record, link_url, revocation_record
from comity.gateway.core.tokens import broker_time, digest_of, link_key
from comity_contracts.names import GUEST
from comity_contracts.problems import quoted

_TABLES = "CREATE TABLE seats (key BLOB PRIMARY KEY, grant BLOB) WITHOUT ROWID"


class OpenedRow(NamedTuple):
    name: str
    negotiation: str
    link: str
    """Empty if it was revoked, or replaced through a gateway."""


class SeatGrants:
    """What the tokens' topic has said of each seat since a campaign began."""

    def __init__(self, campaign: Campaign, public_url: str) -> None:
        self._campaign, self._public_url = campaign, public_url or campaign.public_url
        self._database = scratch_database(self, _TABLES)

    @classmethod
    async def of(cls, bus: Bus, campaign: Campaign, public_url: str) -> "SeatGrants":
        grants, partition = cls(campaign, public_url), TopicPartition(bus.topics.tokens, 0)
        async with bus.scanner() as consumer:
            async for records in read_from(consumer, partition, campaign.tokens_offset):
                grants.take(records)
        return grants

    def take(self, records: Iterable[Incoming | Outgoing]) -> None:
        seats = [(record.key or b"", record.value or b"") for record in records]
        self._database.executemany("INSERT OR REPLACE INTO seats VALUES (?, ?)", seats)

    def latest(self, row: Row, link: Link) -> bytes | None:
        """Empty after a revocation, and None for a seat that has had no link."""
        key = link_key(link.opening, GUEST + row.name).encode()
        found = self._database.execute("SELECT grant FROM seats WHERE key = ?", [key]).fetchone()
        return found[0] if found else None

    def opened_row(self, row: Row, link: Link) -> OpenedRow:
        token = self._campaign.token(link)
        holds = digest_of(token).encode() in (self.latest(row, link) or b"")
        url = link_url(self._public_url, token) if holds else ""
        return OpenedRow(row.name, self._campaign.negotiation(link.key), url)


def token_record(bus: Bus, campaign: Campaign, row: Row, link: Link, now: int) -> Outgoing:
    return link_record(
        bus.topics,
        campaign.token(link),
        guest=GUEST + row.name,
        negotiation=campaign.negotiation(link.key),
        opening=link.opening,
        issued_at=now,
        inviter=campaign.inviter,
    )


async def links_of(bus: Bus, id: str, public_url: str = "") -> AsyncIterator[OpenedRow]:
    """By default under the address that the campaign was last opened with."""
    rows = await StoredRows.of(bus, await campaign_named(bus, id))
    grants = await SeatGrants.of(bus, rows.campaign, public_url)
    for row, link in rows:
        if link:
            yield grants.opened_row(row, link)
            await asyncio.sleep(0)  # a gateway has other callers


async def link_of(bus: Bus, id: str, name: str, public_url: str) -> str:
    rows, row, link = await _find(bus, id, name)
    return (await SeatGrants.of(bus, rows.campaign, public_url)).opened_row(row, link).link


async def reissue_link(bus: Bus, id: str, name: str, public_url: str = "") -> str:
    """A new link for the row of that name. The one before stops working."""
    rows, row, old = await _find(bus, id, name)
    campaign, link = rows.campaign, replace(old, issue=old.issue + 1)
    token = token_record(bus, campaign, row, link, await broker_time(bus))
    async with bus.producer() as producer:
        await send_all(producer, rows.records([link]))  # first, so that no token is given twice
        await send_all(producer, [token])
    return link_url(public_url or campaign.public_url, campaign.token(link))


async def revoke_link(bus: Bus, id: str, name: str) -> None:
    """The negotiation stays open, for a link that is issued later."""
    _, row, link = await _find(bus, id, name)
    async with bus.producer() as producer:
        await send_all(producer, [revocation_record(bus.topics, link.opening, GUEST + row.name)])


async def _find(bus: Bus, id: str, name: str) -> tuple[StoredRows, Row, Link]:
    rows = await StoredRows.of(bus, await campaign_named(bus, id))
    row, link = rows.find(name) or (None, None)
    if row is None:
        raise BadInput.at((), f"the campaign {quoted(id)} has no row named {quoted(name)}")
    if link is None:
        raise BadInput.at((), f"{quoted(name)} has no link yet; open the campaign again")
    return rows, row, link
