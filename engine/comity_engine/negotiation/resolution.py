"""From the final offers to the terms: each clause by its rule, the fairness pass, the search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from comity_contracts.deal import Policy
from comity_contracts.outcome import Reason
from comity_contracts.problems import BadInput
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import Hundredths
from comity_engine.rules.clause_rules import Ruling, rule_on
from comity_engine.rules.fairness import Combination, Flip, fairness_pass
from comity_engine.rules.stake import Contest, weigh
from comity_engine.rules.versions import Rules
from comity_engine.search.optimum import optimum
from comity_engine.search.table import tabulate
from comity_engine.search.work import Work

CommonOffers = Sequence[tuple[int, int]]
"""By clause, the range that lies in every party's offer. Its ends cross if there is none."""


@dataclass(slots=True, repr=False)
class Resolution:
    contests: list[Contest]
    rulings: list[Ruling]
    """Each clause on its own, before any flip."""
    satisfaction_before_flips: list[Hundredths]
    flips: list[Flip]
    by_stake: Combination
    """After the fairness pass, and before any search."""
    combination: Combination
    """The terms, and the satisfaction with them. With a `reason`, these are not agreed."""
    reason: Reason | None = None
    """Why there is no deal: `walk_away` or `failed`."""
    proven: bool = True
    """False if a search stopped at its bound on work."""

    def moved(self, clause: int) -> bool:
        """Whether the search took the clause away from the `stake` outcome."""
        return self.combination.points[clause] != self.by_stake.points[clause]


def resolve(
    deal: PointDeal,
    rules: Rules,
    playbooks: Sequence[PointPlaybook],
    common_offers: CommonOffers,
    *,
    quick: bool = False,
    unproven: Mapping[str, str] | None = None,
) -> Resolution:
    """Every clause must have a feasible point.

    With `quick`, a long search raises `NeedsTime`. The result never depends on it. The `unproven`
    terms of an earlier search, which are empty if it found none, are checked in place of a new one.
    """
    similar, scale = deal.settings.similar_stakes.as_integer_ratio()
    least_lead = -(-10_000 * similar // scale)
    positions = zip(*[playbook.positions for playbook in playbooks], strict=True)
    contests = list(map(weigh, deal.clauses, positions))
    rulings = [
        rule_on(contest, common_offer, least_lead, rules)
        for contest, common_offer in zip(contests, common_offers, strict=True)
    ]
    combination = Combination(contests, playbooks, [ruling.point for ruling in rulings])
    before = combination.overall
    flips = fairness_pass(combination, deal.settings)
    by_stake = Resolution(contests, rulings, before, flips, combination, combination)
    if unproven is not None and _needs_search(combination, deal.settings.policy):
        return _checked(by_stake, deal.settings.policy, unproven)
    return under_policy(by_stake, deal.settings.policy, quick=quick)


def _needs_search(stake: Combination, policy: Policy) -> bool:
    return policy != "stake" or not stake.clears_floors()


def under_policy(resolution: Resolution, policy: Policy, *, quick: bool = False) -> Resolution:
    """What the same final offers come to under a policy, with every floor respected."""
    stake = combination = resolution.by_stake
    reason: Reason | None = None
    proven = True
    if _needs_search(stake, policy):
        work = Work(quick=quick)
        # Under `maxmin` firmness must not even break a tie, so the `stake` outcome has no say.
        table = tabulate(stake, work, stake_first=policy != "maxmin")
        floors = [playbook.floor for playbook in stake.playbooks]
        best = optimum(table, _baseline(stake, policy), floors, work)
        proven = best.proven
        if best.clears_floors:
            combination = Combination(stake.contests, stake.playbooks, best.points)
        else:
            reason = "walk_away" if proven else "failed"
    elif resolution.combination is stake and not resolution.reason:
        return resolution
    return replace(resolution, combination=combination, reason=reason, proven=proven)


def _checked(resolution: Resolution, policy: Policy, terms: Mapping[str, str]) -> Resolution:
    """Raises `BadInput` unless the terms are all that a search promises when it is cut short."""
    stake = resolution.by_stake
    if not terms:
        if stake.clears_floors():
            raise BadInput.at(("terms",), "are missing, though the stake outcome is a deal")
        return replace(resolution, reason="failed", proven=False)
    points = []
    for contest in stake.contests:
        path = "terms", contest.clause.id
        points.append(contest.clause.point(terms.get(contest.clause.id, ""), path))
        if points[-1] not in contest.feasible:
            raise BadInput.at(path, "is outside a party's limits")
    found = Combination(stake.contests, stake.playbooks, points)
    if not found.clears_floors():
        raise BadInput.at(("terms",), "leave a party below its walk_away")
    if stake.clears_floors() and _measure(found, stake, policy) < _measure(stake, stake, policy):
        raise BadInput.at(("terms",), f"are worse than the stake outcome, as {policy} measures")
    return replace(resolution, combination=found, proven=False)


def _baseline(stake: Combination, policy: Policy) -> list[int]:
    """What each party's gain counts from."""
    return [0] * len(stake.totals) if policy == "maxmin" else stake.totals


def _measure(terms: Combination, stake: Combination, policy: Policy) -> tuple[Fraction, Fraction]:
    by_party = zip(terms.totals, _baseline(stake, policy), terms.playbooks, strict=True)
    gains = [Fraction(total - base, book.total_weight) for total, base, book in by_party]
    return min(gains), sum(gains, Fraction())
