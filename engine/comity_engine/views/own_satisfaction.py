"""What some terms mean for one party. It takes no other party's playbook."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from comity_contracts.problems import quoted
from comity_engine.points.clause import PointClause
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import PointPosition
from comity_engine.points.requirement import all_met
from comity_engine.rules.satisfaction import own_satisfactions, shown
from comity_engine.rules.stake import stake
from comity_engine.rules.versions import Rules, rules_of


def own_satisfaction(
    deal: PointDeal, playbook: PointPlaybook, terms: Mapping[str, str], parties: Iterable[int]
) -> dict[int, float]:
    """Overall, for each of the `parties` if the playbook were its own. Raises `BadInput`."""
    rules, points = rules_of(None), deal.points(terms)
    return {p: own_figures(deal, rules, playbook, p, points)["satisfaction"] for p in parties}


def own_figures(
    deal: PointDeal, rules: Rules, playbook: PointPlaybook, party: int, points: Sequence[int]
) -> dict[str, Any]:
    """What a party is told with a draft, or with the agreement."""
    total, each = own_satisfactions(deal, playbook, party, points, rules)
    by_clause = list(zip(deal.clauses, playbook.positions, each, strict=True))
    return {
        "satisfaction": shown(total, playbook.total_weight, rules) / 100,
        "clause_satisfaction": {c.id: shown(value, 1, rules) / 100 for c, _, value in by_clause},
        "stakes": {c.id: own_stake(c, position, party) for c, position, _ in by_clause},
    }


def own_stake(clause: PointClause, position: PointPosition, party: int) -> float:
    """With the bias of the party's aim. That of its wish would tell it another party's limit."""
    return stake(position.firmness, clause.bias(position.aim, party)) / 10_000


class OwnCheck:
    """A party's own look at a draft, which takes nothing on the mediator's word."""

    def __init__(
        self, deal: PointDeal, playbook: PointPlaybook, party: str, *, awards: bool = False
    ) -> None:
        self._deal, self._playbook = deal, playbook.as_awarding() if awards else playbook
        self._party = deal.parties.index(party, ("party",))

    def breach(self, terms: Mapping[str, str]) -> str | None:
        """How terms break the playbook, if they do, with no sealed value. Raises `BadInput`."""
        deal, playbook, points = self._deal, self._playbook, self._deal.points(terms)
        for clause, position, point in zip(deal.clauses, playbook.positions, points, strict=True):
            if point not in position.acceptable:
                return f"the term for {quoted(clause.id)} is outside the limits"
        if not all_met(deal.requirements + playbook.requirements, points):
            return "the terms break a requirement"
        return "the terms are below `walk_away`" if self._total(terms) < playbook.floor else None

    def is_worse(self, terms: Mapping[str, str], than: Mapping[str, str]) -> bool:
        return self._total(terms) < self._total(than)

    def _total(self, terms: Mapping[str, str]) -> int:
        deal, rules = self._deal, rules_of(None)
        return own_satisfactions(deal, self._playbook, self._party, deal.points(terms), rules)[0]
