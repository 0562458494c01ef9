"""The links of a campaign's rows: listing them, issuing one again, and revoking one."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from msgspec.structs import replace

from comity.bus.connection import Bus
from comity.bus.records import Outgoing
from comity.bus.sending import send_all
from comity.errors import BadInput
from comity.gateway.campaigns.rows import Row
from comity.gateway.campaigns.store import Campaign, Link, StoredRows, campaign_named
from comity.gateway.core.links import link_record, link_url, revocation_record
from comity.gateway.core.tokens import broker_time
from comity_contracts.names import GUEST
from comity_contracts.problems import quoted


class OpenedRow(NamedTuple):
    name: str
    negotiation: str
    link: str
    """Empty if it is revoked."""


def opened_row(campaign: Campaign, row: Row, link: Link, public_url: str) -> OpenedRow:
    url = "" if link.is_revoked else link_url(public_url, campaign.token(link))
    return OpenedRow(row.name, campaign.negotiation(link.key), url)


def token_record(bus: Bus, campaign: Campaign, row: Row, link: Link, now: int) -> Outgoing:
    """It makes gateways take the link, or refuse one that is revoked."""
    if link.is_revoked:
        return revocation_record(bus.topics, link.opening, GUEST + row.name)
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
    for row, link in rows:
        if link:
            yield opened_row(rows.campaign, row, link, public_url or rows.campaign.public_url)


async def link_of(bus: Bus, id: str, name: str, public_url: str) -> str:
    rows, row, link = await _find(bus, id, name)
    return opened_row(rows.campaign, row, link, public_url).link


async def reissue_link(bus: Bus, id: str, row: str, public_url: str = "") -> str:
    """A new link for the row of that name. The one before stops working."""
    rows, found, old = await _revoke(bus, id, row)
    campaign, link = rows.campaign, replace(old, issue=old.issue + 1, is_revoked=False)
    # Noted before it holds, so that no token holds which a later revocation would miss.
    token = token_record(bus, campaign, found, link, await broker_time(bus))
    await _write_in_order(bus, [*rows.records([link]), token])
    return opened_row(campaign, found, link, public_url or campaign.public_url).link


async def revoke_link(bus: Bus, id: str, row: str) -> None:
    """The negotiation stays open, for a link that is issued later."""
    await _revoke(bus, id, row)


async def _find(bus: Bus, id: str, name: str) -> tuple[StoredRows, Row, Link]:
    rows = await StoredRows.of(bus, await campaign_named(bus, id))
    row, link = rows.find(name) or (None, None)
    if row is None:
        raise BadInput.at((), f"the campaign {quoted(id)} has no row named {quoted(name)}")
    if link is None:
        raise BadInput.at((), f"{quoted(name)} has no link yet; open the campaign again")
    return rows, row, link


async def _revoke(bus: Bus, id: str, name: str) -> tuple[StoredRows, Row, Link]:
    rows, row, link = await _find(bus, id, name)
    link = replace(link, is_revoked=True)
    token = token_record(bus, rows.campaign, row, link, 0)
    await _write_in_order(bus, [token, *rows.records([link])])
    return rows, row, link


async def _write_in_order(bus: Bus, records: list[Outgoing]) -> None:
    async with bus.producer() as producer:
        for record in records:
            await send_all(producer, [record])
