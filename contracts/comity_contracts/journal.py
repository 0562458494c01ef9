"""The journal: every accepted command of a negotiation, and the decision that it led to."""

from typing import Annotated, Literal

from pydantic import Field

from comity_contracts.commands import Decline, Join, Propose, SetStrategy, StrategyKind, Withdrawal
from comity_contracts.deal import Deal
from comity_contracts.model import Model
from comity_contracts.names import NegotiationId
from comity_contracts.outcome import Outcome, Reason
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


class Proposed(Propose):
    """An answer to a round. If its strategy is `built_in`, the coordinator gave it."""

    strategy: StrategyKind = "manual"


class Deadline(Model):
    """Time ran out: for joining if `round` is 0, else for that round's answers."""

    type: Literal["deadline"] = "deadline"
    round: int


class Fail(Model):
    """The mediator could not go on within its bounds."""

    type: Literal["fail"] = "fail"
    cause: str


ResolverFailure = Literal["too_large", "error"]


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
    """Bargaining is over. With a `reason` there is no deal; without, the resolver decides."""

    type: Literal["end"] = "end"
    rounds: int
    reason: Reason | None = None
    blocked: list[str] = []
    by: list[str] = []


class Closed(Model):
    """The last entry's decision."""

    type: Literal["close"] = "close"
    outcome: Outcome


Command = Join | SetStrategy | Decline | Propose | Withdrawal | Deadline | Fail | Resolve
"""Whatever can follow the opening."""
Recorded = Join | SetStrategy | Decline | Proposed | Withdrawal | Deadline | Fail | Resolve
"""The same as an entry holds it."""


class Entry(Model):
    """One line of a log, and one record of the journal topic."""

    version: int = Field(JOURNAL_VERSION, ge=1, le=JOURNAL_VERSION)
    negotiation: NegotiationId
    number: int = Field(description="0 for the opening, and then consecutive.")
    previous: str | None = Field(description="SHA-256 of the bytes of the entry before.")
    at: int = Field(description="Milliseconds since 1970. The last entry repeats the one before.")
    command: Annotated[Opened | Recorded, Field(discriminator="type")]
    decision: Annotated[RoundBegun | RoundsEnded | Closed, Field(discriminator="type")] | None
