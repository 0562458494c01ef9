"""What happened in a negotiation, in the deal's own values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from comity_contracts.query import AskReason, Range

DraftAnswerKind = Literal["accept", "reject", "hold", "counter"]


def _brief_repr(happening: Any) -> str:
    """Without the fields that are unset, such as a tender's in any other negotiation."""
    values = {each.name: getattr(happening, each.name) for each in fields(happening)}
    shown = (f"{name}={value!r}" for name, value in values.items() if value is not None)
    return f"{type(happening).__name__}({', '.join(shown)})"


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
    draft: int | None = None
    """Set if what it left unanswered was a draft, which ends the negotiation."""
    candidate: str | None = None

    __repr__ = _brief_repr


@dataclass(frozen=True, slots=True)
class PartyLeft:
    """A party declined or withdrew."""

    round: int
    party: str
    candidate: str | None = None

    __repr__ = _brief_repr


@dataclass(frozen=True, slots=True)
class DraftSent:
    """Terms went to the parties that joined subject to approval."""

    draft: int
    terms: Mapping[str, str]
    repeats: int | None
    """The earlier draft that this one sends again."""
    winner: str | None = None

    __repr__ = _brief_repr


@dataclass(frozen=True, slots=True)
class DraftAnswered:
    draft: int
    party: str
    answer: DraftAnswerKind
    candidate: str | None = None

    __repr__ = _brief_repr


Happening = AskSent | AnswerGiven | DeadlineMissed | PartyLeft | DraftSent | DraftAnswered
History = tuple[Happening, ...]


@dataclass(slots=True, eq=False, repr=False)
class LazyHistory:
    """Most histories are never read, so one is worked out only on request."""

    work_out: Callable[[], History]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self.work_out(),)  # what it is worked out from holds sealed playbooks
