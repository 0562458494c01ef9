"""Who plays each party of a deal."""

from collections.abc import Mapping

from comity_contracts.deal import Deal
from comity_contracts.names import is_player_name
from comity_contracts.problems import Problems, inside, quoted
from comity_engine import PointDeal, Tender, point_deal

Candidates = Mapping[str, Mapping[str, str]]
"""By party and name, the agent."""


def assign_agents(
    given_deal: Deal, named: Mapping[str, str], candidates: Candidates | None = None
) -> tuple[PointDeal, dict[str, str]]:
    """The checked deal, and each party's agent: the one named, or else the party's own id.

    A party that has `candidates` gets none.
    """
    with inside("deal"):
        deal = point_deal(given_deal)
    problems, tender = Problems(), Tender.of(deal, candidates or {})
    given = deal.parties.indexed(named, ("agents",), problems)
    agents: dict[str, str] = {}
    played: dict[str, str] = {}

    def assign(agent: str, role: str, *path: str) -> None:
        if not is_player_name(agent):
            problems.add(
                path, "needs an agent, as its id is not an agent's name (a-z, 0-9, _ and -)"
            )
        elif agent in played:
            cause = f"plays {quoted(played[agent])} already, and may play only one"
            problems.add(path, f"the agent {quoted(agent)} {cause}")
        played[agent] = role

    for index in deal.listed_parties:
        party = deal.parties.names[index]
        if not tender or index != tender.party:
            agents[party] = given.get(index, party)
            assign(agents[party], party, "agents", party)
        elif index in given:
            problems.add(("agents", party), "cannot be given beside its `candidates`")
    for party, by_name in (candidates or {}).items():
        for name, agent in by_name.items():
            assign(agent, name, "candidates", party, name)
    problems.raise_any()
    return deal, agents
