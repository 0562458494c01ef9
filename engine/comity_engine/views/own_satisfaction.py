"""How content one party would be with some terms. It takes no other party's playbook."""

from collections.abc import Iterable, Mapping
from operator import mul

from comity_contracts.problems import Problems, quoted
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.rules.satisfaction import satisfaction, shown
from comity_engine.rules.versions import rules_of


def own_satisfaction(
    deal: PointDeal, playbook: PointPlaybook, terms: Mapping[str, str], parties: Iterable[int]
) -> dict[int, float]:
    """Overall, for each of the `parties` if the playbook were its own. Raises `BadInput`."""
    rules, figures = rules_of(None), {}
    by_clause = list(zip(deal.clauses, playbook.positions, _points(deal, terms), strict=True))
    for party in parties:
        each = [satisfaction(clause, own, party, point, rules) for clause, own, point in by_clause]
        total = sum(map(mul, playbook.weights, each))
        figures[party] = shown(total, playbook.total_weight, rules) / 100
    return figures


def _points(deal: PointDeal, terms: Mapping[str, str]) -> list[int]:
    problems, points = Problems(), []
    values = deal.clause_ids.indexed(terms, ("terms",), problems)
    for index, clause in enumerate(deal.clauses):
        if index not in values:
            problems.add(("terms",), f"lacks the clause {quoted(clause.id)}")
            continue
        with problems.caught("terms"):
            points.append(clause.point(values[index], (clause.id,)))
    problems.raise_any()
    return points
