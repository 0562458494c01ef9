"""The public part of a negotiation: who takes part, what is at issue, and how it is decided."""

from collections.abc import Mapping, Set
from datetime import date
from decimal import Decimal
from functools import lru_cache
from operator import not_
from typing import Annotated, Any, Literal, Protocol

from pydantic import BeforeValidator, Field

from comity_contracts.dates import ExactOrDate
from comity_contracts.limits import MAX_CLAUSES, MAX_DRAFTS, MAX_OPTIONS, MAX_PARTIES, MAX_ROUNDS
from comity_contracts.model import STOP_AT_FIRST_FAULT, Model
from comity_contracts.numbers import Exact
from comity_contracts.requirement import Requirements
from comity_contracts.versions import FILE_VERSION, FileVersion

Policy = Literal["stake", "pareto", "maxmin"]
Seconds = Annotated[Decimal, Exact(most=10**9, positive=True, in_thousands=True)]
Label = Annotated[str | None, Field(description="A name for people, shown in place of the id.")]
Text = Annotated[
    str | None, Field(description="The contract's wording. `{id}` stands for that clause's term.")
]
Description = Annotated[str | None, Field(description="A note for people. The rules ignore it.")]


class Option(Model):
    """One wording of a choice. Its bias, per party, is positive where it favours that party."""

    id: str = Field(description="How playbooks and results name the option.")
    label: Label = None
    text: Text = None
    description: Description = None
    bias: dict[str, Annotated[Decimal, Exact(-1, 1)]] | None = Field(
        None, description="By party, from -1 (against it) to 1 (in its favour). Missing is 0."
    )


_SPELLED_OUT = (dict, Option, Mapping)


def _spell_out_options(options: object) -> object:
    if isinstance(options, Set):
        raise ValueError("must be a list, as a set has no order")
    if not isinstance(options, list | tuple | range):
        return options
    if len(options) > MAX_OPTIONS:
        raise ValueError(f"has {len(options)} entries, and the limit is {MAX_OPTIONS}")
    return [option if isinstance(option, _SPELLED_OUT) else _named(option) for option in options]


def _named(id: object) -> object:
    is_plain = isinstance(id, str) and len(id) < 100 and id.isprintable()
    return _shared_option(id) if is_plain else {"id": id}


@lru_cache(maxsize=4096)
def _shared_option(id: str) -> Option:
    """Bare ids recur from clause to clause, and a million options would otherwise take 500 MB."""
    return Option(id=id)


Options = Annotated[
    list[Option],
    STOP_AT_FIRST_FAULT,
    Field(min_length=1),
    BeforeValidator(_spell_out_options, json_schema_input_type=list[Option | str | float]),
]


class Clause(Model):
    """A choice, which has `options`, or a number or a date, which has `min` and `max`."""

    id: str = Field(description="How playbooks and results name the clause.")
    label: Label = None
    text: Text = None
    description: Description = None
    unit: str | None = Field(None, description="What a number counts, such as EUR per seat.")
    options: Options | None = Field(None, description="A choice's options, or their ids, in order.")
    ordered: bool = Field(True, description="False if no option lies between any two others.")
    min: Annotated[Decimal | date, ExactOrDate()] | None = Field(
        None, description="A number's lowest value, or a date's first day."
    )
    max: Annotated[Decimal | date, ExactOrDate()] | None = Field(
        None, description="The highest value or last day: a whole number of steps above `min`."
    )
    step: Annotated[Decimal, Exact(positive=True)] | None = Field(
        None, description="The distance between points, in days for a date. By default 1."
    )


def _lower_case(word: object) -> object:
    return word.strip().lower() if isinstance(word, str) else word


# Agents of 0.1.0 refuse a deal that names a later setting, so one at its default is left out.
_RIGIDITY_COST, APPROVAL_TIMEOUT, USUAL_DRAFTS = Decimal(15), Decimal(604_800), 3


class Settings(Model):
    """How a deal is decided."""

    policy: Annotated[Policy, BeforeValidator(_lower_case)] = Field(
        "stake", description="The stake rules alone, or followed by a search for better terms."
    )
    max_rounds: Annotated[int, Exact(0, MAX_ROUNDS, whole=True, in_thousands=True)] = Field(
        500, description="The most rounds of concessions. With 0, resolution alone decides."
    )
    similar_stakes: Annotated[Decimal, Exact(positive=True)] = Field(
        Decimal("0.10"), description="The least margin of stake that makes a party the leader."
    )
    swing_margin: Annotated[Decimal, Exact(0)] = Field(
        Decimal("0.25"), description="A clause with a margin below this plus rigidity may flip."
    )
    fairness_gap: Annotated[Decimal, Exact(0)] = Field(
        Decimal(15), description="The gap in standing above which the fairness pass acts."
    )
    rigidity_cost: Annotated[Decimal, Exact(0)] = Field(
        _RIGIDITY_COST,
        description="What the fairness pass charges for each point of mean firmness above 3.",
        exclude_if=_RIGIDITY_COST.__eq__,
    )
    join_timeout: Seconds = Field(Decimal(300), description="Seconds for all parties to join.")
    round_timeout: Seconds = Field(Decimal(60), description="Seconds to answer in a round.")
    approval_timeout: Seconds = Field(
        APPROVAL_TIMEOUT,
        description="Seconds to answer a draft.",
        exclude_if=APPROVAL_TIMEOUT.__eq__,
    )
    max_drafts: Annotated[int, Exact(1, MAX_DRAFTS, whole=True)] = Field(
        USUAL_DRAFTS,
        description="Once so many drafts have been sent, nobody may counter.",
        exclude_if=USUAL_DRAFTS.__eq__,
    )
    signatures: bool = Field(
        False, description="Whether every party must accept, with a signature.", exclude_if=not_
    )


class Timeouts(Protocol):
    @property
    def join_timeout(self) -> Decimal: ...
    @property
    def round_timeout(self) -> Decimal: ...
    @property
    def approval_timeout(self) -> Decimal: ...


def deadline_for(phase: str, begun_at: int, timeouts: Timeouts) -> int:
    """The last millisecond for joining, or for answering in a round or a draft."""
    if phase == "approving":
        return begun_at + int(1000 * timeouts.approval_timeout)
    seconds = timeouts.join_timeout if phase == "joining" else timeouts.round_timeout
    return begun_at + int(1000 * seconds)


def _empty_as_defaults(settings: object) -> object:
    return {} if settings is None else settings


class Deal(Model):
    """What the parties negotiate. Everybody sees it."""

    version: FileVersion = FILE_VERSION
    title: str | None = Field(None, description="The deal's name, for people.")
    description: Description = None
    parties: list[str] = Field(
        min_length=2, max_length=MAX_PARTIES, description="The ids of those who negotiate."
    )
    clauses: Annotated[list[Clause], STOP_AT_FIRST_FAULT] = Field(
        min_length=1, max_length=MAX_CLAUSES, description="What is at issue: choices and numbers."
    )
    require: Requirements = Field(None, description="What any agreement must meet, across clauses.")
    settings: Annotated[
        Settings, BeforeValidator(_empty_as_defaults, json_schema_input_type=Settings | None)
    ] = Field(default_factory=Settings, description="How the deal is decided.")

    def as_data(self) -> dict[str, Any]:
        """The deal alone, ready for JSON."""
        return self.model_dump(mode="json", exclude_none=True, exclude={"playbooks", "candidates"})

    def __eq__(self, other: object) -> bool:
        if type(self) is Deal and type(other) is Deal:
            return comparable(self.as_data()) == comparable(other.as_data())
        return super().__eq__(other)


def comparable(data: dict[str, Any]) -> dict[str, Any]:
    """Equal deals' data in one form. The parties' order says nothing, and nor does `step: 1`."""
    clauses = [
        {field: value for field, value in clause.items() if (field, value) != ("step", "1")}
        for clause in data["clauses"]
    ]
    return data | {"parties": sorted(data["parties"]), "clauses": clauses}


_WORDING = {"title", "description", "label", "text", "unit"}


def without_wording(data: dict[str, Any]) -> dict[str, Any]:
    """Of a deal's data, or a clause's, only what the rules read."""
    bare = {field: value for field, value in data.items() if field not in _WORDING}
    if "clauses" in bare:
        bare["clauses"] = list(map(without_wording, bare["clauses"]))
    if "options" in bare:
        bare["options"] = [
            {"id": each["id"], "bias": each["bias"]} if "bias" in each else {"id": each["id"]}
            for each in bare["options"]
        ]
    return bare
