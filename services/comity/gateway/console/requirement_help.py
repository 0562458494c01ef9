"""What a person needs to write a requirement for one deal: its clauses' ids, and an example."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from comity.report.wording import Wording
from comity_engine import Number

_LISTED_OPTIONS = 8
_is_plain_word = re.compile(r"(?!(and|or|not|in)\Z)[^\W\d]\w*", re.IGNORECASE).fullmatch


@dataclass(slots=True)
class NamedClause:
    label: str
    id: str
    """As a requirement spells it, like the options."""
    options: list[str]
    options_left_out: int


@dataclass(slots=True)
class RequirementHelp:
    clauses: list[NamedClause]
    comparisons: list[str]
    """Up to two valid ones, each about another clause."""


def requirement_help(wordings: Sequence[Wording]) -> RequirementHelp:
    clauses, comparisons = [], []
    for wording in wordings:
        line = wording.line
        if "`" in line.id:  # the grammar has no way to name it
            continue
        id = line.id if _is_plain_word(line.id) else f"`{line.id}`"
        if isinstance(line, Number):
            clauses.append(NamedClause(wording.label, id, [], 0))
            comparisons.append(f"{id} <= {line.value(line.last // 2)}")
            continue
        names = line.options.names
        options = [_in_quotes(name) for name in names[:_LISTED_OPTIONS] if not {*"'\""} <= {*name}]
        clauses.append(NamedClause(wording.label, id, options, len(names) - len(options)))
        comparisons += [f"{id} != {option}" for option in options[:1]]
    return RequirementHelp(clauses, comparisons[:2])


def _in_quotes(option: str) -> str:
    return f'"{option}"' if "'" in option else f"'{option}'"
