"""What may be joined in an owner's name. Joining binds the owner, so all else is declined."""

import re
from collections.abc import Collection
from typing import NamedTuple

from comity.errors import BadInput
from comity.mandates.count import Caps, Count
from comity.report.sentences import counted, listed
from comity_contracts.deal import Deal, comparable
from comity_contracts.events import Invitation
from comity_contracts.names import require_agent_name
from comity_contracts.problems import quoted
from comity_engine import point_deal

ANYONE = "*"

_is_id = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}").fullmatch


class Objection(NamedTuple):
    reason: str
    """Goes with the decline, for every party to see."""
    cause: str
    """For the owner's log."""


MANDATE_USED = Objection("mandate used", "no deals are left, or no attempts with a counterpart")


def require_mandate_id(id: object) -> str:
    if not (isinstance(id, str) and _is_id(id)):
        cause = "use up to 100 of A-Z, a-z, 0-9, _, - and ., starting with a letter or digit"
        raise BadInput.at(("mandate",), f"{quoted(str(id))} is not a mandate's id: {cause}")
    return id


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

    def objection(self, invitation: Invitation) -> Objection | None:
        """Why the invitation is outside the mandate, if it is."""
        if self.party is not None and invitation.party != self.party:
            return Objection("another party", f"it is for the party {quoted(invitation.party)}")
        if (ours := self._deal_data) and (offered := comparable(invitation.deal.as_data())) != ours:
            parts = sorted(part for part in offered | ours if offered.get(part) != ours.get(part))
            return Objection("another deal", f"its deal differs from ours in: {', '.join(parts)}")
        for party, agent in invitation.players():
            if party != invitation.party and not self._may_face(party, agent):
                cause = f"{quoted(party)} is played by {quoted(agent)}, who is not a counterpart"
                return Objection("another counterpart", cause)
        return None

    def why_used(self, agent: str, caps: Caps, count: Count) -> str | None:
        """For people, why this agent can join nothing more, if that is so."""
        if not count.has_deals_left(caps):
            return f"{counted(count.deals, 'deal')} made"
        names = self._named_counterparts() - {agent}
        spent = sorted(name for name in names if not count.has_attempts_left(caps, name))
        needed = len(self.deal.parties.names) - 1 if self.deal else 1
        if spent and len(names) - len(spent) < needed:
            return f"no attempts left with {listed(spent)}"
        return None

    def _may_face(self, party: str, agent: str) -> bool:
        if self._counterparts is None:
            return self.deal is None or agent == party
        return ANYONE in self._counterparts or agent in self._counterparts

    def _named_counterparts(self) -> set[str]:
        """Empty if anyone may be one."""
        if self._counterparts is None:
            parties = self.deal.parties.names if self.deal else ()
            return {party for party in parties if party != self.party}
        return set() if ANYONE in self._counterparts else set(self._counterparts)
