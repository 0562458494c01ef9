"""What a strategy is asked, in the deal's own values: `Decimal` for numbers, ids for options."""

from decimal import Decimal
from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

from pydantic import ConfigDict, Field

from comity_contracts.model import Model

AskReason = Literal["overlap", "flexibility", "distance", "concessions"]

Value = TypeVar("Value", Decimal, str)


class Range(NamedTuple, Generic[Value]):
    """Every point from `low` to `high`, both included."""

    low: Value
    high: Value


class OwnPosition(Model, Generic[Value]):
    """The asked party's position, with its defaults filled in."""

    model_config = ConfigDict(extra="ignore")

    prefer: Value
    firmness: int
    priority: Decimal
    min: Value = Field(description="The lowest acceptable point.")
    max: Value = Field(description="The highest acceptable point.")
    acceptable: list[str] | None = Field(None, description="Set if options between are ruled out.")


class _Ask(Model, Generic[Value]):
    model_config = ConfigDict(extra="ignore")

    clause: str
    reason: AskReason = Field(description="What singled this party out to concede.")
    offer: Range[Value] = Field(description="The party's offer so far. An answer contains it.")
    suggested: Range[Value] = Field(description="One step wider. It may pass the party's limits.")
    built_in: Range[Value] = Field(description="What the built-in strategy offers.")
    offers: dict[str, Range[Value]] = Field(description="Every party's public offer.")
    position: OwnPosition[Value]


class NumberAsk(_Ask[Decimal]):
    """A concession asked for on a number."""

    kind: Literal["number"] = "number"
    min: Decimal
    max: Decimal
    step: Decimal


class ChoiceAsk(_Ask[str]):
    """A concession asked for on an ordered choice."""

    kind: Literal["choice"] = "choice"
    options: list[str]


Ask = NumberAsk | ChoiceAsk


class Query(Model):
    """One round's request to one party: widen your offer on these clauses."""

    model_config = ConfigDict(extra="ignore")

    negotiation: str
    metadata: dict[str, str] = {}
    party: str
    round: int = Field(description="From 1. The answer repeats it.")
    asks: list[Annotated[Ask, Field(discriminator="kind")]]
