"""Requirements as they are written. The engine parses them, and nothing executes them."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field
from typing_extensions import TypedDict

from comity_contracts.limits import MAX_REQUIREMENT_CHARACTERS, MAX_REQUIREMENTS
from comity_contracts.model import one_cause

Conditional = TypedDict(
    "Conditional",
    {
        "if": Annotated[str, Field(description="When it applies, such as months > 18.")],
        "then": Annotated[str, Field(description="What must then hold, such as price <= 46.")],
    },
)
Conditional.__doc__ = "A requirement, `then`, that holds only for terms that meet `if`."

Requirement = Annotated[
    str | Conditional,
    one_cause("must be a comparison such as price <= 50, or a mapping with just `if` and `then`"),
]


def requirement_text(requirement: Requirement) -> str:
    """On one line, for people."""
    if not isinstance(requirement, str):
        requirement = f"if {requirement['if']}, then {requirement['then']}"
    return " ".join(requirement.split())


def _as_list(requirements: object) -> object:
    if isinstance(requirements, str | Mapping):
        raise ValueError("must be a list; in YAML, start each requirement with '- '")
    if isinstance(requirements, list | tuple) and len(requirements) > MAX_REQUIREMENTS:
        raise ValueError(f"has {len(requirements)} entries, and the limit is {MAX_REQUIREMENTS}")
    return requirements


def _within_limit(requirements: list[Requirement] | None) -> list[Requirement] | None:
    size = sum(
        len(each) if isinstance(each, str) else len(each["if"]) + len(each["then"])
        for each in requirements or ()
    )
    if size > MAX_REQUIREMENT_CHARACTERS:
        limit = f"the limit is {MAX_REQUIREMENT_CHARACTERS:,} for all of them together"
        raise ValueError(f"has {size:,} characters, and {limit}")
    return requirements or None


Requirements = Annotated[
    Annotated[list[Requirement], Field(max_length=MAX_REQUIREMENTS)] | None,
    BeforeValidator(_as_list),
    AfterValidator(_within_limit),
]
