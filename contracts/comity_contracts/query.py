"""What a strategy is asked, in the deal's own values: a `Decimal`, a `date` or an option's id."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

from pydantic import BeforeValidator, Field

from comity_contracts.model import OPEN_ENDED, Sealed, Tolerant

AskReason = Literal["overlap", "flexibility", "distance", "concessions"]
Milliseconds = Annotated[int, Field(description="Milliseconds since 1970, by the broker's clock.")]

PointValue = TypeVar("PointValue", Decimal, date, str)


class Range(NamedTuple, Generic[PointValue]):
    """Every point from `low` to `high`, both included."""

    low: PointValue
    high: PointValue

    def __contains__(self: "Range[Any]", value: Any) -> bool:
        if isinstance(self.low, str):
            raise TypeError(
                "a range of text does not know its order; for a choice, use `in ask.options_in(…)`"
            )
        # A float counts as the decimal that it prints as.
        low, high, point = (Decimal(str(x)) if isinstance(x, float) else x for x in (*self, value))
        return bool(low <= point <= high)


class OwnPosition(Tolerant, Generic[PointValue]):
    """The asked party's position, with its defaults filled in."""

    prefer: PointValue = Field(description="The one point that the party aims at.")
    preference: Range[PointValue] | None = Field(
        None, description="Set if more points than that suit the party fully."
    )
    firmness: int
    priority: Decimal
    min: PointValue = Field(description="The lowest acceptable point.")
    max: PointValue = Field(description="The highest acceptable point.")
    acceptable: list[str] | None = Field(None, description="Set if options between are ruled out.")

    def __repr_args__(self) -> list[tuple[None, object]]:
        return [(None, Sealed("one clause"))]


# Pickle finds a class by name, and pydantic names one only if it is first made at the top level.
_OWN_POSITIONS: Any = OwnPosition[Decimal], OwnPosition[date], OwnPosition[str]


class _Ask(Tolerant, Generic[PointValue]):
    clause: str
    reason: Annotated[AskReason, OPEN_ENDED] = Field(description="Why this party should concede.")
    offer: Range[PointValue] = Field(description="The party's offer so far. An answer contains it.")
    suggested: Range[PointValue] = Field(
        description="One step wider. It may pass the party's limits."
    )
    built_in: Range[PointValue] = Field(
        description="What the built-in strategy offers.",
        repr=False,  # it may end at a limit
    )
    offers: dict[str, Range[PointValue]] = Field(description="Every party's public offer.")
    position: OwnPosition[PointValue]


class NumberAsk(_Ask[Decimal]):
    """A concession asked for on a number."""

    kind: Literal["number"] = "number"
    min: Decimal
    max: Decimal
    step: Decimal


class DateAsk(_Ask[date]):
    """A concession asked for on a date."""

    kind: Literal["date"] = "date"
    min: date
    max: date
    step: int = Field(description="In days.")


class ChoiceAsk(_Ask[str]):
    """A concession asked for on an ordered choice."""

    kind: Literal["choice"] = "choice"
    options: list[str]

    def options_in(self, offer: tuple[str, str]) -> list[str]:
        """Those from one end of a range to the other, in the clause's order."""
        low, high = map(self.options.index, offer)
        return self.options[low : high + 1]


Ask = NumberAsk | DateAsk | ChoiceAsk


def _known(asks: object) -> object:
    """A later release may add kinds of clause. An offer that is left out becomes final."""
    if not isinstance(asks, list):
        return asks
    kinds = None, "number", "date", "choice"
    return [ask for ask in asks if not isinstance(ask, dict) or ask.get("kind") in kinds]


class Query(Tolerant):
    """One round's request to one party: widen your offer on these clauses."""

    negotiation: str
    metadata: dict[str, str] = {}
    party: str
    round: int = Field(description="From 1. The answer repeats it.")
    deadline: Milliseconds
    agents: dict[str, str] = Field(
        {}, description="Who plays each party. A coordinator of release 0.1.0 leaves it out."
    )
    asks: Annotated[list[Annotated[Ask, Field(discriminator="kind")]], BeforeValidator(_known)]
