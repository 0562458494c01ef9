"""What one reader is shown of a negotiation: plain data, ready for a template or for JSON.

A view holds nothing that its reader may not see, so what draws or serves it has nothing to hide.
"""

from dataclasses import dataclass, field
from typing import Literal

from comity_contracts.outcome import Reason, Rule, Status
from comity_contracts.query import AskReason

Span = tuple[int, int]
"""The points from one to the other, both included."""


@dataclass(slots=True)
class Value:
    point: int
    text: str
    """An option's label, or a number without its unit."""


@dataclass(slots=True)
class Term:
    """A clause as the deal words it, with what was agreed, if anything."""

    number: int
    clause: str
    label: str
    agreed: str | None
    """An option's label, or a number with its unit."""
    wording: list[str]
    """The clause's text, then the agreed option's."""
    blocked: bool


@dataclass(slots=True)
class OptionView:
    point: int
    label: str
    favours: list[str]


@dataclass(slots=True)
class Widening:
    round: int
    low: int
    high: int


@dataclass(slots=True)
class OfferView:
    """One party's offer on a clause, from its preference to its last widening."""

    party: str
    prefer: Value
    widenings: list[Widening]
    last: str
    """The last offer, in words."""
    acceptable: list[Span] | None
    """Unset where the party's limits are sealed from the reader."""


@dataclass(slots=True)
class ConcessionView:
    round: int
    party: str
    answer: Literal["widened", "held", "silent", "open"]
    offer: str
    reason: AskReason | None
    """Unset for another party's concession: only the asked party is told why."""
    why: str | None


@dataclass(slots=True)
class PositionView:
    party: str
    prefer: str
    limits: str
    firmness: int
    priority: str
    stake: float | None
    satisfaction: float | None


@dataclass(slots=True)
class ClauseView:
    number: int
    label: str
    description: str | None
    unit: str | None
    ordered: bool
    term: Value | None
    blocked: bool
    options: list[OptionView]
    """The whole spectrum, or none of it for a number or a very long choice."""
    low: Value
    high: Value
    """The ends of the stretch of the clause on which something happened."""
    offers: list[OfferView]
    concessions: list[ConcessionView]
    concessions_left_out: int
    positions: list[PositionView]


@dataclass(slots=True)
class Satisfaction:
    party: str
    overall: float
    walk_away: float | None
    before_flips: float | None = None
    after_flips: float | None = None
    """Set if a search then moved on from there."""


@dataclass(slots=True)
class RulingView:
    rule: Rule
    leader: str | None
    flipped_to: str | None
    why: list[str]
    """Sentences: the clause's own rule, then any flip, then any search."""


@dataclass(slots=True)
class FlipView:
    clause: int
    """Its number."""
    disadvantaged: str
    why: str


@dataclass(slots=True)
class Mark:
    """Terms that were agreed, or might have been, by the satisfaction that they give."""

    kind: Literal["agreed", "nearest", "before_flips", "stake", "pareto", "maxmin"]
    satisfaction: tuple[float, float]
    proven: bool = True


@dataclass(slots=True)
class FrontierView:
    """Each pair is in the order of `parties`."""

    parties: tuple[str, str]
    points: list[tuple[float, float]]
    complete: bool
    marks: list[Mark]
    floors: tuple[float | None, float | None]


@dataclass(slots=True)
class Mediation:
    """What follows from several sealed playbooks, and so is for the operator alone."""

    rulings: list[RulingView] = field(default_factory=list)
    """One for each term, if there is a deal."""
    fairness: str | None = None
    flips: list[FlipView] = field(default_factory=list)
    near_miss: list[str] = field(default_factory=list)
    """How near a no-deal came, in sentences."""
    unproven: str | None = None
    frontier: FrontierView | None = None


@dataclass(slots=True)
class NegotiationView:
    id: str
    reader: str | None
    """A party, or unset for the operator."""
    title: str | None
    description: str | None
    parties: list[str]
    policy: str
    opened: str | None
    """The day in UTC, as ISO 8601."""
    status: Status | Literal["unfinished"]
    reason: Reason | None
    by: list[str]
    why_no_deal: str | None
    rounds: int
    terms: list[Term]
    satisfaction: list[Satisfaction]
    clauses: list[ClauseView]
    """The clauses that are told in detail: all of them, unless the deal is very large."""
    parties_left_out: int
    """How many parties each clause's detail leaves out."""
    mediation: Mediation | None
