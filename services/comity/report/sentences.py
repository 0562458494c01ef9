"""Sentences that hold nothing sealed, and the small parts of all the others.

All are plain text with users' ids in them: whoever shows one escapes it for its medium.
"""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from zlib import crc32

from comity.report.views import ShownRule, StandingView
from comity_contracts.deal import Policy
from comity_contracts.numbers import number_text
from comity_contracts.outcome import Result
from comity_contracts.problems import visible
from comity_contracts.query import AskReason

_ASK_REASONS: dict[AskReason, str] = {
    "overlap": "every other offer was final, or met more of the rest",
    "flexibility": "the others in line to concede were firmer",
    "distance": "no equally firm party in line was as far from the rest",
    "concessions": "no party in the same position had conceded less",
}

_POLICIES: dict[Policy, str] = {
    "stake": "Each clause by its stakes",
    "pareto": "Gains, with no loser",
    "maxmin": "Best for the worst-off",
}

_RULES: dict[ShownRule, str] = {
    "unanimous": "It lies in everybody's preference.",
    "limits": "The limits left nothing to dispute.",
    "overlap": "It is the one feasible point that lies in every offer.",
    "balanced": "No party cared clearly more than the others, so the most even term was chosen.",
    "winner": "One party cared clearly more, and those who disagreed were flexible.",
    "compromise": "One party cared clearly more, but gave some way to those who stood firm.",
    "kept": "No counter reopened it, so it kept its term from the draft before.",
    "search": "The search moved it, for the sake of the deal as a whole.",
}

_NO_DEAL = {
    "limits": ("limits did not meet", "No term lies within everybody's limits on {blocked}."),
    "requirements": ("requirements conflict", "No combination of terms meets every requirement."),
    "walk_away": (
        "below a walk-away",
        "No combination of terms gives every party the least that it signs for.",
    ),
    "no_bid": (
        "no bid",
        "No candidate had a bid: each had dropped out, or had no terms that both sides accept.",
    ),
    "not_awarded": ("not awarded", "The tender was not awarded to you."),
    "declined": ("declined", "{by} declined."),
    "withdrawn": ("withdrawn", "{by} withdrew."),
    "rejected": ("draft rejected", "{by} rejected the draft."),
    "cancelled": ("cancelled", "It was cancelled by its opener or the operator."),
    "timeout": ("no answer in time", "{by} did not {owed} in time."),
    "failed": ("could not be decided", "It could not be decided within the stated bounds."),
}
_OWED = {False: "join", True: "answer the draft", None: "join, or answer a draft,"}
NOT_PROVEN = "Not proven: the search stopped at its bound on work"
SHARE = (
    "A share is a party's satisfaction, in percent of the most that everybody's limits and "
    "requirements leave possible for it."
)
BINDING = (
    "A requirement is binding on a term if one step further, or another option, would break it."
)
_NAME_CHARACTERS = 120
_RULES_VERSIONS = {
    1: "a preference is one point, parties are compared by their satisfaction, and firmness is free"
}


def ask_reason(reason: AskReason) -> str:
    """Completes "The party was asked to concede because …"."""
    return _ASK_REASONS[reason]


def policy_in_brief(policy: Policy) -> str:
    return _POLICIES[policy]


def rule_in_brief(rule: ShownRule) -> str:
    """What a rule means, with nobody's figures."""
    return _RULES[rule]


def standing_in_brief(standings: Sequence[StandingView]) -> str:
    meaning = "A standing is a party's share plus its charge for rigidity."
    if any(max(each.share, each.after_flips - each.charge) > 100.01 for each in standings):
        return f"{meaning} A share can be above 100 here, as these terms break a requirement."
    return meaning


def older_rules(version: int) -> str | None:
    """How an earlier version differs from what the docs describe."""
    differences = _RULES_VERSIONS.get(version)
    return differences and f"Version {version} of the rules applies, in which {differences}."


def no_deal_in_brief(reason: str) -> str:
    return _NO_DEAL[reason][0]


def no_deal_reason(
    result: Result,
    reader: str | None = None,
    blocked: Sequence[str] = (),
    *,
    all_joined: bool | None = None,
) -> str:
    """Public: it names clauses and parties, and nobody's limits.

    The reader is "you". `blocked` holds the labels of the result's blocked clauses, if known.
    `all_joined` tells silence on a draft from a missed join, which a result with no rounds cannot.
    """
    if result.reason not in _NO_DEAL:
        return f"The reason is '{result.reason}', which this release does not know."
    _, sentence = _NO_DEAL[result.reason]
    others = [short_name(party) for party in result.by if party != reader]
    by = ["You", *others] if reader in result.by else others
    owed = _OWED[True if result.rounds else all_joined]
    sentence = sentence.format(blocked=listed(blocked or result.blocked), by=listed(by), owed=owed)
    said = result.decline_reason
    return f'{sentence} The reason given was "{visible(said)}".' if said else sentence


def unproven(result: Result) -> str | None:
    """What it means that the search stopped at its bound, if it did."""
    if result.proven:
        return None
    if result.reason:
        return f"{NOT_PROVEN} before it found terms that every playbook accepts. Some may exist."
    return f"{NOT_PROVEN}. Every playbook accepts these terms, but better ones may exist."


def short_name(name: str) -> str:
    """A name is printed many times, so its length has a bound. Cut names still differ."""
    if len(name) <= _NAME_CHARACTERS:
        return name
    return f"{name[:70]}…{name[-35:]} [{crc32(name.encode(errors='replace')):08x}]"


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1:,} more"
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def figure(units: int, places: int) -> str:
    return number_text(Decimal(units).scaleb(-places))


def rounded(value: Fraction | int, divisor: int = 1) -> str:
    """Half up, to at most two decimals."""
    return figure((200 * value + divisor) // (2 * divisor), 2)


def duration(seconds: Decimal | int) -> str:
    """In the largest unit that measures it exactly."""
    lengths = {"day": 86_400, "hour": 3_600, "minute": 60}
    unit = next((unit for unit, length in lengths.items() if seconds % length == 0), "second")
    count = (Decimal(seconds) / lengths.get(unit, 1)).normalize()
    return f"{count:,f} {unit}{'s' * (count != 1)}"
