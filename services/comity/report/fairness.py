"""What the fairness pass found and did. For the operator alone."""

from comity.report.sentences import counted, figure, rounded
from comity.report.views import StandingView
from comity.report.wording import Wording
from comity_contracts.numbers import number_text
from comity_engine import FIRM, Story


def fairness_summary(story: Story) -> str:
    """Whether the pass ran, what it found, and what it left."""
    resolution, has_shares = story.resolution, story.machine.rules.shares
    assert resolution is not None
    if not resolution.in_the_pass:
        if not has_shares:
            return "It trades between disputed clauses, and there were fewer than two."
        if not any(contest.dissenters for contest in resolution.contests):
            return "It did not run, as no clause was disputed."
        return (
            "It did not run. Only one clause was disputed, and that is enough only if it is "
            "a number or a date on which somebody has a limit."
        )
    before = resolution.standings.of(resolution.totals_before_flips)
    gap, allowed = max(before) - min(before), story.deal.settings.fairness_gap
    found = f"Clause by clause, the best-off party was {figure(gap, 2)} ahead of the worst-off"
    if has_shares:
        found = f"Clause by clause, the highest standing was {figure(gap, 2)} above the lowest"
    if gap <= 100 * allowed:
        return f"{found}. Up to {number_text(allowed)} is allowed, so nothing was flipped."
    found += f", and {number_text(allowed)} is allowed"
    if not resolution.flips:
        return f"{found}; but no close clause could be flipped to help the worst-off."
    return f"{found}, so {counted(len(resolution.flips), 'clause')} flipped."


def charge_reasons(story: Story) -> list[str]:
    """A sentence for each party that is charged for rigidity."""
    resolution, cost = story.resolution, story.deal.settings.rigidity_cost
    assert resolution is not None
    sentences = []
    for party in story.machine.deal.listed_parties:
        if charge := resolution.standings.charges[party]:
            book = story.machine.playbooks[party]
            firmness = [
                book.positions[c].firmness for c in resolution.in_the_pass if book.weights[c]
            ]
            sentences.append(
                f"{story.machine.deal.parties.names[party]} is charged {rounded(charge)} for "
                f"rigidity: its firmness averages {rounded(sum(firmness), len(firmness))} on the "
                f"disputed clauses that matter to it, and each point above {FIRM} costs "
                f"{number_text(cost)}."
            )
    return sentences


def standings(story: Story) -> list[StandingView]:
    """Empty unless the pass ran, under rules that have standings."""
    resolution, deal = story.resolution, story.machine.deal
    if not (resolution and resolution.in_the_pass and story.machine.rules.shares):
        return []
    by, totals = resolution.standings, resolution.totals_before_flips
    shares, before, after = by.shares(totals), by.of(totals), by.of(resolution.by_stake.totals)
    return [
        StandingView(
            deal.parties.names[party],
            *(shares[party] / 100, float(rounded(by.charges[party]))),
            *(before[party] / 100, after[party] / 100),
        )
        for party in deal.listed_parties
    ]


def flip_reasons(story: Story) -> dict[int, str]:
    """By clause, in the order of the flips."""
    names, reasons = story.machine.deal.parties.names, {}
    measure = " in standing" if story.machine.rules.shares else ""
    for flip in story.resolution.flips if story.resolution else ():
        wording = Wording.of(story, flip.clause)
        start, stop = map(wording.without_unit, (flip.start, flip.stop))
        reasons[flip.clause] = (
            f"{wording.label} moved from {start} to {stop}, in favour of "
            f"{names[flip.disadvantaged]}, who trailed {names[flip.favoured]}{measure}."
        )
    return reasons
