"""Which of its agent's negotiations lie within a token's mandate. The rest are the owner's alone.

That follows from the opening, so each one is judged once for each token.
"""

import asyncio
from collections.abc import Callable
from functools import cache

from msgspec.json import decode

from comity.errors import Refused
from comity.gateway.core.index import Index, SeatRow
from comity.gateway.core.stories import Stories
from comity.gateway.core.tokens import Grant
from comity.mandates.mandate import Mandate
from comity.runtime.logs import get_logger
from comity.runtime.tasks import aside_if_large
from comity_contracts.deal import Deal
from comity_contracts.events import Invitation

log = get_logger("comity.gateway")

_SERIALS_AT_ONCE = 10_000


class Scopes:
    def __init__(self, index: Index, stories: Stories) -> None:
        self._index, self._stories, self._run = index, stories, index.db.execute
        self._judged_up_to: dict[str, int] = {}
        """A serial, by the token's id."""

    async def objection(self, grant: Grant, row: SeatRow) -> str | None:
        """Why it is outside the caller's mandate, in words that tell nothing of it."""
        return await self._judged(grant, row, grant.mandate.scope) if grant.mandate else None

    async def judge_all(self, grant: Grant) -> None:
        """A list leaves out whatever has not been judged."""
        if grant.mandate is None:
            return
        scope = cache(grant.mandate.scope)
        [newest] = self._run("SELECT coalesce(max(serial), 0) FROM negotiations").fetchone()
        # The `+` keeps SQLite from walking the agent's whole history.
        query = """SELECT serial FROM seats
            WHERE serial > ? AND serial <= ? AND +reader = ? AND party NOTNULL"""
        while (first := self._judged_up_to.get(grant.id, 0)) < newest:
            last = min(newest, first + _SERIALS_AT_ONCE)
            for (serial,) in self._run(query, (first, last, grant.reader)).fetchall():
                await asyncio.sleep(0)
                try:
                    await self._judged(grant, self._index.row(grant.reader, serial), scope)
                except Refused as refusal:
                    if refusal.code != "unknown":  # or else it has been erased
                        raise
            self._judged_up_to[grant.id] = last

    async def _judged(self, grant: Grant, row: SeatRow, scope: Callable[[], Mandate]) -> str | None:
        assert grant.mandate is not None
        query = "SELECT objection FROM scopes WHERE serial = ? AND token = ?"
        if known := self._run(query, (row.serial, grant.id)).fetchone():
            return known[0] and str(known[0])
        size = row.size + len(grant.mandate.deal)
        async with self._stories.room_for(row._replace(size=size)):
            invitation = invitation_of(row, (await self._stories.deal(row))[0])
            objection = await aside_if_large(size, lambda: scope().objection(invitation))
        if objection and row.owes == "join":
            log.info("outside a mandate", negotiation=row.id, token=grant.id, cause=objection.cause)
        reason = objection.reason if objection else None
        self._run("INSERT OR IGNORE INTO scopes VALUES (?, ?, ?)", (row.serial, grant.id, reason))
        return reason


def invitation_of(row: SeatRow, deal: Deal | None = None) -> Invitation:
    """As much of it as a mandate looks at. Only its scope needs the deal."""
    return Invitation.model_construct(  # type: ignore[call-arg]  # it has no ticket
        negotiation=row.id,
        party=row.party or "",
        deal=deal,  # type: ignore[arg-type]
        agents=decode(row.agents),
        candidates=decode(row.candidates or b"{}"),
        deadline=row.opened_at,
        timeout_ms=0,
    )
