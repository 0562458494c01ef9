"""What happened in a negotiation, in the deal's own values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from comity_contracts.query import AskReason, Range


@dataclass(frozen=True, slots=True)
class AskSent:
    """A party was asked to widen its offer on a clause."""

    round: int
    party: str
    clause: str
    reason: AskReason
    offer: Range[Any]
    """Its offer until then."""
    suggested: Range[Any]


@dataclass(frozen=True, slots=True)
class AnswerGiven:
    """A party answered an ask, by its own strategy or the built-in one."""

    round: int
    party: str
    clause: str
    offer: Range[Any]
    final: bool
    """Whether the offer stayed as it was, and so became final."""


@dataclass(frozen=True, slots=True)
class DeadlineMissed:
    """A party did not answer in time, so its offers became final. In round 0 it did not join."""

    round: int
    party: str


@dataclass(frozen=True, slots=True)
class PartyLeft:
    """A party declined or withdrew."""

    round: int
    party: str


History = tuple[AskSent | AnswerGiven | DeadlineMissed | PartyLeft, ...]


@dataclass(slots=True, eq=False, repr=False)
class LazyHistory:
    """Most histories are never read, so one is worked out only on request."""

    work_out: Callable[[], History]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self.work_out(),)  # what it is worked out from holds sealed playbooks
