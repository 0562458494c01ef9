"""Where a negotiation stands, and how it ended."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from comity_contracts.history import DeadlineMissed, History, LazyHistory
from comity_contracts.model import OPEN_ENDED, Model, Tolerant, is_unset

Phase = Literal["joining", "rounds", "resolving", "approving", "closed"]
Status = Literal["agreed", "no_deal"]
Reason = Literal[
    "limits",
    "requirements",
    "walk_away",
    "no_bid",
    "not_awarded",
    "declined",
    "withdrawn",
    "rejected",
    "cancelled",
    "timeout",
    "failed",
]
ResolverFailure = Literal["too_large", "error"]
Rule = Literal["unanimous", "limits", "overlap", "balanced", "winner", "compromise", "search"]


class Result(Tolerant):
    """What anybody may know of the end: no stake, limit or satisfaction."""

    negotiation: str
    status: Status
    reason: Annotated[Reason, OPEN_ENDED] | None = None
    blocked: list[str] = Field([], description="The clauses on which limits leave no point.")
    by: list[str] = Field([], description="Who declined, withdrew, rejected or was silent.")
    decline_reason: str | None = Field(
        None, description="What the party that declined said, if anything.", exclude_if=is_unset
    )
    rounds: int
    terms: dict[str, str] = Field({}, description="By clause: an option's id, a decimal or a date.")
    winner: str | None = Field(
        None, description="In a tender, the candidate that has the deal.", exclude_if=is_unset
    )
    proven: bool = Field(
        True, description="False if a search stopped at its bound, so better terms may exist."
    )

    def public(self) -> dict[str, Any]:
        """The fields above, and none that a subclass adds."""
        fields = {name: getattr(self, name) for name in Result.model_fields}
        for name in "decline_reason", "winner":
            if fields[name] is None:
                del fields[name]
        return fields


class ClauseOutcome(Model):
    """Why one clause fell as it did."""

    id: str
    rule: Rule
    converged: bool
    leader: str | None
    flipped_to: str | None
    stakes: dict[str, float]


class Outcome(Result):
    """The end as seen by someone who holds every playbook."""

    satisfaction: dict[str, float] = {}
    clauses: list[ClauseOutcome] = []
    bids: dict[str, float] | None = Field(
        None, description="By candidate that made one, from the highest.", exclude_if=is_unset
    )
    last_award: str | None = Field(
        None, description="The candidate whose draft was open as it ended.", exclude_if=is_unset
    )

    @property
    def history(self) -> History:
        """Every ask and answer, and each missed deadline, in order."""
        history: History | LazyHistory = self.__dict__.get("_history", ())
        if isinstance(history, LazyHistory):
            history = self.__dict__["_history"] = history.work_out()
        return history

    def set_history(self, work_out: Callable[[], History]) -> None:
        """Beside the fields, pydantic copies and pickles it, but neither compares nor dumps it."""
        self.__dict__["_history"] = LazyHistory(work_out)

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        yield from super().__repr_args__()
        if missed := [each for each in self.history if isinstance(each, DeadlineMissed)]:
            yield "missed_deadlines", missed
