"""Dealroom's files, under Dealroom's own names for their fields."""

from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from comity_contracts.limits import MAX_CLAUSES, MAX_OPTIONS
from comity_contracts.model import Model
from comity_contracts.numbers import Exact

ANY_LANGUAGE = ""


def _by_language(text: object) -> object:
    if isinstance(text, list):
        raise ValueError("must be text, or a mapping from languages to text")
    return text if isinstance(text, dict) else {ANY_LANGUAGE: text}


Text = Annotated[dict[str, str | None], BeforeValidator(_by_language)]
Bias = Annotated[Decimal, Exact(-1, 1)] | None
Order = Annotated[Decimal, Exact()] | None
OneToFive = Annotated[int, Exact(1, 5, whole=True)]


class Part(Model):
    """A part of a template. Fields beyond those named are kept, so that a note can list them."""

    model_config = ConfigDict(extra="allow")


class Biases(Model):
    partyA: Bias = None
    partyB: Bias = None


class Jurisdiction(Part):
    available: bool = True


class Option(Part):
    id: str | None = None
    code: str | None = None
    order: Order = None
    label: Text = {}
    plainDescription: Text = {}
    legalText: Text = {}
    biasPartyA: Bias = None
    biasPartyB: Bias = None
    bias: Biases | None = None
    jurisdictionConfig: dict[str, Jurisdiction] | None = None


class Clause(Part):
    id: str
    order: Order = None
    title: Text = {}
    plainDescription: Text = {}
    isRequired: bool = True
    options: list[Option] = Field(min_length=1, max_length=MAX_OPTIONS)


class Template(Part):
    """A `clauses.json`."""

    contractType: str | None = None
    displayName: Text = {}
    description: Text = {}
    clauses: list[Clause] = Field(min_length=1, max_length=MAX_CLAUSES)


class Entry(Model):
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
    """Each is checked by itself, so that one faulty entry hides no other's faults."""
