"""The journal: every accepted command of a negotiation, and the decision that it led to."""

from typing import Annotated, Literal

from pydantic import Field

from comity_contracts.commands import (
    Cancel,
    Decline,
    DraftAnswer,
    Extend,
    Join,
    Propose,
    SetStrategy,
    StrategyKind,
    Withdrawal,
)
from comity_contracts.deal import Deal
from comity_contracts.model import Model
from comity_contracts.names import NegotiationId
from comity_contracts.outcome import Outcome, Reason, ResolverFailure
from comity_contracts.query import AskReason
from comity_contracts.versions import JOURNAL_VERSION


class Opened(Model):
    """The first entry's command. The salt keeps published hashes from confirming guesses."""

    type: Literal["open"] = "open"
    salt: str
    rules: int = Field(1, ge=1, strict=True, description="The version that decides to the end.")
    deal: Deal
    agents: dict[str, str] = {}
    metadata: dict[str, str] = {}
    opener: str | None = None
    candidates: dict[str, dict[str, str]] = Field({}, description="By party and name, the agent.")
    joins: list[str] = Field([], description="The parties whose joins came with the opening.")


class Proposed(Propose):
    """An answer to a round. If its strategy is `built_in`, the coordinator gave it."""

    strategy: StrategyKind = "manual"


class Deadline(Model):
    """Time ran out: for the open draft, or else for that round's answers, or joining in round 0."""

    type: Literal["deadline"] = "deadline"
    round: int


class Fail(Model):
    """The mediator could not go on within its bounds."""

    type: Literal["fail"] = "fail"
    cause: str


class Drafted(Model):
    """The resolver's terms for the next draft, or its reason why there are none."""

    type: Literal["draft"] = "draft"
    failure: ResolverFailure | None = None
    outcome: Outcome


class Resolve(Model):
    """The last entry's command. With a `failure`, the resolver could not decide or publish."""

    type: Literal["resolve"] = "resolve"
    failure: ResolverFailure | None = None


class Asked(Model):
    """One concession that was asked for."""

    party: str
    clause: str
    reason: AskReason
    suggested: tuple[str, str]


class RoundBegun(Model):
    """Queries went out."""

    type: Literal["round"] = "round"
    round: int
    asks: list[Asked]


class RoundsEnded(Model):
    """The rounds, or the answers to a draft, are over. With a `reason` there is no deal."""

    type: Literal["end"] = "end"
    rounds: int
    reason: Reason | None = None
    blocked: list[str] = []
    by: list[str] = []
    decline_reason: str | None = None


class DraftBegun(Model):
    """A draft went out."""

    type: Literal["draft"] = "draft"
    number: int
    repeats: int | None = Field(description="The earlier draft that this one sends again.")
    terms: dict[str, str]
    asked: list[str]
    winner: str | None = Field(None, description="In a tender, the candidate that it is for.")
    total: int | None = Field(None, description="Its number among the drafts of all awards.")


class Closed(Model):
    """The last entry's decision."""

    type: Literal["close"] = "close"
    outcome: Outcome


_FromParty = Join | SetStrategy | Decline | Withdrawal | DraftAnswer
_FromOthers = Cancel | Extend | Deadline | Fail | Drafted | Resolve
Command = Propose | _FromParty | _FromOthers
"""Whatever can follow the opening."""
Recorded = Proposed | _FromParty | _FromOthers
"""The same as an entry holds it."""


class Entry(Model):
    """One line of a log, and one record of the journal topic."""

    version: int = Field(JOURNAL_VERSION, ge=1, le=JOURNAL_VERSION)
    negotiation: NegotiationId
    number: int = Field(description="0 for the opening, and then consecutive.")
    previous: str | None = Field(description="SHA-256 of the bytes of the entry before.")
    at: int = Field(description="Milliseconds since 1970. The last entry repeats the one before.")
    command: Annotated[Opened | Recorded, Field(discriminator="type")]
    decision: (
        Annotated[RoundBegun | RoundsEnded | DraftBegun | Closed, Field(discriminator="type")]
        | None
    )
