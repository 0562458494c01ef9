"""A GeniusWeb profile, under GeniusWeb's own names for its fields."""

from decimal import Decimal
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field

from comity_contracts.limits import MAX_CLAUSES, MAX_OPTIONS
from comity_contracts.model import STOP_AT_FIRST_FAULT, Model
from comity_contracts.numbers import Exact

Number = Annotated[Decimal, Exact()]
Utility = Annotated[Decimal, Exact(0, 1)]


class Range(Model):
    low: Number
    high: Number
    step: Annotated[Decimal, Exact(positive=True)]


def _by_name(range: object) -> object:
    if isinstance(range, list) and len(range) == len(Range.model_fields):
        return dict(zip(Range.model_fields, range, strict=True))
    return range


class ValueSet(Model):
    values: Annotated[list[str], Field(min_length=1, max_length=MAX_OPTIONS)] | None = None
    range: Annotated[Range | None, BeforeValidator(_by_name)] = None


class Domain(Model):
    name: str
    issuesValues: Annotated[dict[str, ValueSet], STOP_AT_FIRST_FAULT] = Field(
        min_length=1, max_length=MAX_CLAUSES
    )


class DiscreteUtilities(Model):
    valueUtilities: dict[str, Utility]


class NumberUtilities(Model):
    lowValue: Number
    lowUtility: Utility
    highValue: Number
    highUtility: Utility


class Utilities(Model):
    """Each kind has two names, by the version of GeniusWeb that wrote it."""

    discreteutils: DiscreteUtilities | None = Field(
        None, validation_alias=AliasChoices("discreteutils", "DiscreteValueSetUtilities")
    )
    numberutils: NumberUtilities | None = Field(
        None, validation_alias=AliasChoices("numberutils", "NumberValueSetUtilities")
    )


class Bid(Model):
    issuevalues: dict[str, str]


class Profile(Model):
    """Takes no unknown field, which could be a misspelt reservation bid."""

    name: str | None = None
    domain: Domain
    issueUtilities: Annotated[dict[str, Utilities], STOP_AT_FIRST_FAULT]
    issueWeights: dict[str, Annotated[Decimal, Exact(0)]]
    reservationBid: Bid | None = None
