"""A deal's or a playbook's requirements, checked against the clauses."""

from collections.abc import Sequence
from dataclasses import dataclass

from comity_contracts.ids import Ids
from comity_contracts.problems import Problems
from comity_contracts.requirement import Requirement, requirement_text
from comity_engine.points.clause import Number, PointClause
from comity_engine.points.conditions import AnyOf, Combined, Condition
from comity_engine.points.expressions import Expressions
from comity_engine.points.parser import parse
from comity_engine.points.sets import Points, between


@dataclass(slots=True, repr=False)
class PointRequirement:
    text: str
    condition: Condition
    clauses: list[int]
    """Those that it names."""

    def binds(
        self, terms: Combined, index: int, clause: PointClause, limits: Points | None
    ) -> bool:
        """Whether it rules out a next step of one term, or another option, within some limits."""
        at, moved = terms[index], list(terms)
        points = limits or range(clause.last + 1)
        for moved[index] in (
            between(points, at - 1, at + 1) if isinstance(clause, Number) else points
        ):
            if not self.condition.holds(moved):
                return True
        return False


def all_met(requirements: Sequence[PointRequirement], points: Combined) -> bool:
    return not requirements or all(each.condition.holds(points) for each in requirements)


def named_clauses(requirements: Sequence[PointRequirement]) -> list[int]:
    return sorted({clause for requirement in requirements for clause in requirement.clauses})


def point_requirements(
    written: Sequence[Requirement] | None,
    ids: Ids,
    clauses: Sequence[PointClause],
    problems: Problems,
) -> list[PointRequirement]:
    requirements = []
    for index, requirement in enumerate(written or ()):
        expressions, conditions = Expressions(ids, clauses), []
        texts: dict[tuple[str, ...], str] = (
            {(): requirement}
            if isinstance(requirement, str)
            else {("if",): requirement["if"], ("then",): requirement["then"]}
        )
        for place, text in texts.items():
            with problems.caught("require", index, *place):
                conditions.append(parse(text, expressions))
        if len(conditions) == len(texts):
            *guard, then = conditions
            condition = AnyOf([guard[0].opposite(), then]) if guard else then
            named = sorted(expressions.named)
            requirements.append(PointRequirement(requirement_text(requirement), condition, named))
    return requirements
