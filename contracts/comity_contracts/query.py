"""What a strategy is asked, in the deal's own values: a `Decimal`, a `date` or an option's id."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

from pydantic import BeforeValidator, Field

from comity_contracts.model import OPEN_ENDED, Tolerant

AskReason = Literal["overlap", "flexibility", "distance", "concessions"]

PointValue = TypeVar("PointValue", Decimal, date, str)


class Range(NamedTuple, Generic[PointValue]):
    """Every point from `low` to `high`, both included."""

    low: PointValue
    high: PointValue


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


class _Ask(Tolerant, Generic[PointValue]):
    clause: str
    reason: Annotated[AskReason, OPEN_ENDED] = Field(description="Why this party should concede.")
    offer: Range[PointValue] = Field(description="The party's offer so far. An answer contains it.")
    suggested: Range[PointValue] = Field(
        description="One step wider. It may pass the party's limits."
    )
    built_in: Range[PointValue] = Field(description="What the built-in strategy offers.")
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
    asks: Annotated[list[Annotated[Ask, Field(discriminator="kind")]], BeforeValidator(_known)]
