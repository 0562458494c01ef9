"""A mandate's count against its caps. It has no I/O, so the same entries give the same count.

A negotiation needs a place before it is joined. A claim asks for one, and is granted only if the
caps would hold however all negotiations with a place end. An ending frees the place and is counted.
Either may be repeated.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal, Self

from cachetools import FIFOCache
from msgspec import Struct

from comity.errors import BadInput
from comity_contracts.events import Agreement, Invitation

Cap = int | Literal["any"]
PlaceKey = tuple[str, str]
"""A negotiation's id, and the name of the agent that plays in it."""
CountsAs = Literal["deal", "attempt", "neither", "unknown"]
Verdict = Literal["join", "wait", "decline"]

_MAX_CAP = 10**9
_MAX_REMEMBERED = 100_000
"""An ending that is repeated after so many others counts twice, which errs on the safe side."""
_ENDS_WHILE_JOINING = "declined", "withdrawn", "timeout", "cancelled"


class Caps(Struct, frozen=True):
    """`None` is no cap."""

    deals: int | None = None
    attempts: int | None = None

    @classmethod
    def given(cls, deals: Cap, attempts: Cap) -> Self:
        return cls(_checked(deals, "deals"), _checked(attempts, "attempts"))


def _checked(cap: object, place: str) -> int | None:
    if cap == "any":
        return None
    if type(cap) is not int or not 1 <= cap <= _MAX_CAP:
        raise BadInput.at((place,), f"must be a whole number from 1 to {_MAX_CAP:,}, or 'any'")
    return cap


class _AboutAPlace(Struct, frozen=True):
    negotiation: str
    agent: str
    counterparts: tuple[str, ...]

    @property
    def seat(self) -> PlaceKey:
        return self.negotiation, self.agent


class Claim(_AboutAPlace, frozen=True, tag="claim"):
    caps: Caps
    """Its sender's, so that readers with other caps still agree on whether it was granted."""
    invited_at: int

    @classmethod
    def of(cls, invitation: Invitation, agent: str, caps: Caps) -> Self:
        at = invitation.deadline - invitation.timeout_ms
        others = _others((name for _, name in invitation.players()), agent)
        return cls(invitation.negotiation, agent, others, caps, at)


class Ending(_AboutAPlace, frozen=True, tag="ending"):
    opening: str
    outcome: CountsAs

    @classmethod
    def of(cls, agreement: Agreement, agent: str) -> Self:
        others, outcome = _others(agreement.agents.values(), agent), outcome_of(agreement)
        if agent not in agreement.agents.values():  # it lost a tender; its claim names the others
            others, outcome = (), "attempt" if agreement.all_joined else "neither"
        return cls(agreement.negotiation, agent, others, agreement.opening, outcome)

    @classmethod
    def unknown(cls, claim: Claim) -> Self:
        """It counts as both a deal and an attempt."""
        return cls(claim.negotiation, claim.agent, claim.counterparts, "", "unknown")


def _others(names: Iterable[str], agent: str) -> tuple[str, ...]:
    return tuple(name for name in names if name != agent)


def outcome_of(agreement: Agreement) -> CountsAs:
    """Until all have joined nobody learns anything, so a no-deal before that is no attempt."""
    if agreement.status == "agreed":
        return "deal"
    if (all_joined := agreement.all_joined) is None:
        all_joined = agreement.rounds > 0 or agreement.reason not in _ENDS_WHILE_JOINING
    return "attempt" if all_joined else "neither"


class Count:
    def __init__(self) -> None:
        self.deals = 0
        self.attempts: Counter[str] = Counter()
        """By counterpart."""
        self.places: dict[PlaceKey, Claim] = {}
        """The claims that were granted, and have not ended."""
        self._places_with: Counter[str] = Counter()
        self._counted: FIFOCache[tuple[str, str, CountsAs], None] = FIFOCache(_MAX_REMEMBERED)

    def has_deals_left(self, caps: Caps) -> bool:
        return caps.deals is None or self.deals < caps.deals

    def has_attempts_left(self, caps: Caps, counterpart: str) -> bool:
        return caps.attempts is None or self.attempts[counterpart] < caps.attempts

    def verdict(self, claim: Claim, ahead: Collection[Claim] = ()) -> Verdict:
        """What the claim would get, if those `ahead` were granted first."""
        caps, names = claim.caps, claim.counterparts
        if claim.seat in self.places:
            return "join"
        if not (self.has_deals_left(caps) and all(self.has_attempts_left(caps, n) for n in names)):
            return "decline"
        if caps.deals is None:
            return "join"
        if self.deals + len(self.places) + len(ahead) >= caps.deals:
            return "wait"
        if caps.attempts is None:
            return "join"
        for name in names:
            under_way = self._places_with[name] + sum(name in each.counterparts for each in ahead)
            if self.attempts[name] + under_way >= caps.attempts:
                return "wait"
        return "join"

    def add(self, entry: Claim | Ending) -> None:
        if isinstance(entry, Ending):
            self._end(entry)
        elif entry.seat not in self.places and self.verdict(entry) == "join":
            self.places[entry.seat] = entry
            self._places_with.update(entry.counterparts)

    def _end(self, ending: Ending) -> None:
        if claim := self.places.pop(ending.seat, None):
            for name in claim.counterparts:
                self._places_with[name] -= 1
                if not self._places_with[name]:
                    del self._places_with[name]
        # Of two candidates that share a mandate, one may win and the other lose.
        key = ending.negotiation, ending.opening, ending.outcome
        if ending.outcome == "neither" or key in self._counted:
            return
        self._counted[key] = None
        if ending.outcome != "attempt":
            self.deals += 1
        if ending.outcome != "deal":
            # A tender's ending does not name all of its candidates.
            self.attempts.update({*ending.counterparts, *(claim.counterparts if claim else ())})
