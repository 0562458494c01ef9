"""What replay gives back: one result for each negotiation, and their sum."""

from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

from comity.audit.findings import Finding, Verdict
from comity.audit.state import State
from comity_contracts.outcome import Outcome
from comity_engine import Story, WhatIf, resolved_for_drafts

UNPROVEN_CHECK = (
    "The search was not repeated. Replay checked only that any terms keep every limit, "
    "requirement and walk_away, and that the end is no worse than a stake outcome that keeps them."
)
MAX_KEPT_PROBLEMS = 100
"""Of each verdict."""
MAX_TALLIED_NAMES = 1_000
"""Parties or clauses. Where every deal names its own, a tally would grow with the log."""


@dataclass(slots=True)
class Replayed(Finding):
    """One negotiation of a log."""

    what_if: WhatIf | None = None
    misfit: str | None = None
    """Why there is no `what_if`, if a change does not fit this negotiation's deal or rules."""
    state: State | None = None

    @property
    def outcome(self) -> Outcome | None:
        """As recorded."""
        return self.story.outcome if self.story else None

    @property
    def caveat(self) -> str | None:
        """What was checked in place of deciding again, if the result or a draft is not proven."""
        if not (self.story and self.outcome):
            return None
        results = self.outcome, *resolved_for_drafts(self.story)
        return None if all(each.proven for each in results) else UNPROVEN_CHECK

    @property
    def shown_story(self) -> Story | None:
        """The story that was asked about: the what-if, or else the recorded one."""
        if self.misfit:
            return None
        return self.what_if.story if self.what_if else self.story


@dataclass(slots=True)
class Shift:
    """The mean of a figure, as recorded and as it would have been."""

    count: int = 0
    recorded: float = 0
    what_if: float = 0

    def add(self, recorded: float, what_if: float) -> None:
        self.count += 1
        self.recorded += (recorded - self.recorded) / self.count
        self.what_if += (what_if - self.what_if) / self.count


@dataclass(slots=True)
class Difference:
    """The sum of the what-ifs. Satisfaction counts only where there is a deal both ways."""

    decided: int = 0
    misfits: int = 0
    changed: int = 0
    deals_gained: int = 0
    deals_lost: int = 0
    other_winners: int = 0
    """How many tenders would have gone to another candidate."""
    with_built_in: int = 0
    """How many negotiations needed the built-in strategy in place of recorded answers."""
    with_acceptance: int = 0
    """In how many a party was taken to accept a draft, for want of a recorded answer."""
    rounds: Shift = field(default_factory=Shift)
    lowest_satisfaction: Shift = field(default_factory=Shift)
    satisfaction: dict[str, Shift] = field(default_factory=dict)
    changed_terms: Counter[str] = field(default_factory=Counter)

    def add(self, recorded: Outcome, what_if: WhatIf) -> None:
        other = what_if.outcome
        self.decided += 1
        self.changed += what_if.changed
        self.with_built_in += bool(what_if.built_in_from)
        self.with_acceptance += bool(what_if.accepted_from)
        self.rounds.add(recorded.rounds, other.rounds)
        if recorded.status != other.status:
            self.deals_gained += other.status == "agreed"
            self.deals_lost += recorded.status == "agreed"
        elif recorded.status == "agreed":
            self.other_winners += recorded.winner != other.winner
            before, after = recorded.satisfaction, other.satisfaction
            self.lowest_satisfaction.add(min(before.values()), min(after.values()))
            for party in before:
                if party in self.satisfaction or len(self.satisfaction) < MAX_TALLIED_NAMES:
                    self.satisfaction.setdefault(party, Shift()).add(before[party], after[party])
            for clause in what_if.changed_terms:
                if clause in self.changed_terms or len(self.changed_terms) < MAX_TALLIED_NAMES:
                    self.changed_terms[clause] += 1


@dataclass(slots=True)
class Replay:
    """A whole log. It is true if it is `ok`."""

    allow_open: bool = False
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    endings: Counter[str] = field(default_factory=Counter)
    """Of the verified negotiations: `agreed`, or the reason for no deal."""
    rules: Counter[int] = field(default_factory=Counter)
    """Of the same, by the version of the rules that decided them."""
    unproven: int = 0
    """How many of those have a result or a draft that is not proven, and so a `caveat`."""
    consents: Counter[str] = field(default_factory=Counter)
    """Of the parties to their agreements: how many `signed`, `accepted` or only `joined`."""
    problems: list[Finding] = field(default_factory=list)
    """The first few of each verdict but `verified`: the gravest first, and then by line."""
    first: Replayed | None = None
    """The first negotiation to get its verdict: all that there is, in the log of a single run."""
    difference: Difference = field(default_factory=Difference)

    @property
    def ok(self) -> bool:
        """Whether there are negotiations, and all are verified or allowed to be unfinished."""
        passing = {"verified", "unfinished"} if self.allow_open else {"verified"}
        return bool(self.verdicts) and passing.issuperset(self.verdicts)

    def __bool__(self) -> bool:
        return self.ok

    def add(self, replayed: Replayed) -> None:
        verdict, outcome = replayed.verdict, replayed.outcome
        self.first = self.first or replayed
        self.verdicts[verdict] += 1
        if replayed.problem and self.verdicts[verdict] <= MAX_KEPT_PROBLEMS:
            self.problems.append(Finding(replayed.negotiation, verdict, problem=replayed.problem))
            self.problems.sort(key=_gravest_first)
        if replayed.story and outcome and verdict == "verified":
            self.rules[replayed.story.machine.rules.version] += 1
            self.endings[outcome.reason or "agreed"] += 1
            self.unproven += replayed.caveat is not None
            self.consents.update(_kinds_of_consent(replayed.story) if outcome.terms else ())
        if outcome and replayed.what_if:
            self.difference.add(outcome, replayed.what_if)
        self.difference.misfits += replayed.misfit is not None


def _kinds_of_consent(story: Story) -> list[str]:
    """A certificate spells out the whole deal, which is too slow for every story of a long log."""
    if story.machine.drafts and (certificate := story.certificate()):
        return [each.how for each in certificate.consent.values()]
    return ["joined"] * len(story.deal.parties)


def _gravest_first(finding: Finding) -> tuple[int, int]:
    assert finding.problem
    return get_args(Verdict).index(finding.verdict), finding.problem.line
