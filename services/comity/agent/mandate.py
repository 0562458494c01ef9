"""What an agent may sign up to. It binds its owner, so all else is declined."""

from collections.abc import Collection

from comity_contracts.deal import Deal, comparable
from comity_contracts.events import Invitation
from comity_contracts.names import require_agent_name
from comity_contracts.problems import quoted
from comity_engine import point_deal

ANYONE = "*"


class Mandate:
    def __init__(
        self, deal: Deal | None, party: str | None, counterparts: Collection[str] | None
    ) -> None:
        self.deal = None if deal is None else point_deal(deal)
        self._deal_data = None if deal is None else comparable(deal.as_data())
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
        if (ours := self._deal_data) and (offered := comparable(invitation.deal.as_data())) != ours:
            parts = sorted(part for part in offered | ours if offered.get(part) != ours.get(part))
            return f"its deal differs from ours in: {', '.join(parts)}"
        for party, agent in invitation.agents.items():
            if party != invitation.party and not self._may_face(party, agent):
                return f"{quoted(party)} is played by {quoted(agent)}, who is not a counterpart"
        return None

    def _may_face(self, party: str, agent: str) -> bool:
        if self._counterparts is None:
            return self.deal is None or agent == party
        return ANYONE in self._counterparts or agent in self._counterparts
