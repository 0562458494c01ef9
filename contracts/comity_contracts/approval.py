"""Approval: the draft that a party is sent, and the functions that answer one."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from enum import Enum
from operator import not_
from typing import Any

from pydantic import Field

from comity_contracts.deal import Deal
from comity_contracts.model import Tolerant, is_unset
from comity_contracts.query import Milliseconds


class OwnTerms(Tolerant):
    """A draft's terms, measured by the playbook that the party has now."""

    number: int = Field(description="From 1. The answer repeats it.")
    terms: dict[str, str]
    satisfaction: float = Field(description="Overall, 0 to 100.", repr=False)
    clause_satisfaction: dict[str, float] = Field(description="By clause.", repr=False)


class Draft(OwnTerms):
    """Terms that wait for one party's approval."""

    negotiation: str
    metadata: dict[str, str] = {}
    party: str
    deadline: Milliseconds
    proven: bool = Field(description="False if a search stopped at its bound.")
    previous: OwnTerms | None = Field(None, description="The draft before.", exclude_if=is_unset)
    repeats: int | None = Field(
        None, description="The earlier draft that this one sends again.", exclude_if=is_unset
    )
    tender: bool = Field(False, description="Whether it is one.", exclude_if=not_)
    awards: bool = Field(
        False,
        description="Whether this party awards the tender. If so, `number` counts on from one "
        "award to the next, and the document has the number that the winner sees.",
        exclude_if=not_,
    )
    winner: str | None = Field(
        None, description="In a tender, the candidate that has the award.", exclude_if=is_unset
    )
    may_hold: bool
    may_counter: bool
    refusal: str | None = Field(
        None, description="Why the party's last answer to it was refused.", exclude_if=is_unset
    )
    refusals: int = Field(0, description="How many of its answers to this draft were refused.")
    document: dict[str, Any] = Field(description="What a signature covers.", repr=False)

    @property
    def agents(self) -> dict[str, str]:
        """Who plays each party."""
        return dict(self.document.get("agents", {}))

    @property
    def deal(self) -> Deal:
        return Deal.model_validate(self.document.get("deal"), extra="ignore")


class Hold(Enum):
    HOLD = "hold"

    def __repr__(self) -> str:
        return "comity.HOLD"


HOLD = Hold.HOLD
"""Asks for the draft before, in place of this one."""


@dataclass(frozen=True, slots=True)
class Counter:
    """Asks for a new draft, from a changed playbook. By default every clause is reopened."""

    playbook: Any = field(repr=False)
    """A `Playbook`, a mapping or a file."""
    reopen: Collection[str] | None = None


Approval = bool | Hold | Counter
Approve = Callable[[Draft], Approval | Awaitable[Approval]]
