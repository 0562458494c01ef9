"""The shapes that callers get, filled from what their `Reader` may see."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.json import decode

from comity.errors import Refused
from comity.gateway.core.index import UNAWARDED, EventRow, SeatRow
from comity.gateway.core.readers import OPERATOR
from comity.gateway.core.redaction import Access, redacted
from comity.gateway.core.replica import Replica
from comity.gateway.core.shapes import Detail, Ending, PartyEvent, Summary
from comity.gateway.core.stories import Drafts, Stories
from comity_contracts.certificate import Certificate
from comity_contracts.problems import quoted

T = TypeVar("T")


def may_manage(row: SeatRow) -> bool:
    """A candidate that did could learn of its rivals."""
    return row.reader in (OPERATOR, row.opener) and row.candidate is None


def summary(row: SeatRow) -> Summary:
    return Summary.model_validate(_summary(row))


def _summary(row: SeatRow) -> dict[str, Any]:
    fields = {name: getattr(row, name) for name in Summary.model_fields}
    encoded = "agents", "metadata", "candidates", "terms"
    return fields | {name: fields[name] and decode(fields[name]) for name in encoded}


class Responses:
    def __init__(self, replica: Replica, stories: Stories) -> None:
        self._index, self._seats, self._stories = replica.index, replica.seats, stories
        self._tokens = replica.tokens

    async def detail(self, row: SeatRow) -> Detail:
        async with self._stories.room_for(row):
            return await self._detail(row)

    async def event(self, row: SeatRow, event: EventRow, access: Access) -> bytes:
        """Its data, on one line. The operator's is the journal's entry."""
        if event.type == "entry":
            return self._index.line(event.serial, event.entry)
        async with self._stories.room_for(row):
            shown = redacted(await self._event(row, event), access)
            return shown.model_dump_json(exclude_none=True).encode()

    async def certificate(self, row: SeatRow) -> Certificate:
        if row.status != "agreed":
            state = "is still open" if row.status == "open" else "ended with no deal"
            raise Refused("not_agreed", f"the negotiation {quoted(row.id)} {state}")
        async with self._stories.room_for(row):
            return await self._stories.certificate(row, self._index.outcome(row)["terms"])

    async def contract(self, row: SeatRow, render: Callable[[Certificate], T]) -> T:
        async with self._stories.turn_for_slow_work(row):
            return await asyncio.to_thread(render, await self.certificate(row))

    async def _detail(self, row: SeatRow) -> Detail:
        fields = _summary(row) | {"may_manage": may_manage(row), "opener": row.opener}
        fields.update(approval=row.approval if row.party else None, left=row.left_by)
        fields["links"] = (may_manage(row) and self._links(row)) or None
        fields["opening"], drafts = row.opening, await self._drafts(row)
        fields["playbook"] = playbook = self._playbook(row, drafts)
        fields["drafts"] = drafts.sent
        if drafts.open:
            fields["draft"] = drafts.open | {"deadline": row.deadline}
        if row.phase == "closed":
            fields["result"] = await self._ending(row, playbook)
        elif row.reader == OPERATOR:
            fields["waiting_for"] = self._index.waiting_for(row.serial)
        elif row.is_guest and row.joined:
            fields["strategy"] = row.strategy or "manual"
        elif seat := self._seats.of(row):
            fields["strategy"] = row.strategy or seat.strategy or "manual"
        if row.owes == "proposal":
            query = await self._stories.query(row, row.decided)
            fields["query"] = query | {"deadline": row.deadline}
        fields["deal"], _ = await self._stories.deal(row)
        return Detail.model_validate(fields)

    def _links(self, row: SeatRow) -> dict[str, bool]:
        links = {guest: self._tokens.link_of(row.opening, guest) for guest in row.guests()}
        return {guest: bool(link and self._tokens.holds(link)) for guest, link in links.items()}

    async def _drafts(self, row: SeatRow) -> Drafts:
        return await self._stories.drafts(row) if row.draft else Drafts(None, [], None)

    def _playbook(self, row: SeatRow, drafts: Drafts) -> Any:
        """The reader's own that counts now, as data."""
        if drafts.counter:
            return drafts.counter.as_data()
        return row.joined and self._index.seen(row, row.joined).command.playbook

    async def _event(self, row: SeatRow, event: EventRow) -> PartyEvent:
        fields = {name: getattr(event, name) for name in ("type", "at", "round", "deadline")}
        fields.update(negotiation=row.id, party=row.party, metadata=decode(row.metadata))
        match event.type:
            case "opened":
                deal, _ = await self._stories.deal(row)
                candidates = decode(row.candidates or b"{}")
                agents = decode(row.agents) | dict.fromkeys(candidates, UNAWARDED)
                fields.update(deal=deal, agents=agents, candidates=candidates or None)
                fields["tender"] = row.tender or None
            case "query":
                fields["query"] = await self._stories.query(row, event.entry)
            case "proposed":
                fields["offers"] = self._index.seen(row, event.entry).command.offers
            case "draft":
                fields["draft"] = await self._stories.draft(row, event.entry)
            case "answered":
                answer = self._index.seen(row, event.entry).command.type
                fields.update(answer=answer, answered_draft=event.draft)
            case "closed":
                playbook = self._playbook(row, await self._drafts(row))
                fields["result"] = await self._ending(row, playbook)
        return PartyEvent.model_validate(fields)

    async def _ending(self, row: SeatRow, playbook: Any) -> Ending:
        outcome = self._index.outcome(row)
        stakes = {clause["id"]: clause["stakes"] for clause in outcome.get("clauses", ())}
        if outcome["terms"] and row.party is not None:
            stakes = await self._stories.own_stakes(row, row.party, playbook)
        return Ending.model_validate(outcome | {"stakes": stakes, "bids": row.bids})
