"""From the final offers to the terms: each clause by its rule, the fairness pass, the search."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

from comity_contracts.deal import Policy
from comity_contracts.outcome import Reason
from comity_contracts.problems import BadInput
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import Hundredths
from comity_engine.points.requirement import PointRequirement, all_met
from comity_engine.points.sets import round_up
from comity_engine.rules.clause_rules import Ruling, break_ties, rule_on
from comity_engine.rules.fairness import Flip, clauses_in_the_pass, fairness_pass
from comity_engine.rules.satisfaction import Combination
from comity_engine.rules.stake import Contest, weigh
from comity_engine.rules.standing import Standings, charge, possible_within_limits
from comity_engine.rules.versions import Rules
from comity_engine.search.goal import EarlierFloor, Goal
from comity_engine.search.optimum import optimum
from comity_engine.search.possible import Possible, possible
from comity_engine.search.work import Effort

CommonOffers = Sequence[tuple[int, int]]
"""By clause, the range that lies in every party's offer. Its ends cross if there is none."""


class RecordedResult(NamedTuple):
    """What a journal says. Terms that are not proven are checked, and not searched for again."""

    proven: bool
    terms: Mapping[str, str]
    causes: Sequence[tuple[object, object]]
    bids: Mapping[str, object] = {}


@dataclass(slots=True, repr=False)
class Resolution:
    contests: list[Contest]
    rulings: list[Ruling]
    """Each clause on its own, before any flip."""
    requirements: list[PointRequirement]
    """The public ones, and then each party's."""
    possible: Possible
    standings: Standings
    in_the_pass: list[int]
    """The disputed clauses, or none if the fairness pass did not run."""
    totals_before_flips: list[int]
    flips: list[Flip]
    by_stake: Combination
    """After the fairness pass, and before any search."""
    combination: Combination
    """The terms, and the satisfaction with them. With a `reason`, these are not agreed."""
    reason: Reason | None = None
    """Why there is no deal: `requirements`, `walk_away` or `failed`."""
    proven: bool = True
    """False if a search stopped at its bound on work."""
    earlier_floor: EarlierFloor | None = None

    @property
    def satisfaction_before_flips(self) -> list[Hundredths]:
        return self.by_stake.overall_for(self.totals_before_flips)

    def moved(self, clause: int) -> bool:
        """Whether the search took the clause away from the `stake` outcome."""
        return self.combination.points[clause] != self.by_stake.points[clause]

    def clears_floors(self, terms: Combination) -> bool:
        earlier = self.earlier_floor
        return terms.clears_floors() and (
            earlier is None or earlier.is_cleared(self.contests, terms.points)
        )

    def causes(self, names: Sequence[str]) -> list[tuple[str, str | None]]:
        """By clause: the rule that gave its term, and the party that it was flipped to."""
        flipped_to = {flip.clause: names[flip.disadvantaged] for flip in self.flips}
        return [
            ("search", None) if self.moved(clause) else (ruling.rule, flipped_to.get(clause))
            for clause, ruling in enumerate(self.rulings)
        ]

    def search_for(self, policy: Policy) -> Policy | None:
        """The search that decides under a policy, if any does."""
        # Gains from an outcome that cannot be had would reward whoever ruled it out.
        if not all_met(self.requirements, self.by_stake.points):
            return "maxmin"
        if policy == "stake":
            return None if self.clears_floors(self.by_stake) else "pareto"
        return policy

    def goal(self, search: Policy) -> Goal:
        stake, scales = self.by_stake, self.standings.possible
        floors = [playbook.floor for playbook in stake.playbooks]
        # Under `maxmin` firmness must not even break a tie, so the `stake` outcome has no say.
        baseline = None if search == "maxmin" else stake.totals
        goal = Goal(stake, self.requirements, floors, scales, baseline, search != "maxmin")
        goal.earlier_floor = self.earlier_floor
        return goal


def resolve(
    deal: PointDeal,
    rules: Rules,
    playbooks: Sequence[PointPlaybook],
    common_offers: CommonOffers,
    *,
    quick: bool = False,
    recorded: RecordedResult | None = None,
    kept_terms: Iterable[int | None] = repeat(None),
    earlier_floor: EarlierFloor | None = None,
) -> Resolution:
    """Every clause must have a feasible point.

    With `quick`, a long search raises `NeedsTime`. The result never depends on it.
    """
    positions = zip(*[each.positions for each in playbooks], strict=True)
    contests = list(map(weigh, deal.clauses, positions, repeat(rules), kept_terms))
    requirements = deal.requirements + [each for book in playbooks for each in book.requirements]
    effort: Effort = "quick" if quick else "again" if recorded and recorded.proven else "usual"
    policy = deal.settings.policy

    def by_stake(what_is_possible: Possible) -> Resolution:
        found = _by_stake(deal, contests, playbooks, common_offers, requirements, what_is_possible)
        found.earlier_floor = earlier_floor
        return found

    resolution = by_stake(possible(contests, playbooks, requirements, effort))
    if recorded is None or recorded.proven:
        return under_policy(resolution, policy, effort)
    try:
        return _checked(resolution, deal, recorded)
    except BadInput:
        if not requirements or resolution.possible.plainly:
            raise
        # The release that wrote it may have been unable to prove what is possible.
        unproven = Possible(possible_within_limits(contests, playbooks), proven=False)
        return _checked(by_stake(unproven), deal, recorded)


def _by_stake(
    deal: PointDeal,
    contests: list[Contest],
    playbooks: Sequence[PointPlaybook],
    common_offers: CommonOffers,
    requirements: list[PointRequirement],
    possible: Possible,
) -> Resolution:
    settings, rules = deal.settings, contests[0].rules
    similar, scale = settings.similar_stakes.as_integer_ratio()
    least_lead = round_up(10_000 * similar, scale)
    rulings = [
        rule_on(contest, common_offer, least_lead)
        for contest, common_offer in zip(contests, common_offers, strict=True)
    ]
    disputed = clauses_in_the_pass(contests)
    charged = disputed if rules.shares else []
    charges = [charge(playbook, charged, settings.rigidity_cost) for playbook in playbooks]
    standings = Standings(possible.totals, charges)
    combination = Combination(contests, playbooks, [ruling.point for ruling in rulings])
    if rules.fair_ties:
        break_ties(rulings, combination, standings)
    before = combination.totals
    flips = fairness_pass(combination, disputed, standings, settings)
    return Resolution(
        contests=contests,
        rulings=rulings,
        requirements=requirements,
        possible=possible,
        standings=standings,
        in_the_pass=disputed,
        totals_before_flips=before,
        flips=flips,
        by_stake=combination,
        combination=combination,
        proven=possible.proven,
    )


def under_policy(resolution: Resolution, policy: Policy, effort: Effort = "usual") -> Resolution:
    """What the same final offers come to under a policy, with every floor and requirement met."""
    stake = combination = resolution.by_stake
    reason: Reason | None = None
    proven = resolution.possible.proven
    if resolution.possible.has_conflict:
        reason = "requirements"
    elif search := resolution.search_for(policy):
        best = optimum(resolution.goal(search), effort)
        proven = proven and best.proven
        if best.points is None:
            reason = "walk_away" if proven else "failed"
        else:
            combination = Combination(stake.contests, stake.playbooks, best.points)
    elif resolution.combination is stake and not resolution.reason:
        return resolution
    return replace(resolution, combination=combination, reason=reason, proven=proven)


def _checked(resolution: Resolution, deal: PointDeal, recorded: RecordedResult) -> Resolution:
    """Raises `BadInput` unless the terms are all that a search promises when it is cut short."""
    stake, search = resolution.by_stake, resolution.search_for(deal.settings.policy)
    is_a_deal = resolution.clears_floors(stake) and all_met(resolution.requirements, stake.points)
    if search is None:
        if resolution.possible.proven and not resolution.possible.plainly:
            raise BadInput.at(("proven",), "is false, though nothing was left to prove")
        return resolution
    if not recorded.terms:
        if is_a_deal:
            raise BadInput.at(("terms",), "are missing, though the stake outcome is a deal")
        return replace(resolution, reason="failed", proven=False)
    points = []
    for contest in stake.contests:
        path = "terms", contest.clause.id
        points.append(contest.clause.point(recorded.terms.get(contest.clause.id, ""), path))
        if points[-1] not in contest.feasible:
            raise BadInput.at(path, "is outside a party's limits")
    found, goal = Combination(stake.contests, stake.playbooks, points), resolution.goal(search)
    if not all_met(resolution.requirements, points):
        raise BadInput.at(("terms",), "break a requirement")
    if not resolution.clears_floors(found):
        raise BadInput.at(("terms",), "leave a party below its walk_away")
    if is_a_deal and goal.measure(found.totals) < goal.measure(stake.totals):
        policy = deal.settings.policy
        raise BadInput.at(("terms",), f"are worse than the stake outcome, as {policy} measures")
    checked = replace(resolution, combination=found, proven=False)
    if not resolution.possible.plainly and checked.causes(deal.parties.names) != recorded.causes:
        raise BadInput.at(("clauses",), "name other rules than those that give these terms")
    return checked
