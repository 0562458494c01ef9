"""How content each party is with a term, and with the whole deal."""

from collections.abc import Sequence

from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import Hundredths
from comity_engine.points.sets import half_up
from comity_engine.rules.stake import Contest

FULL: Hundredths = 10_000


def satisfaction(contest: Contest, party: int, point: int) -> Hundredths:
    """100 × (closeness to the preference + 0.15 × bias), within 0..100; or the party's score."""
    clause, position = contest.clause, contest.positions[party]
    if position.scores:
        return position.scores[point]
    last = clause.last or 1
    away = abs(point - position.prefer)
    if away and not clause.ordered:
        away = last
    # A thousandth of bias is worth 1.5 hundredths, so all is doubled to stay whole.
    doubled = 2 * FULL * (last - away) + 3 * clause.bias(point, party) * last
    return min(FULL, max(0, half_up(doubled, 2 * last)))


def satisfactions(contest: Contest, point: int) -> list[Hundredths]:
    return [satisfaction(contest, party, point) for party in range(len(contest.positions))]


def weighted_totals(
    playbooks: Sequence[PointPlaybook], by_clause: Sequence[Sequence[Hundredths]]
) -> list[int]:
    """Each party's unrounded overall satisfaction, times its total weight."""
    return [
        sum([weight * each[party] for weight, each in zip(book.weights, by_clause, strict=True)])
        for party, book in enumerate(playbooks)
    ]


def overall(playbooks: Sequence[PointPlaybook], totals: Sequence[int]) -> list[Hundredths]:
    return [
        half_up(total, book.total_weight) for total, book in zip(totals, playbooks, strict=True)
    ]
