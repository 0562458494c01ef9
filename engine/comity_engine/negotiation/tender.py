"""A tender's candidates: who has joined, who is out, and who has the award."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from comity_contracts.commands import Decline, SetStrategy, Withdrawal
from comity_contracts.ids import Ids, look_alikes
from comity_contracts.problems import BadInput, Problems
from comity_engine.negotiation.award import PointBidder
from comity_engine.negotiation.commands import Late, PointCommand, PointJoin, PointProposal
from comity_engine.negotiation.drafts import PointDraft
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook

_TOLD_TO_ALL = "cancelled", "declined", "failed"
"""These reasons tell of no rival."""


class JoinedCandidate(NamedTuple):
    playbook: PointPlaybook
    approval: bool | None
    at: int


@dataclass(slots=True, repr=False)
class Tender:
    party: int
    """The one that has candidates."""
    names: Sequence[str]
    joined: dict[str, JoinedCandidate] = field(default_factory=dict)
    """In the order of their joins."""
    out: set[str] = field(default_factory=set)
    """Those that declined, withdrew, or gave up an award."""
    winner: str | None = None
    bids: dict[str, float] | None = None
    earlier_awards: dict[str, list[PointDraft]] = field(default_factory=dict)
    """By candidate that gave one up, its drafts."""

    @classmethod
    def of(cls, deal: PointDeal, candidates: Mapping[str, Mapping[str, Any]]) -> Self | None:
        """From `candidates` as a scenario or an opening has them. Raises `BadInput`."""
        if not candidates:
            return None
        if len(deal.parties.names) != 2 or len(candidates) != 1:
            cause = "need a deal of two parties, of which one has candidates and the other awards"
            raise BadInput.at(("candidates",), cause)
        [(party, by_name)] = candidates.items()
        index = deal.parties.index(party, ("candidates", party))
        names, problems = list(by_name), Problems()
        ids = Ids("candidate", names)
        for clash in *ids.clashes(()), *look_alikes("candidate", names, ()):
            problems.add(("candidates", party, names[int(clash.path[0])]), clash.cause)
        if (same := ids.find(deal.parties.names[1 - index])) is not None:
            problems.add(("candidates", party, names[same]), "is the name of the party that awards")
        problems.raise_any()
        return cls(index, names)

    @property
    def awarding(self) -> int:
        return 1 - self.party

    @property
    def earlier_drafts(self) -> int:
        return sum(map(len, self.earlier_awards.values()))

    def yet_to_join(self) -> list[str]:
        return [name for name in self.names if name not in self.joined and name not in self.out]

    def is_asked(self, name: str | None) -> bool:
        """Whether a candidate has the award and is sent its drafts, and so knows that."""
        return name is not None and name == self.winner and bool(self.joined[name].approval)

    def takes_while_joining(self, name: str, command: PointCommand) -> bool:
        is_first_word = isinstance(command, PointJoin | Decline) and name not in self.joined
        return name not in self.out and (is_first_word or isinstance(command, Withdrawal))

    def sender_of(self, deal: PointDeal, command: PointCommand) -> str | None:
        """The candidate that a command comes from, if any does. Raises `BadInput`."""
        if isinstance(command, PointProposal | SetStrategy):
            raise Late.at(("negotiation",), "is a tender, which has no rounds")
        party, candidate = getattr(command, "party", None), getattr(command, "candidate", None)
        is_theirs = (deal.parties.find(party) if isinstance(party, str) else party) == self.party
        if (candidate not in self.names) if is_theirs else (candidate is not None):
            raise BadInput.at(("candidate",), "is not one of this party's")
        return candidate

    def bidders(self) -> list[PointBidder]:
        still_in = ((name, each) for name, each in self.joined.items() if name not in self.out)
        return [PointBidder(name, each.playbook, not each.approval) for name, each in still_in]


def result_for(candidate: str, outcome: Mapping[str, Any]) -> dict[str, Any] | None:
    """What a candidate that lost is told in place of the result. `None` if it may see that."""
    if candidate in (outcome.get("winner"), outcome.get("last_award")):
        return None
    if outcome["reason"] in _TOLD_TO_ALL:
        told = {
            name: outcome[name] for name in ("reason", "by", "decline_reason") if name in outcome
        }
    else:
        told = {"reason": "not_awarded", "by": []}
    no_terms = {"status": "no_deal", "blocked": [], "rounds": 0, "terms": {}, "proven": True}
    return {"negotiation": outcome["negotiation"], **no_terms, **told}
