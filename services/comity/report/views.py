"""What one reader is shown of a negotiation: plain data, ready for a template or for JSON.

A view holds nothing that its reader may not see, so what draws or serves it has nothing to hide.
"""

from dataclasses import dataclass, field
from typing import Literal

from comity_contracts.outcome import Reason, Rule, Status
from comity_contracts.query import AskReason

Span = tuple[int, int]
"""The points from one to the other, both included."""

ShownRule = Rule | Literal["kept"]
"""An outcome names `limits` or `unanimous` for a term that was kept from the draft before."""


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
    """The clause's text, then the agreed option's, with the terms filled in."""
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
    """The aim. Where that is sealed, the point that stands for the public `preference`."""
    widenings: list[Widening]
    last: str
    """The last offer, in words."""
    acceptable: list[Span] | None
    """Unset where the party's limits are sealed from the reader."""
    preference: Span
    """The first offer."""
    preferred: str
    """The same in words."""
    aim_is_sealed: bool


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
class Score:
    option: str
    score: str


@dataclass(slots=True)
class PositionView:
    party: str
    prefer: str
    """The aim."""
    limits: str
    firmness: int
    priority: str
    stake: float | None
    satisfaction: float | None
    preference: str | None = None
    """Set if it is a range."""
    wish: str | None = None
    """For the operator, if it is not the aim."""
    scores: list[Score] = field(default_factory=list)
    """Best first. Of a very long choice, the best and the agreed option."""
    scores_left_out: int = 0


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
    why: list[str] = field(default_factory=list)
    """For a party: why the term fell as it did, from its own playbook and what is public."""
    countered: list[str] = field(default_factory=list)
    """The parties whose position a counter changed. `offers` has the one that they joined with."""
    runs_on: tuple[bool, bool] = (False, False)
    """Whether the clause has points below `low`, and above `high`."""


@dataclass(slots=True)
class RequirementView:
    party: str | None
    """Whose it is. Unset for a public one."""
    text: str
    binding_on: list[str]
    """The labels of the clauses whose term could not move by a step without breaking it."""


@dataclass(slots=True)
class Satisfaction:
    party: str
    overall: float
    walk_away: float | None
    before_flips: float | None = None
    after_flips: float | None = None
    """Set if a search then moved on from there."""
    share: float | None = None
    """For the operator, under rules that have shares."""


@dataclass(slots=True)
class DraftTerm:
    label: str
    term: str
    was: str | None
    """In the draft before."""


@dataclass(slots=True)
class DraftView:
    number: int
    origin: str
    """How it came about, in sentences."""
    terms: list[DraftTerm]
    """Those of the first draft, or those that changed."""
    terms_left_out: int
    answers: list[str]
    """Sentences. A party has only its own."""
    satisfaction: str


@dataclass(slots=True)
class RulingView:
    rule: ShownRule
    leader: str | None
    flipped_to: str | None
    why: list[str]
    """Sentences: the clause's own rule, then any flip, then any search."""


@dataclass(slots=True)
class StandingView:
    party: str
    share: float
    """Before the fairness pass."""
    charge: float
    before_flips: float
    after_flips: float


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
    """The walk-aways, or for a party that awards a tender any floor that a bid raised."""
    note: str | None = None


@dataclass(slots=True)
class BidView:
    candidate: str
    bid: float | None
    note: str
    """What became of it, such as that it won, or why there is none."""


@dataclass(slots=True)
class TenderView:
    party: str
    """The one that has candidates."""
    awarding: str
    candidate: str | None
    """The reader, if it is one."""
    winner: str | None
    bids: int | None
    """How many there were. Unset for a candidate, and until the end."""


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
    standings: list[StandingView] = field(default_factory=list)
    charges: list[str] = field(default_factory=list)
    """Why a party is charged for rigidity: a sentence for each that is."""
    search: list[str] = field(default_factory=list)
    """Why a search decided, if one did, in sentences."""
    after_counters: list[str] = field(default_factory=list)
    """What was different in resolving the terms, if they follow a counter, in sentences."""
    conflict: list[str] = field(default_factory=list)
    """Which requirements and limits conflict: an opening sentence, and then one for each."""
    bids: list[BidView] = field(default_factory=list)
    """A tender's candidates, from the highest bid."""
    award: list[str] = field(default_factory=list)
    """Who won a tender and what set the floor, in sentences."""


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
    stops: str
    """Completes "The record stops …", if it is unfinished."""
    terms: list[Term]
    satisfaction: list[Satisfaction]
    clauses: list[ClauseView]
    """The clauses that are told in detail: all of them, unless the deal is very large."""
    parties_left_out: int
    """How many parties each clause's detail leaves out."""
    mediation: Mediation | None
    rules: int
    """The version that applies."""
    unproven: str | None
    requirements: list[RequirementView]
    """The public ones, and those that are not sealed from the reader."""
    requirements_left_out: int
    how_terms_were_set: list[str]
    """For a party: paragraphs on the steps, and on its firmness and the charge for it."""
    walk_aways: dict[str, str]
    """By party: those that are set, and not sealed from the reader."""
    drafts: list[DraftView]
    """Those that the reader was sent."""
    extensions: list[str]
    consent: list[str]
    """How each party came to be bound, in a sentence each."""
    tender: TenderView | None
