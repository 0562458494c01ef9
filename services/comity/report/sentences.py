"""Why a party was asked, a clause fell as it did, a flip was made, or there is no deal.

These are plain text with users' ids in them: whoever shows one escapes it for its medium. Those
that take a story tell of sealed positions, and are for someone who holds every playbook.
"""

from collections.abc import Sequence
from decimal import Decimal

from comity.report.wording import Wording
from comity_contracts.numbers import number_text
from comity_contracts.outcome import Result, Rule
from comity_contracts.query import AskReason
from comity_engine import Story

_ASK_REASONS: dict[AskReason, str] = {
    "overlap": "nobody else who can move meets as few offers",
    "flexibility": "it is the most flexible",
    "distance": "it is farthest from the others",
    "concessions": "no equal has conceded less",
}

_RULES: dict[Rule, str] = {
    "unanimous": "Everybody preferred it.",
    "limits": "The limits left nothing to dispute.",
    "overlap": "It is the one feasible point that lies in every offer.",
    "balanced": "No party cared clearly more than the others, so the most even term was chosen.",
    "winner": "One party cared clearly more, and those who disagreed were flexible.",
    "compromise": "One party cared clearly more, but gave some way to those who stood firm.",
    "search": "The search moved it, as that makes a better deal overall.",
}

_NO_DEAL = {
    "limits": ("limits did not meet", "No term lies within everybody's limits on {blocked}."),
    "requirements": ("requirements conflict", "No combination of terms meets every requirement."),
    "walk_away": (
        "below a walk-away",
        "No combination of terms gives every party the least that it signs for.",
    ),
    "declined": ("declined", "{by} declined."),
    "withdrawn": ("withdrawn", "{by} withdrew."),
    "timeout": ("a party never joined", "{by} did not join in time."),
    "failed": ("could not be decided", "It could not be decided within the stated bounds."),
}
NOT_PROVEN = "Not proven: the search stopped at its bound on work"


def ask_reason(reason: AskReason) -> str:
    """Completes "The party was asked to concede because …"."""
    return _ASK_REASONS[reason]


def rule_in_brief(rule: Rule) -> str:
    """What a rule means, with nobody's figures."""
    return _RULES[rule]


def clause_rule(story: Story, clause: int) -> str:
    """Why a clause, by its index, fell as it did on its own: before any flip or search."""
    assert story.resolution is not None
    contest, ruling = story.resolution.contests[clause], story.resolution.rulings[clause]
    if ruling.rule in ("unanimous", "limits", "search"):
        return rule_in_brief(ruling.rule)
    names, ordered = story.machine.deal.parties.names, contest.clause.ordered
    text = Wording.of(story, clause).in_a_sentence
    term = text(ruling.point)
    if ruling.rule == "overlap":
        return f"The offers met at {term}."

    top, top_stake = names[contest.top], contest.stakes[contest.top]
    stakes = f"{_decimal(top_stake, 4)} against {_decimal(top_stake - contest.margin, 4)}"
    bounds = "that lies in every offer" if ruling.converged else "within everybody's limits"
    if ruling.rule == "balanced":
        merit = "most even term" if ordered else "best option for the worst-off party"
        return (
            f"The stakes are similar ({stakes}), so nobody leads: {term} is the {merit} {bounds}."
        )

    leads = f"{top} has the higher stake ({stakes})"
    wish = contest.wishes[contest.top]
    if ruling.rule == "winner":
        leads += f", and {_who_is(names, contest.dissenters)} flexible"
        if ruling.point == wish:
            return f"{leads}: {top} gets its preference, {term}."
        return f"{leads}: {term} is the best term for {top} {bounds}."

    firm = contest.firm_dissenters()
    leads += f", but {_who_is(names, firm)} firm"
    if not ordered:
        return f"{leads}: {term} scores best when the leader counts for 70% and the firm for 30%."
    theirs = "their mean preference" if firm[1:] else text(contest.wishes[firm[0]])
    way = f"30% of the way from {text(wish)} to {theirs}"
    return f"{leads}. The aim is {way}; {term} is the nearest {bounds}."


def flip_reasons(story: Story) -> dict[int, str]:
    """By clause, in the order of the flips."""
    names, reasons = story.machine.deal.parties.names, {}
    for flip in story.resolution.flips if story.resolution else ():
        wording = Wording.of(story, flip.clause)
        start, stop = map(wording.in_a_sentence, (flip.start, flip.stop))
        reasons[flip.clause] = (
            f"{wording.label} moved from {start} to {stop}, in favour of "
            f"{names[flip.disadvantaged]}, who trailed {names[flip.favoured]}."
        )
    return reasons


def fairness_summary(story: Story) -> str:
    """What the fairness pass found, and what it left."""
    resolution = story.resolution
    assert resolution is not None
    if sum(bool(contest.dissenters) for contest in resolution.contests) < 2:
        return "It trades between disputed clauses, and there were fewer than two."
    before, allowed = resolution.satisfaction_before_flips, story.deal.settings.fairness_gap
    gap = max(before) - min(before)
    found = f"Clause by clause, the best-off party was {_decimal(gap, 2)} ahead of the worst-off"
    if gap <= 100 * allowed:
        return f"{found}. Up to {number_text(allowed)} is allowed, so nothing was flipped."
    found += f", and {number_text(allowed)} is allowed"
    if not resolution.flips:
        return f"{found}; but no close clause could be flipped to help the worst-off."
    return f"{found}, so {counted(len(resolution.flips), 'clause')} flipped."


def no_deal_in_brief(reason: str) -> str:
    return _NO_DEAL[reason][0]


def no_deal_reason(result: Result) -> str:
    """Public: it names clauses and parties, and nobody's limits."""
    _, sentence = _NO_DEAL.get(result.reason or "", ("", "This release does not know the reason."))
    return sentence.format(blocked=listed(result.blocked), by=listed(result.by))


def unproven(result: Result) -> str | None:
    """What it means that the search stopped at its bound, if it did."""
    if result.proven:
        return None
    if result.reason:
        return f"{NOT_PROVEN} before it found terms that clear every walk_away. Some may exist."
    return f"{NOT_PROVEN}. These terms are the best that it found, and better ones may exist."


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1:,} more"
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def _who_is(names: Sequence[str], parties: Sequence[int]) -> str:
    return f"{listed([names[party] for party in parties], 4)} {'are' if parties[1:] else 'is'}"


def _decimal(units: int, places: int) -> str:
    return number_text(Decimal(units).scaleb(-places))
