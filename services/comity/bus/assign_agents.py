"""Who plays each party of a deal."""

from collections.abc import Mapping

from comity_contracts.deal import Deal
from comity_contracts.names import is_agent_name
from comity_contracts.problems import Problems, inside, quoted
from comity_engine import PointDeal, point_deal


def assign_agents(given_deal: Deal, named: Mapping[str, str]) -> tuple[PointDeal, dict[str, str]]:
    """The checked deal, and each party's agent: the one named, or else the party's own id."""
    with inside("deal"):
        deal = point_deal(given_deal)
    problems = Problems()
    given = deal.parties.indexed(named, ("agents",), problems)
    agents: dict[str, str] = {}
    parties: dict[str, str] = {}
    for index in deal.listed_parties:
        party = deal.parties.names[index]
        agent = agents[party] = given.get(index, party)
        if not is_agent_name(agent):
            cause = "needs an agent, as its id is not an agent's name (a-z, 0-9, _ and -)"
            problems.add(("agents", party), cause)
        elif (other := parties.setdefault(agent, party)) != party:
            cause = (
                f"the agent {quoted(agent)} plays {quoted(other)} already, and may play only one"
            )
            problems.add(("agents", party), cause)
    problems.raise_any()
    return deal, agents
