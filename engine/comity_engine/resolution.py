"""From the final offers to the terms: each clause by its rule, then the fairness pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from comity_engine.clause_rules import Ruling, rule_on
from comity_engine.deal import PointDeal
from comity_engine.fairness import Flip, Standing, fairness_pass
from comity_engine.playbook import PointPlaybook
from comity_engine.position import Hundredths
from comity_engine.stake import Contest, weigh

CommonOffers = Sequence[tuple[int, int]]
"""By clause, the range that lies in every party's offer. Its ends cross if there is none."""


@dataclass(slots=True, repr=False)
class Resolution:
    contests: list[Contest]
    rulings: list[Ruling]
    """Each clause on its own, before any flip."""
    satisfaction_before_flips: list[Hundredths]
    flips: list[Flip]
    standing: Standing
    """The terms, and the satisfaction with them."""


def resolve(
    deal: PointDeal, playbooks: Sequence[PointPlaybook], common_offers: CommonOffers
) -> Resolution:
    """Every clause must have a feasible point."""
    similar, scale = deal.settings.similar_stakes.as_integer_ratio()
    least_lead = -(-10_000 * similar // scale)
    positions = zip(*[playbook.positions for playbook in playbooks], strict=True)
    contests = list(map(weigh, deal.clauses, positions))
    rulings = [
        rule_on(contest, common_offer, least_lead)
        for contest, common_offer in zip(contests, common_offers, strict=True)
    ]
    standing = Standing(contests, playbooks, [ruling.point for ruling in rulings])
    before = standing.overall
    flips = fairness_pass(standing, deal.settings)
    return Resolution(contests, rulings, before, flips, standing)
