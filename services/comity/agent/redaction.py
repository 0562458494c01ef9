"""What is wrong with a playbook, in words fit for a log."""

import re

from comity_contracts.deal import Deal
from comity_contracts.playbook import Playbook, Position
from comity_contracts.problems import BadInput, Problem
from comity_contracts.requirement import Conditional

_QUOTED_TEXT = re.compile(r"(?<!\w)'(.+?)'(?!\w)")


def without_values(error: BadInput, deal: Deal) -> BadInput:
    """Names only fields and clauses, since a slip such as `max:110` makes a key of a value."""
    fields = *Playbook.model_fields, *Position.model_fields, *Conditional.__annotations__
    public = {*fields, *(each.id for each in deal.clauses)}

    def shown(name: str) -> str:
        return name if name in public or not any(map(str.isalnum, name)) else "…"

    return BadInput(
        [
            Problem(
                tuple(step if isinstance(step, int) else shown(step) for step in problem.path),
                _QUOTED_TEXT.sub(lambda match: f"'{shown(match[1])}'", problem.cause),
                source=problem.source,
            )
            for problem in error.problems
        ]
    )
