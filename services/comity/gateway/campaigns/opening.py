"""Opening a sheet's rows, in steps that are safe to repeat after a crash.

For each batch of rows:

1. Store the rows, so that no negotiation is open without its row.
2. Open them. The coordinator takes the same opening under the same id only once.
3. Make their tokens hold, where the seat has had none.
4. Store their links. A row that has one is never opened or given a token again.
"""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Callable
from itertools import islice
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, TopicPartition

from comity.bus.connection import Bus
from comity.bus.namespace import ensure_gateway_topics
from comity.bus.reading import partitions_of
from comity.bus.sending import send_all
from comity.client.client import Client
from comity.errors import BadInput, Refused
from comity.files.document import refusal
from comity.gateway.campaigns.links import OpenedRow, SeatGrants, token_record
from comity.gateway.campaigns.rows import Row, Template, row_key
from comity.gateway.campaigns.sheet import Sheet
from comity.gateway.campaigns.store import (
    Campaign,
    Link,
    Run,
    StoredRows,
    campaign_named,
    list_record,
    read_campaigns,
    rows_partition,
)
from comity.gateway.core.clock import BrokerClock
from comity.gateway.core.tokens import broker_time
from comity_contracts.deal import comparable
from comity_contracts.limits import MAX_GUEST_NAME_CHARACTERS
from comity_contracts.names import GUEST, is_player_name
from comity_contracts.problems import Problems, quoted

_BATCH_ROWS = 250
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 30
_is_campaign_id = re.compile(r"[^\W_][\w.-]{0,99}").fullmatch


class Progress(NamedTuple):
    done: int
    total: int
    new: int
    """How many of those that are done had no link before."""
    note: str | None = None
    """A sentence to show once: rows are left out, or the coordinator is busy."""


async def open_campaign(
    bus: Bus,
    client: Client,
    id: str,
    sheet: Sheet,
    *,
    inviter: str | None = None,
    opener: str | None = None,
    public_url: str,
    progress: Callable[[Progress], object] = lambda progress: None,
) -> AsyncIterator[OpenedRow]:
    """Each row in the sheet's order, once its link works. `inviter` is by default the party."""
    require_campaign_names(id, inviter)
    if sheet.has(inviter := inviter or sheet.party):
        cause = f"has a row named {quoted(inviter)}, which is who invites; rename one of them"
        raise refusal(sheet.file_name, None, cause)
    async with bus.producer(enable_idempotence=True) as producer:
        if (campaign := (await read_campaigns(bus)).get(id)) is None:
            wanted = await _new_campaign(bus, id, sheet, inviter, opener)
            await send_all(producer, [list_record(bus, wanted)])
            campaign = await campaign_named(bus, id)  # another may have come first
        _require_same(campaign, sheet, inviter, opener)
        stored = await StoredRows.of(bus, campaign)
        count = len(stored) + await asyncio.to_thread(_count_new, stored, sheet)
        if left_out := count - len(sheet):
            note = f"Earlier rows that this sheet leaves out stay in the campaign: {left_out:,}."
            progress(Progress(0, len(sheet), 0, note))
        await send_all(producer, [list_record(bus, Run(id, count, public_url))])
        grants = await SeatGrants.of(bus, campaign, public_url)
        opening = _Opening(bus, client, producer, stored, grants, sheet.template, progress)
        async for row, link in opening.run(sheet):
            yield grants.opened_row(row, link)


def require_campaign_names(id: str, inviter: str | None) -> None:
    if not _is_campaign_id(id):
        cause = "use up to 100 letters, digits, dots, _ and -, starting with a letter or digit"
        raise BadInput.at(("id",), f"{quoted(id)} is not a campaign's name: {cause}")
    if inviter and not is_player_name(GUEST + inviter):
        cause = f"who invites must be up to {MAX_GUEST_NAME_CHARACTERS} printable characters"
        raise BadInput.at((), cause)


async def _new_campaign(
    bus: Bus, id: str, sheet: Sheet, inviter: str, opener: str | None
) -> Campaign:
    async with bus.client() as cluster:
        layout = await ensure_gateway_topics(bus, cluster)
    count = layout.partitions
    own = partitions_of(bus.topics.campaigns, count)[rows_partition(id, count)]
    agreements = partitions_of(bus.topics.agreements, count)
    tokens = TopicPartition(bus.topics.tokens, 0)
    async with bus.scanner() as consumer:
        ends = await consumer.end_offsets([own, tokens, *agreements])
    campaign = Campaign(
        id=id,
        deal=sheet.template.deal.as_data(),
        party=sheet.party,
        playbook=sheet.template.playbook.as_data(),
        inviter=inviter,
        opener=opener,
        opened_at=await broker_time(bus),
        secret=secrets.token_hex(32),
        rows_partition=own.partition,
        rows_offset=ends[own],
        tokens_offset=ends[tokens],
        agreements_offsets=[ends[each] for each in agreements],
        public_url="",
    )
    if (size := list_record(bus, campaign).size) > layout.max_record_bytes:
        cause = f"take {size:,} bytes, and the bus carries {layout.max_record_bytes:,}"
        raise Refused("too_large", f"the deal and the playbook {cause}")
    return campaign


def _require_same(found: Campaign, sheet: Sheet, inviter: str, opener: str | None) -> None:
    if found.opener != opener:
        difference = "by somebody else"
    elif comparable(found.deal) != comparable(sheet.template.deal.as_data()):
        difference = "with another deal"
    elif (found.party, found.playbook) != (sheet.party, sheet.template.playbook.as_data()):
        difference = "with another party or playbook"
    elif found.inviter != inviter:
        difference = f"in the name of {quoted(found.inviter)}"
    else:
        return
    cause = f"was opened {difference}; open it as before, or choose a new id"
    raise Refused("conflict", f"the campaign {quoted(found.id)} {cause}")


def _count_new(stored: StoredRows, sheet: Sheet) -> int:
    """Refuses a new limit for an open row, which its owner would take to be in force."""
    count, problems = 0, Problems()
    cause = "has changed since the row was opened; put it back, or cancel that negotiation"
    for row in sheet:
        known, _ = stored.find(row.name) or (None, None)
        count += known is None
        if known and known.overrides != row.overrides:
            before, now = known.filled_cells(), row.filled_cells()
            changed = [each for each in before | now if before.get(each) != now.get(each)]
            problems.add_all([sheet.fault(row.name, changed, f"{cause} and use another name")])
    problems.raise_any()
    return count


class _Opening:
    def __init__(
        self,
        bus: Bus,
        client: Client,
        producer: AIOKafkaProducer,
        stored: StoredRows,
        grants: SeatGrants,
        template: Template,
        progress: Callable[[Progress], object],
    ) -> None:
        self._bus, self._client, self._producer = bus, client, producer
        self._stored, self._template, self._report = stored, template, progress
        self._campaign, self._grants, self._clock = stored.campaign, grants, BrokerClock()
        [self._counterpart] = set(template.deal.parties) - {self._campaign.party}
        self._progress = Progress(0, 0, 0)
        self._has_said_busy = False

    async def run(self, sheet: Sheet) -> AsyncIterator[tuple[Row, Link]]:
        await self._clock.set(self._producer, self._bus.topics.tokens)
        self._progress, rows = Progress(0, len(sheet), 0), iter(sheet)
        while batch := list(islice(rows, _BATCH_ROWS)):
            found = await self._store(batch)
            new = await self._open_all([row for row, link in found if link is None])
            done, total, new_before, _ = self._progress
            self._progress = Progress(done + len(batch), total, new_before + len(new))
            for row, link in found:
                yield row, link or new[row.name]
            self._report(self._progress)
            await asyncio.sleep(0)  # rows that are open already wait for nothing

    async def _store(self, batch: list[Row]) -> list[tuple[Row, Link | None]]:
        """A row keeps its first name, which its negotiation has, and takes the latest notes."""
        found, to_store = [], []
        for row in batch:
            known, link = self._stored.find(row.name) or (None, None)
            row.name = (known or row).name
            if known is None or known.filled_cells() != row.filled_cells():
                to_store.append(row)
            found.append((row, link))
        await send_all(self._producer, self._stored.records(to_store))
        return found

    async def _open_all(self, rows: list[Row]) -> dict[str, Link]:
        openings = [asyncio.ensure_future(self._open(row)) for row in rows]
        try:
            links = await asyncio.gather(*openings)
        finally:
            for each in openings:
                each.cancel()
        pairs, now = list(zip(rows, links, strict=True)), self._clock.now()
        without = [pair for pair in pairs if self._grants.latest(*pair) is None]
        tokens = [token_record(self._bus, self._campaign, *pair, now) for pair in without]
        await send_all(self._producer, tokens)
        self._grants.take(tokens)
        await send_all(self._producer, self._stored.records(links))
        return {row.name: link for row, link in pairs}

    async def _open(self, row: Row) -> Link:
        campaign, key, wait_s = self._campaign, row_key(row.name), _FIRST_WAIT_S
        guests = {campaign.party: GUEST + campaign.inviter, self._counterpart: GUEST + row.name}
        while True:
            try:
                negotiation = await self._client.open(
                    self._template.deal_data(row.overrides),
                    id=campaign.negotiation(key),
                    agents=guests,
                    joins={campaign.party: self._template.playbook_data(row.overrides)},
                    metadata={"campaign": campaign.id},
                    opener=campaign.opener,
                )
            except Refused as error:
                if error.code != "busy":
                    raise Refused(error.code, f"{quoted(row.name)}: {error}") from None
                if not self._has_said_busy:
                    self._has_said_busy = True
                    self._say(f"Waiting for the coordinator, which is busy ({error}).")
                await asyncio.sleep(wait_s)
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
            else:
                return Link(key, negotiation.receipt.opening or "")

    def _say(self, note: str) -> None:
        self._report(self._progress._replace(note=note))
