"""`--set KEY=VALUE`: another value for a setting, for this run only."""

from collections.abc import Sequence
from typing import TypeVar, cast

from comity_contracts.deal import Deal, Settings
from comity_contracts.model import validate
from comity_contracts.problems import BadInput, Problems, quoted

T = TypeVar("T", bound=Deal | Settings)


def with_settings(original: T, assignments: Sequence[str]) -> T:
    """A copy of a scenario, a deal or settings. Of two values for a key, the later one holds."""
    if not assignments:
        return original
    if isinstance(original, Deal):
        settings = with_settings(original.settings, assignments)
        return cast(T, original.model_copy(update={"settings": settings}))
    values: dict[str, object] = dict(original)
    problems = Problems()
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if equals:
            values[key.strip().lower().removeprefix("settings.").replace("-", "_")] = value
        else:
            problems.add((), f"{quoted(assignment)} is not KEY=VALUE, as in max_rounds=9")
    with problems.caught():
        settings = validate(Settings, values)
    if problems:
        raise BadInput([problem._replace(source="--set") for problem in problems])
    return cast(T, settings)
