"""The public part of a negotiation: who takes part, what is at issue, and how it is decided."""

from collections.abc import Mapping, Set
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from comity_contracts.limits import MAX_CLAUSES, MAX_OPTIONS, MAX_PARTIES, MAX_ROUNDS
from comity_contracts.model import VERSION, Model, Version
from comity_contracts.numbers import Exact

Policy = Literal["stake", "pareto", "maxmin"]
Seconds = Annotated[Decimal, Exact(most=10**9, positive=True)]


class Option(Model):
    """One wording of a choice. Its bias, per party, is positive where it favours that party."""

    id: str
    label: str | None = None
    text: str | None = None
    description: str | None = None
    bias: dict[str, Annotated[Decimal, Exact(-1, 1)]] | None = None


_SPELLED_OUT = (dict, Option, Mapping)


def _spell_out_options(options: object) -> object:
    if isinstance(options, Set):
        raise ValueError("must be a list, as a set has no order")
    if not isinstance(options, list | tuple | range):
        return options
    if len(options) > MAX_OPTIONS:
        raise ValueError(f"has {len(options)} entries, and the limit is {MAX_OPTIONS}")
    return [option if isinstance(option, _SPELLED_OUT) else {"id": option} for option in options]


Options = Annotated[
    list[Option],
    Field(min_length=1),
    BeforeValidator(_spell_out_options, json_schema_input_type=list[Option | str | float]),
]


class Clause(Model):
    """A choice, which has `options`, or a number, which has `min` and `max`."""

    id: str
    label: str | None = None
    text: str | None = None
    description: str | None = None
    unit: str | None = None
    options: Options | None = None
    ordered: bool = True
    min: Annotated[Decimal, Exact()] | None = None
    max: Annotated[Decimal, Exact()] | None = None
    step: Annotated[Decimal, Exact(positive=True)] | None = None


def _lower_case(word: object) -> object:
    return word.strip().lower() if isinstance(word, str) else word


class Settings(Model):
    """How a deal is decided."""

    policy: Annotated[Policy, BeforeValidator(_lower_case)] = "stake"
    max_rounds: Annotated[int, Exact(0, MAX_ROUNDS, whole=True)] = 500
    similar_stakes: Annotated[Decimal, Exact(positive=True)] = Decimal("0.10")
    swing_margin: Annotated[Decimal, Exact(0)] = Decimal("0.25")
    fairness_gap: Annotated[Decimal, Exact(0)] = Decimal(15)
    join_timeout: Seconds = Decimal(300)
    round_timeout: Seconds = Decimal(60)


def _empty_as_defaults(settings: object) -> object:
    return {} if settings is None else settings


class Deal(Model):
    """What the parties negotiate. Everybody sees it."""

    version: Version = VERSION
    title: str | None = None
    description: str | None = None
    parties: list[str] = Field(min_length=2, max_length=MAX_PARTIES)
    clauses: list[Clause] = Field(min_length=1, max_length=MAX_CLAUSES)
    settings: Annotated[Settings, BeforeValidator(_empty_as_defaults)] = Field(
        default_factory=Settings
    )

    def as_data(self, *, wording: bool = True) -> dict[str, Any]:
        """The deal alone, ready for JSON. Without `wording`, only what the rules read."""
        return self.model_dump(
            mode="json",
            exclude_none=True,
            include=set(Deal.model_fields) if wording else _DECISIVE,
        )


_DECISIVE: dict[str, Any] = {
    "version": True,
    "parties": True,
    "settings": True,
    "clauses": {
        "__all__": {
            **dict.fromkeys(("id", "ordered", "min", "max", "step"), True),
            "options": {"__all__": {"id", "bias"}},
        }
    },
}
