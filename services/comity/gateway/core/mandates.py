"""Holding a token to its mandate. The count is in Kafka, so every instance has the same.

Nothing runs between joins: each one first counts the endings that have come since the last.
"""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from msgspec.json import decode
from msgspec.structs import replace

from comity.bus.connection import Bus
from comity.errors import Refused
from comity.gateway.core.index import UNAWARDED, SeatRow
from comity.gateway.core.indexer import playbook_digest
from comity.gateway.core.replica import Replica
from comity.gateway.core.scopes import invitation_of
from comity.gateway.core.tokens import Grant
from comity.mandates.count import Claim, Ending, Verdict
from comity.mandates.ledger import Ledger
from comity.mandates.mandate import MANDATE_USED
from comity.mandates.missed_endings import EndingSearch
from comity.runtime.tasks import aside_if_large, first_to_finish
from comity_contracts.events import Closing
from comity_contracts.playbook import Playbook
from comity_contracts.problems import quoted

_NO_PLACE = {
    "decline": ("forbidden", ": ".join(MANDATE_USED)),
    "wait": (
        "conflict",
        "open negotiations could use up the mandate; try again once one has ended",
    ),
}


@dataclass(slots=True)
class _Counted:
    ledger: Ledger
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Mandates:
    def __init__(self, bus: Bus, replica: Replica) -> None:
        self._bus, self._replica = bus, replica
        self._counted: dict[str, _Counted] = {}
        """By the token's digest."""

    async def admit(self, grant: Grant, row: SeatRow) -> Playbook:
        """The playbook to join with, if the caps allow it. `Scopes` has judged the rest."""
        mandate = grant.mandate
        assert mandate is not None
        if row.owes == "join":
            claim = Claim.of(invitation_of(row), row.reader, mandate.caps)
            if (verdict := await self._take_place(self._of(grant), claim)) != "join":
                # The same join may have gone through another instance meanwhile, and ended.
                if (latest := await self._latest(row)).joined is None:
                    raise Refused(*_NO_PLACE[verdict])
                await self.require_own(grant, latest)
        return await aside_if_large(len(mandate.playbook), mandate.sealed_playbook)

    async def why_used(self, grant: Grant) -> str | None:
        """For people, if nothing more can be joined and all that was joined has ended."""
        mandate, counted = grant.mandate, self._of(grant)
        assert mandate is not None
        ledger = counted.ledger
        async with counted.turn, ledger.connected():
            await first_to_finish(self._count_endings(ledger), ledger.follow(lambda: None))
        if ledger.count.places:
            return None
        scope = await aside_if_large(len(mandate.deal), mandate.scope)
        return scope.why_used(grant.reader, mandate.caps, ledger.count)

    async def require_own(self, grant: Grant, row: SeatRow) -> None:
        """The same agent may have joined with another token, and that is none of the holder's."""
        mandate = grant.mandate
        assert mandate is not None
        if row.joined is None or row.phase == "closed":
            return
        counted, seat = self._of(grant), (row.id, row.reader)
        if seat not in counted.ledger.count.places:
            async with counted.turn, counted.ledger.connected():
                pass
        digest = await aside_if_large(
            len(mandate.playbook), lambda: playbook_digest(decode(mandate.playbook))
        )
        is_own = seat in counted.ledger.count.places and row.playbook == digest
        if not is_own and (await self._latest(row)).phase != "closed":
            raise Refused("forbidden", f"{quoted(row.id)} was not joined under this mandate")

    async def _latest(self, row: SeatRow) -> SeatRow:
        await self._replica.catch_up_on(row.id)
        return self._replica.index.row(row.reader, row.serial)

    def _of(self, grant: Grant) -> _Counted:
        if grant.digest not in self._counted:
            grants = self._replica.tokens.grants
            self._counted = {key: each for key, each in self._counted.items() if key in grants}
            ledger = Ledger(self._bus, self._bus.topics.token_mandates, grant.id)
            self._counted[grant.digest] = _Counted(ledger)
        return self._counted[grant.digest]

    async def _take_place(self, counted: _Counted, claim: Claim) -> Verdict:
        ledger, count = counted.ledger, counted.ledger.count

        async def end_and_claim() -> None:
            await self._count_endings(ledger)
            # Another instance's claim may come first, and may have ended again by now.
            while claim.seat not in count.places and count.verdict(claim) == "join":
                await ledger.append([claim])

        async with counted.turn:
            if claim.seat not in count.places and count.verdict(claim) != "decline":
                async with ledger.connected():
                    await first_to_finish(end_and_claim(), ledger.follow(lambda: None))
            verdict = count.verdict(claim)  # which is `join` too for a place that is only free
            return "wait" if verdict == "join" and claim.seat not in count.places else verdict

    async def _count_endings(self, ledger: Ledger) -> None:
        if endings := await self._endings([*ledger.count.places.values()]):
            await ledger.append(endings)

    async def _endings(self, claims: list[Claim]) -> list[Ending]:
        await self._replica.catch_up_on_all()
        rows = {each: self._replica.index.find(each.agent, each.negotiation) for each in claims}
        closed = [self._ending(row) for row in rows.values() if row and row.phase == "closed"]
        return closed + await self._erased_endings([each for each in claims if not rows[each]])

    def _ending(self, row: SeatRow) -> Ending:
        index = self._replica.index
        agents = {party: each for party, each in decode(row.agents).items() if each != UNAWARDED}
        played: dict[str, Any] = {"opening": row.opening, "agents": agents, "party": row.party}
        closing = Closing.model_construct(
            **index.outcome(row) | played, all_joined=index.have_all_joined(row)
        )
        return Ending.of(closing, row.reader)

    async def _erased_endings(self, claims: list[Claim]) -> list[Ending]:
        """An agreement does not say whether all had joined, so every no-deal is an attempt."""
        search = EndingSearch(self._bus, self._bus.topics.agreements, self._replica.partitions)
        found = await search.find(claims)
        endings = [found.get(each.seat) or Ending.unknown(each) for each in claims]
        return [replace(e, outcome="attempt") if e.outcome == "neither" else e for e in endings]
