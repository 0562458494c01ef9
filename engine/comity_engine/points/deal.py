"""A deal in the form that the rules read: parties and clauses by index, values as points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from comity_contracts.deal import Deal, Settings
from comity_contracts.ids import Ids
from comity_contracts.problems import BadInput, Problems, quoted
from comity_contracts.requirement import Requirement
from comity_engine.points.clause import PointClause, point_clause
from comity_engine.points.requirement import PointRequirement, point_requirements


@dataclass(slots=True)
class PointDeal:
    parties: Ids
    """Sorted, so a smaller index is a smaller id and the listed order decides nothing."""
    listed_parties: list[int]
    """The deal's own order, for showing results."""
    clause_ids: Ids
    clauses: list[PointClause]
    settings: Settings
    requirements: list[PointRequirement]
    """The public ones."""

    def offers(self, ranges: Mapping[str, tuple[str, str]]) -> dict[int, tuple[int, int]]:
        """A proposal's, by clause. Raises `BadInput`."""
        offers = {}
        for index, (low, high) in self.clause_ids.all_indexed(ranges, ("offers",)).items():
            clause = self.clauses[index]
            path = "offers", clause.id
            try:
                offers[index] = clause.point(low, path), clause.point(high, path)
            except BadInput as error:
                # An offer is public, so its sender may be told the value that was wrong.
                raise BadInput.at(path, error.problems[0].private_cause) from None
        return offers

    def points(self, terms: Mapping[str, str]) -> list[int]:
        """Terms for every clause, in the deal's order. Raises `BadInput`."""
        problems, points = Problems(), []
        values = self.clause_ids.indexed(terms, ("terms",), problems)
        for index, clause in enumerate(self.clauses):
            if index not in values:
                problems.add(("terms",), f"lacks the clause {quoted(clause.id)}")
                continue
            with problems.caught("terms"):
                points.append(clause.point(values[index], (clause.id,)))
        problems.raise_any()
        return points


def check_requirements(deal: PointDeal, written: Sequence[Requirement] | None) -> None:
    """Raises `BadInput`."""
    problems = Problems()
    point_requirements(written, deal.clause_ids, deal.clauses, problems)
    problems.raise_any()


def point_deal(deal: Deal) -> PointDeal:
    """Checks what the deal's shape cannot: ids, grids, biases and requirements."""
    parties = Ids("party", sorted(deal.parties))
    clause_ids = Ids("clause", [clause.id for clause in deal.clauses])
    problems = Problems(Ids("party", deal.parties).clashes(("parties",)))
    problems += clause_ids.clashes(("clauses",))
    clauses = []
    for index, clause in enumerate(deal.clauses):
        try:
            clauses.append(point_clause(clause, parties))
        except BadInput as error:
            problems.add_all(error.under("clauses", index))
    problems.raise_any()
    requirements = point_requirements(deal.require, clause_ids, clauses, problems)
    problems.raise_any()
    listed = [parties.index(party, ()) for party in deal.parties]
    return PointDeal(parties, listed, clause_ids, clauses, deal.settings, requirements)
