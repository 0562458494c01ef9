"""The sealed part of a negotiation: what each party wants, and what it will never sign."""

from collections.abc import Mapping
from decimal import Decimal
from operator import not_
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from comity_contracts.dates import date_as_text
from comity_contracts.deal import Deal, Description
from comity_contracts.limits import MAX_CANDIDATES, MAX_CLAUSES, MAX_OPTIONS, MAX_PARTIES
from comity_contracts.model import STOP_AT_FIRST_FAULT, Model, Sealed, one_cause
from comity_contracts.numbers import Exact
from comity_contracts.requirement import Requirements
from comity_contracts.versions import FILE_VERSION, FileVersion


def _in_order(ends: object) -> object:
    if not isinstance(ends, list | tuple):
        raise ValueError("has no order")
    return ends


Percent = Annotated[Decimal, Exact(0, 100)]
Value = Annotated[str, BeforeValidator(date_as_text)]
"""An option's id, a number or a date."""
Preference = Annotated[
    Value | Annotated[tuple[Value, Value], BeforeValidator(_in_order)],
    one_cause("must be one value, or a range of two such as [150, 175]"),
]


class Position(Model):
    """A party's stand on one clause. `prefer`, `min` and `max` name options, numbers or dates."""

    prefer: Preference | None = Field(
        None, description="The first choice, or a number's range [low, high]. Optional with scores."
    )
    firmness: Annotated[int, Exact(1, 5, whole=True)] | None = Field(
        None, description="From 1 (goes all the way) to 5 (never moves). By default 3."
    )
    priority: Annotated[Decimal, Exact(0)] = Field(
        Decimal(1), description="The clause's weight in the party's overall satisfaction."
    )
    acceptable: Annotated[list[str], Field(min_length=1, max_length=MAX_OPTIONS)] | None = Field(
        None, description="The only options that the party will sign."
    )
    min: Value | None = Field(None, description="The lowest number or option that it will sign.")
    max: Value | None = Field(None, description="The highest number or option that it will sign.")
    scores: Annotated[dict[str, Percent], Field(max_length=MAX_OPTIONS)] | None = Field(
        None, description="For a choice: its satisfaction with every option, 0 to 100."
    )

    def __repr_args__(self) -> list[tuple[None, object]]:
        return [(None, Sealed("one clause"))]


_SPELLED_OUT = (dict, Position, Mapping)


def _spell_out_positions(positions: object) -> object:
    if not isinstance(positions, Mapping):
        return positions
    if len(positions) > MAX_CLAUSES:
        raise ValueError(f"has {len(positions)} entries, and the limit is {MAX_CLAUSES}")
    return {
        clause: position if isinstance(position, _SPELLED_OUT) else {"prefer": position}
        for clause, position in positions.items()
    }


class Playbook(Model):
    """One party's positions on every clause. Only its owner and the mediator see it."""

    version: FileVersion = FILE_VERSION
    description: Description = None
    walk_away: Percent | None = Field(
        None, description="The least overall satisfaction, 0 to 100, that the party signs for."
    )
    require: Requirements = Field(None, description="What any agreement must meet. It is sealed.")
    positions: Annotated[
        dict[str, Position],
        STOP_AT_FIRST_FAULT,
        BeforeValidator(
            _spell_out_positions, json_schema_input_type=dict[str, Position | Preference | float]
        ),
    ] = Field(description="By clause: a position, or just what the party prefers.")

    def as_data(self) -> dict[str, Any]:
        """What the rules read, ready for JSON."""
        return self.model_dump(mode="json", exclude_none=True, exclude={"description"})

    def past_budget(self, budget_bytes: int) -> str | None:
        """Why it is too large for a deal that leaves so much for each playbook, if it is."""
        size = len(self.model_dump_json(exclude_none=True, exclude={"description"}).encode())
        if size <= budget_bytes:
            return None
        return f"playbook: takes {size:,} bytes, and this deal leaves {budget_bytes:,} for each"

    def __repr_args__(self) -> list[tuple[None, object]]:
        count = len(self.positions)
        return [(None, Sealed("one clause" if count == 1 else f"{count} clauses"))]


class ScenarioFile(Deal):
    """A deal with every party's playbook."""

    playbooks: Annotated[dict[str, Playbook], STOP_AT_FIRST_FAULT] = Field(
        max_length=MAX_PARTIES, description="By party."
    )
    candidates: dict[
        str,
        Annotated[
            dict[str, Playbook], STOP_AT_FIRST_FAULT, Field(min_length=1, max_length=MAX_CANDIDATES)
        ],
    ] = Field(
        {},
        max_length=1,
        description="For a tender, in place of one party's playbook: its candidates', by name.",
        exclude_if=not_,
    )
