"""From the final offers to the terms: each clause by its rule, then the fairness pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from comity_contracts.outcome import Reason
from comity_engine.clause_rules import Ruling, rule_on
from comity_engine.deal import PointDeal
from comity_engine.fairness import Flip, Standing, fairness_pass
from comity_engine.playbook import PointPlaybook
from comity_engine.position import Hundredths
from comity_engine.stake import Contest, weigh

CommonOffers = Sequence[tuple[int, int]]
"""By clause, the range that lies in every party's offer. Its ends cross if there is none."""


class NeedsTime(Exception):
    """A quick resolution met a search that takes more than a few milliseconds."""


@dataclass(slots=True, repr=False)
class Resolution:
    contests: list[Contest]
    rulings: list[Ruling]
    """Each clause on its own, before any flip."""
    satisfaction_before_flips: list[Hundredths]
    flips: list[Flip]
    stake_standing: Standing
    """After the fairness pass, and before any search."""
    standing: Standing
    """The terms, and the satisfaction with them. With a `reason`, these are not agreed."""
    reason: Reason | None = None
    """Why there is no deal: `walk_away` or `failed`."""
    proven: bool = True
    """False if a search stopped at its bound on work."""


def resolve(
    deal: PointDeal,
    playbooks: Sequence[PointPlaybook],
    common_offers: CommonOffers,
    *,
    quick: bool = False,
) -> Resolution:
    """Every clause must have a feasible point.

    With `quick`, a long search raises `NeedsTime`. The result never depends on it.
    """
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
    return Resolution(contests, rulings, before, flips, standing, standing)
