"""What an agent may sign up to. It binds its owner, so all else is declined."""

from collections.abc import Collection
from typing import Any

from comity_contracts.deal import Deal
from comity_contracts.events import Invitation
from comity_contracts.names import require_agent_name
from comity_contracts.problems import quoted
from comity_engine.points.deal import point_deal

ANYONE = "*"


class Mandate:
    def __init__(
        self, deal: Deal | None, party: str | None, counterparts: Collection[str] | None
    ) -> None:
        self.deal = None if deal is None else point_deal(deal)
        self._deal_data = None if deal is None else _comparable(deal)
        if self.deal and party is not None:
            party = self.deal.parties.names[self.deal.parties.index(party, ("party",))]
        self.party = party
        self._counterparts = {counterparts} if isinstance(counterparts, str) else counterparts
        for name in self._counterparts or ():
            if name != ANYONE:
                require_agent_name(name, "counterparts")

    def objection(self, invitation: Invitation) -> str | None:
        """Why the invitation is outside the mandate, if it is."""
        if self.party is not None and invitation.party != self.party:
            return f"it is for the party {quoted(invitation.party)}"
        if self._deal_data and (offered := _comparable(invitation.deal)) != self._deal_data:
            parts = sorted(
                part
                for part in offered | self._deal_data
                if offered.get(part) != self._deal_data.get(part)
            )
            return f"its deal differs from ours in: {', '.join(parts)}"
        for party, agent in invitation.agents.items():
            if party != invitation.party and not self._may_face(party, agent):
                return f"{quoted(party)} is played by {quoted(agent)}, who is not a counterpart"
        return None

    def _may_face(self, party: str, agent: str) -> bool:
        if self._counterparts is None:
            return self.deal is None or agent == party
        return ANYONE in self._counterparts or agent in self._counterparts


def _comparable(deal: Deal) -> dict[str, Any]:
    """The order of the parties means nothing, and nor does a step of 1 that is spelled out."""
    data = deal.as_data()
    for clause in data["clauses"]:
        if clause.get("step") == "1":
            del clause["step"]
    return data | {"parties": sorted(deal.parties)}
