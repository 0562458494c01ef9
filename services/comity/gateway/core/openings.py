"""What a gateway checks of an opening, before the coordinator sees it."""

import asyncio

from comity.errors import Refused
from comity.gateway.core.readers import OPERATOR
from comity.gateway.core.replica import MARKER_LAG_S, Replica
from comity.gateway.core.shapes import Opening
from comity.gateway.core.stories import Stories
from comity.runtime.tasks import aside_if_large
from comity_contracts.deal import comparable
from comity_contracts.names import is_guest
from comity_contracts.problems import Path, Problems, nearest_name, quoted


class Openings:
    def __init__(self, replica: Replica, stories: Stories) -> None:
        self._replica, self._stories = replica, stories

    async def is_repeat(
        self, reader: str, id: str, opening: Opening, agents: dict[str, str]
    ) -> bool:
        """An id that can be looked up here is taken, whatever the coordinator remembers."""
        await self._replica.catch_up_on(id)
        if not (row := self._replica.index.find(OPERATOR, id)):
            return False
        taken = self._replica.index.seen(row, 0).command
        is_alike = (taken.agents, taken.metadata) == (agents, opening.metadata)
        is_alike &= [*taken.candidates.values()] == [*opening.candidates.values()]
        if is_alike and self._replica.index.find(reader, id, row.opening):
            async with self._stories.room_for(row._replace(reader=reader)):
                deal, _ = await self._stories.deal(row)
                deals = deal, opening.deal
                first, again = await aside_if_large(
                    row.size, lambda: [comparable(each.as_data()) for each in deals]
                )
            if first == again:
                return True
        cause = "is taken by an opening with another deal, other agents or other metadata"
        raise Refused("conflict", f"the id {quoted(id)} {cause}")

    async def require_not_erased(self, id: str, opening: str | None) -> None:
        """For an opening that the coordinator says it has had before."""
        replica = self._replica
        if replica.index.is_shortened and not replica.index.find(OPERATOR, id, opening):
            await asyncio.sleep(MARKER_LAG_S)
            await replica.catch_up_on(id)
            if not replica.index.find(OPERATOR, id, opening):
                cause = "was accepted before, and has since been erased from the journal"
                raise Refused("gone", f"the opening {quoted(id)} {cause}")

    async def require_known(self, reader: str, players: dict[Path, str]) -> None:
        """Somebody holds a name if it has a token or an inbox."""
        served = self._replica.served_agents()
        agents = {each for each in players.values() if not is_guest(each)}
        unknown = await self._replica.without_inbox(agents - served)
        if not unknown:
            return
        known = self._replica.index.counterparts(reader)
        known |= served if reader == OPERATOR else {reader}
        problems = Problems()
        for path, agent in players.items():
            if agent in unknown:
                nearest = f"{nearest_name(agent, known)}. If it is new," if known else "so"
                way_out = f"start it or run `comity token {agent}` first"
                cause = f"no agent is called {quoted(agent)}; {nearest} {way_out}"
                problems.add(path, cause)
        problems.raise_any()


def players_of(opening: Opening, agents: dict[str, str]) -> dict[Path, str]:
    """Each by its place in the opening."""
    players: dict[Path, str] = {("agents", party): agent for party, agent in agents.items()}
    for party, by_name in opening.candidates.items():
        players |= {("candidates", party, name): agent for name, agent in by_name.items()}
    return players
