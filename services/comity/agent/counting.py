"""Keeping one start of an agent within its caps, and telling when its mandate is used."""

import asyncio
from collections.abc import Callable

from comity.mandates.count import Caps, Claim, Count, Ending, Verdict
from comity.mandates.mandate import Mandate
from comity.mandates.places import Places
from comity_contracts.events import Closing, Invitation


class Counting:
    """No claim or ending is answered unless `run` is running."""

    def __init__(
        self, agent: str, mandate: Mandate, caps: Caps, named: Places | None = None
    ) -> None:
        self.agent, self._mandate, self._caps = agent, mandate, caps
        self.places = named or Places(Count())
        self.may_have_ended = asyncio.Event()
        self.must_take_over = named is None and caps.deals is not None
        """With no named mandate, what an earlier start has left unfinished counts for this one."""
        self._used: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    @property
    def own_places(self) -> list[Claim]:
        return [claim for claim in self.places.count.places.values() if claim.agent == self.agent]

    def take_over(self, invitation: Invitation, *, is_late: bool) -> None:
        """It `is_late` to decline one that was answered, or has closed."""
        if not self._mandate.objection(invitation):
            claim = Claim.of(invitation, self.agent, Caps())
            if is_late:
                self.places.count.add(claim)
            else:
                self.places.maybe_joined.add(claim.seat)

    def would_decline(self, invitation: Invitation) -> bool:
        return self.places.count.verdict(self._claim(invitation)) == "decline"

    async def take_place(self, invitation: Invitation, make_way: Callable[[], bool]) -> Verdict:
        return await self.places.take(self._claim(invitation), make_way)

    async def closed(self, closing: Closing) -> None:
        await self.places.end(Ending.of(closing, self.agent))

    def refused_as_late(self, negotiation: str) -> None:
        """Anyone can cause a refusal, so it frees no place. It only hastens the search."""
        if (negotiation, self.agent) in self.places.count.places:
            self.may_have_ended.set()

    async def until_used(self) -> str:
        """Gives the reason, once nothing more can be joined and all that was joined has ended."""
        return await asyncio.shield(self._used)

    async def run(self) -> None:
        await self.places.run(self._check)

    def _claim(self, invitation: Invitation) -> Claim:
        return Claim.of(invitation, self.agent, self._caps)

    def _check(self) -> None:
        why = self._mandate.why_used(self.agent, self._caps, self.places.count)
        if why and not self.own_places and not self._used.done():
            self._used.set_result(why)
