"""Drafts, extensions and consent, as far as a reader may see them. `reader.py` has the rule."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from comity_contracts.commands import Extend
from comity_contracts.history import DraftAnswerKind
from comity_contracts.outcome import Outcome, Phase, Reason
from comity_engine.consent.signatures import canonical, signer, thumbprint
from comity_engine.journal.story import Story
from comity_engine.negotiation.commands import PointCounter, PointDrafted
from comity_engine.negotiation.drafts import PointDraft
from comity_engine.negotiation.phases import StateMachine
from comity_engine.negotiation.rounds import Round
from comity_engine.points.playbook import PointPlaybook
from comity_engine.views.bids import reasons_for_leaving
from comity_engine.views.own_satisfaction import own_figures


@dataclass(slots=True, repr=False)
class CounterSight:
    """How a counter differs from the playbook that its draft was resolved from."""

    changed_positions: list[int]
    changed_walk_away: bool
    changed_requirements: bool
    reopened: list[int] | None
    """Unset if every clause is."""


@dataclass(slots=True, repr=False)
class DraftSight:
    """Each mapping is by party, and lacks the parties whose entry is sealed from the reader."""

    number: int
    repeats: int | None
    points: list[int]
    asked: list[int]
    satisfaction: dict[int, float]
    """By the party's latest playbook, so that drafts can be compared."""
    answers: dict[int, DraftAnswerKind]
    counters: dict[int, CounterSight]
    discarded_for: Reason | None
    """For the operator: why the counters to the draft before gave no deal, if they did not."""
    candidate: str | None
    """In a tender, the one whose award it belongs to."""
    given_up_for: Reason | None
    """Why that candidate gave up the award, if it did so at this draft."""


class Extension(NamedTuple):
    """All that was added to one wait."""

    phase: Phase
    number: int | None
    """Of the round or the draft. Unset for joining, and for drafts that the reader was not sent."""
    seconds: int


@dataclass(frozen=True, slots=True)
class PartyConsent:
    """What the certificate says of a party, which makes it public."""

    how: str
    """`signed`, `accepted` or `joined`."""
    credential: str | None
    key: str | None
    """The thumbprint of the key under which its signature holds."""


def drafts_seen(
    story: Story, parties: Collection[int], candidate: str | None, *, by_operator: bool
) -> list[DraftSight]:
    """Those that were sent to a party whose playbook the reader holds."""
    machine, seen = story.machine, []
    deal, rules, left = machine.deal, machine.rules, machine.tender and reasons_for_leaving(story)
    for step in story.steps if machine.draft_number() else ():
        draft, command = step.decision, step.command
        if not isinstance(draft, PointDraft) or not any(p in parties for p in draft.asked):
            continue
        if candidate not in (None, winner := draft.outcome.winner):
            continue
        last, number = drafts_with(machine, winner)[-1], _number(draft, candidate)
        answers = {party: each for party, each in draft.answers.items() if party in parties}
        discarded_for = command.outcome.reason if isinstance(command, PointDrafted) else None
        seen.append(
            DraftSight(
                number=number,
                repeats=draft.repeats and draft.repeats + number - draft.number,
                points=draft.points,
                asked=[party for party in draft.asked if party in parties],
                satisfaction={
                    party: own_figures(deal, rules, book, party, draft.points)["satisfaction"]
                    for party, book in enumerate(last.playbooks)
                    if party in parties
                },
                answers={party: each.type for party, each in answers.items()},
                counters={
                    party: _counter(draft.playbooks[party], rules.reading(each.playbook), each)
                    for party, each in answers.items()
                    if isinstance(each, PointCounter)
                },
                discarded_for=discarded_for if by_operator else None,
                candidate=winner,
                given_up_for=left.get(winner) if left and winner and draft is last else None,
            )
        )
    return seen


def drafts_with(machine: StateMachine, candidate: str | None) -> list[PointDraft]:
    """Those of a candidate's award. Without a candidate, those that count now."""
    if machine.tender is None or candidate in (None, machine.tender.winner):
        return machine.drafts
    return machine.tender.earlier_awards.get(str(candidate), [])


def _number(draft: PointDraft, candidate: str | None) -> int:
    """A candidate is not told of the drafts of earlier awards."""
    return draft.number if candidate else draft.total or draft.number


def _counter(before: PointPlaybook, after: PointPlaybook, counter: PointCounter) -> CounterSight:
    positions = enumerate(zip(before.positions, after.positions, strict=True))
    was, now = ({each.text for each in book.requirements} for book in (before, after))
    return CounterSight(
        changed_positions=[clause for clause, (old, new) in positions if old != new],
        changed_walk_away=(before.walk_away or 0) != (after.walk_away or 0),
        changed_requirements=was != now,
        reopened=counter.reopen,
    )


def follows_counters(machine: StateMachine) -> bool:
    """Whether the last draft has terms that were resolved after a counter, and not the first's."""
    number = len(machine.drafts)
    while number > 1 and (earlier := machine.drafts[number - 1].repeats):
        number = earlier
    return number > 1


def resolved_for_drafts(story: Story) -> Iterator[Outcome]:
    """All that the resolver handed back, whether or not it was sent."""
    return (step.command.outcome for step in story.steps if isinstance(step.command, PointDrafted))


def extensions_seen(
    story: Story, candidate: str | None, *, with_drafts: bool, knows_of_award: bool
) -> list[Extension]:
    """A candidate sees those until it has joined, and those of its award once it knows of that."""
    added: Counter[tuple[Phase, int | None]] = Counter()
    wait: tuple[Phase, int | None] | None = "joining", None
    for step in story.steps:
        if type(step.command) is Extend and wait:
            added[wait] += step.command.seconds
        elif candidate and not step.decision and wait == ("joining", None):
            wait = None if getattr(step.command, "candidate", None) == candidate else wait
        elif isinstance(step.decision, Round):
            wait = "rounds", step.decision.number
        elif isinstance(draft := step.decision, PointDraft):
            is_seen = candidate is None or (knows_of_award and candidate == draft.outcome.winner)
            number = _number(draft, candidate) if with_drafts else None
            wait = ("approving", number) if is_seen else None
    return [Extension(*wait, seconds) for wait, seconds in added.items()]


def consents_of(story: Story) -> dict[str, PartyConsent]:
    """By party. Empty with no deal, and with no opening: nobody consented to a what-if."""
    if not story.opening or (certificate := story.certificate()) is None:
        return {}
    consents = certificate.consent
    is_signed = any(each.signature for each in consents.values())
    payload = canonical(certificate.document) if is_signed else b""
    return {
        party: PartyConsent(
            each.how,
            each.credential,
            each.signature and thumbprint(signer(each.signature, payload, party)),
        )
        for party, each in consents.items()
    }
