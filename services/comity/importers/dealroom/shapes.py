"""Dealroom's files, under Dealroom's own names for their fields.

Clauses, options and entries are validated one at a time. So a faulty one hides no fault of another,
and checking can stop early in a file that is all faults.
"""

from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from comity_contracts.limits import MAX_CLAUSES, MAX_OPTIONS
from comity_contracts.model import STOP_AT_FIRST_FAULT, Model
from comity_contracts.numbers import Exact
from comity_contracts.problems import quoted

ANY_LANGUAGE = ""
EVERY_CLAUSE = "*"


def _by_language(text: object) -> object:
    if isinstance(text, list):
        raise ValueError("must be text, or a mapping from languages to text")
    return text if isinstance(text, dict) else {ANY_LANGUAGE: text}


Text = Annotated[dict[str, str | None], BeforeValidator(_by_language)] | None
Bias = Annotated[Decimal, Exact(-1, 1)] | None
Order = Annotated[Decimal, Exact()] | None
OneToFive = Annotated[int, Exact(1, 5, whole=True)]


class Part(Model):
    """A part of a template. Fields beyond those named are kept, so that a note can list them."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _no_field_is_miswritten(self) -> Self:
        known = _fields_by_letters(type(self))
        for name in self.model_extra or ():
            if meant := known.get(_letters(name)):
                raise ValueError(f"has the field {quoted(name)}; write it as {quoted(meant)}")
        return self


def _letters(name: str) -> str:
    return name.strip().lower().replace("_", "")


@cache
def _fields_by_letters(part: type[Part]) -> dict[str, str]:
    return {_letters(name): name for name in part.model_fields}


class Biases(Model):
    partyA: Bias = None
    partyB: Bias = None


class Jurisdiction(Part):
    available: bool = True


class TemplateOption(Part):
    id: str | None = None
    code: str | None = None
    order: Order = None
    label: Text = None
    plainDescription: Text = None
    legalText: Text = None
    biasPartyA: Bias = None
    biasPartyB: Bias = None
    bias: Biases | None = None
    jurisdictionConfig: dict[str, Jurisdiction] | None = None


class TemplateClause(Part):
    id: str
    order: Order = None
    title: Text = None
    plainDescription: Text = None
    isRequired: bool = True
    options: list[Any] = Field(min_length=1, max_length=MAX_OPTIONS)


class Template(Part):
    """A `clauses.json`."""

    contractType: str | None = None
    displayName: Text = None
    description: Text = None
    clauses: list[Any] = Field(min_length=1, max_length=MAX_CLAUSES)


class Parameter(Part):
    """A value that fills `[token]` in the texts of the clause that `scope` names."""

    id: str
    token: str
    scope: str = EVERY_CLAUSE
    type: str = "text"
    label: Text = None
    hint: Text = None


class Parameters(Part):
    """A `parameters.json`."""

    parameters: Annotated[list[Parameter], STOP_AT_FIRST_FAULT] = Field(max_length=MAX_CLAUSES)


class PlaybookEntry(Model):
    """Takes no unknown field, which could be a misspelt red line."""

    clauseId: str
    preferredOptionId: str
    priority: OneToFive = 3
    flexibility: OneToFive = 3
    isRedLine: bool = False
    acceptableOptions: Annotated[list[str], Field(max_length=MAX_OPTIONS)] | None = None
    notes: str | None = None
    # Dealroom adds these when it stores a playbook.
    id: Any = None
    playbookId: Any = None
    createdAt: Any = None
    updatedAt: Any = None


class AgentPlaybook(Part):
    contractType: str | None = None
    governingLaw: str | None = None
    entries: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_CLAUSES)
