"""Deciding a logged negotiation again, under other settings or with other playbooks.

A party keeps its recorded answers, silences and withdrawal for as long as each of its queries is
the one that it really got. From the first that is not, the built-in strategy plays for it. So too
with drafts: from the first that has other terms than the recorded one, each is taken as accepted.
In a tender that holds for each award, and the winner may be another.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from comity_contracts.commands import AcceptDraft, Cancel, Extend, SetStrategy, Withdrawal
from comity_contracts.deal import Deal
from comity_contracts.journal import Deadline, Fail, RoundsEnded
from comity_contracts.outcome import Outcome
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput
from comity_engine.journal.story import Story
from comity_engine.negotiation.commands import (
    PointCommand,
    PointCounter,
    PointDraftAnswer,
    PointJoin,
    PointProposal,
    PointResolve,
)
from comity_engine.negotiation.drafts import PointDraft
from comity_engine.negotiation.phases import StateMachine
from comity_engine.negotiation.tender import Tender
from comity_engine.points.deal import point_deal
from comity_engine.points.playbook import PointPlaybook, point_playbook
from comity_engine.views.approval import drafts_with
from comity_engine.views.reader import Reader

Seat = tuple[int, str | None]
"""A party, and in a tender which of its candidates."""


@dataclass(slots=True)
class WhatIf:
    """What would have happened."""

    story: Story
    outcome: Outcome
    changed: bool
    """Whether the status, the reason, the winner or any term differs from the recorded one."""
    changed_terms: list[str]
    """The clauses that would have had another term, if there is a deal both ways."""
    built_in_from: dict[str, int]
    """By party, the round from which the built-in strategy stood in for recorded answers."""
    accepted_from: dict[str, int]
    """By party or candidate, the first draft taken as accepted, for want of a recorded answer."""


def decide_again(recorded: Story, deal: Deal, playbooks: Mapping[str, Playbook]) -> WhatIf:
    """`deal` differs in its settings alone. Raises `BadInput` if a change does not fit.

    The version of the rules is the one that decided the recorded story.
    """
    points, rules = point_deal(deal), recorded.machine.rules.version
    by_seat = _by_seat(recorded.machine, playbooks)
    others = {seat: point_playbook(points, playbook) for seat, playbook in by_seat.items()}
    _require_known_to_the_rules(recorded, deal, others)
    tender = Tender.of(points, recorded.candidates)
    story = Story(deal, StateMachine(recorded.id, points, recorded.opened_at, rules, tender))
    story.agents, story.metadata = recorded.agents, recorded.metadata
    story.candidates = recorded.candidates
    # Settings can end the rounds sooner or later, but only a playbook changes a query.
    beside = (
        StateMachine(recorded.id, recorded.machine.deal, 0, rules)
        if others and not tender
        else None
    )
    waits = _commands_by_wait(recorded)
    for command in next(waits):
        if beside:
            beside.step(command)
        if (
            isinstance(command, PointJoin)
            and (seat := (command.party, command.candidate)) in others
        ):
            command = replace(command, playbook=others[seat])
        story.step(command)
    strayed: set[str] = set()
    built_in_from: dict[str, int] = {}
    while story.machine.phase == "rounds":
        commands = next(waits, [])
        strayed |= _asked_otherwise(story.machine, beside, commands)
        _play_round(story, commands, strayed, built_in_from)
    accepted_from = _play_drafts(story, recorded, others.keys())
    story.step(PointResolve())
    was, outcome = recorded.outcome, story.outcome
    assert was is not None
    assert outcome is not None
    terms = [id for id, term in outcome.terms.items() if was.terms.get(id, term) != term]
    changed = bool(terms) or (was.reason, was.winner) != (outcome.reason, outcome.winner)
    return WhatIf(story, outcome, changed, terms, built_in_from, accepted_from)


def _by_seat(machine: StateMachine, playbooks: Mapping[str, Playbook]) -> dict[Seat, Playbook]:
    parties, by_seat = machine.deal.parties, dict[Seat, Playbook]()
    for name, playbook in playbooks.items():
        reader = Reader.required(machine, name, ("playbooks", name))
        seat = parties.index(str(reader.party), ()), reader.candidate
        if seat in by_seat:
            raise BadInput.at(("playbooks", name), "is given twice")
        by_seat[seat] = playbook
    return by_seat


def _require_known_to_the_rules(
    recorded: Story, deal: Deal, playbooks: Mapping[Seat, PointPlaybook]
) -> None:
    """An older version would pass over the change, and the outcome would seem not to care."""
    rules, names = recorded.machine.rules, recorded.machine.deal.parties.names
    if not rules.shares and deal.settings.rigidity_cost != recorded.deal.settings.rigidity_cost:
        cause = f"this negotiation keeps version {rules.version} of the rules"
        raise BadInput.at(("settings", "rigidity_cost"), f"{cause}, which has no such charge")
    for (party, _), playbook in playbooks.items():
        try:
            rules.reading(playbook)
        except BadInput as error:
            raise BadInput.at(("playbooks", names[party]), error.problems[0].cause) from None


def _commands_by_wait(story: Story) -> Iterator[list[PointCommand]]:
    """Those of the joining, and then those of each round, as if nobody had delegated."""
    commands: list[PointCommand] = []
    for step in story.steps[:-1]:
        match step.command:
            case PointJoin():
                commands.append(replace(step.command, delegates=False))
            case PointProposal():
                commands.append(replace(step.command, delegated=False))
            case command if not isinstance(command, SetStrategy | Extend):
                commands.append(command)
        if step.decision:
            yield commands
            if isinstance(step.decision, RoundsEnded):
                return
            commands = []


def _asked_otherwise(
    machine: StateMachine, beside: StateMachine | None, commands: list[PointCommand]
) -> set[str]:
    """Moves `beside`, which is the recorded negotiation, past the round."""
    if not commands:
        return {machine.deal.parties.names[party] for party in machine.round.asks}
    if beside is None:
        return set()
    then, now = beside.queries(), machine.queries()
    for command in commands:
        beside.step(command)
    return {party for party in then | now if then.get(party) != now.get(party)}


def _play_round(
    story: Story, commands: list[PointCommand], strayed: set[str], built_in_from: dict[str, int]
) -> None:
    machine, last = story.machine, commands[-1] if commands else None
    names, round = machine.deal.parties.names, machine.round
    if not strayed:
        for command in commands:
            story.step(command)
        return
    if isinstance(last, Cancel) or (isinstance(last, Withdrawal) and last.party not in strayed):
        story.step(last)
        return
    answers = {each.party: each for each in commands if isinstance(each, PointProposal)}
    for party in sorted(round.asks):
        if names[party] in strayed or not (party in answers or isinstance(last, Deadline)):
            strayed.add(names[party])
            built_in_from.setdefault(names[party], round.number)
            story.step(machine.built_in_answer(party))
        elif party in answers:
            story.step(answers[party])
    if len(round.answers) < len(round.asks):
        story.step(Deadline(round=round.number), machine.deadline)


def _play_drafts(story: Story, recorded: Story, changed: Collection[Seat]) -> dict[str, int]:
    machine, accepted_from = story.machine, dict[str, int]()
    names, interruptions = machine.deal.parties.names, _interruptions(recorded)
    last = recorded.steps[-2].command if recorded.machine.had_all_rounds else None
    while machine.wants_draft or machine.phase == "approving":
        winner, sent = machine.tender.winner if machine.tender else None, len(machine.drafts)
        then = drafts_with(recorded.machine, winner) if winner or not machine.tender else []
        is_as_recorded = _terms(machine.drafts) == _terms(then[:sent])
        is_last = is_as_recorded and sent == len(then)
        ending = interruptions.get(winner) if is_last else None
        # A cancellation is no answer to a draft, so it comes again whatever the terms.
        is_stopped = isinstance(last, Cancel) or (is_last and isinstance(last, Fail))
        if is_stopped and machine.draft_number() == recorded.machine.draft_number():
            ending = ending or last
        if machine.wants_draft:
            story.step(ending if isinstance(ending, Cancel | Fail) else machine.next_terms())
            continue
        seats = {party: machine.candidate_for(party) for party in machine.drafts[-1].asked}
        numbers = {party: machine.draft_number(party) for party in seats}
        others = [party for party, candidate in seats.items() if (party, candidate) in changed]
        for party in _play_draft(story, then[sent - 1] if is_as_recorded else None, others, ending):
            accepted_from.setdefault(seats[party] or names[party], numbers[party])
    return accepted_from


def _terms(drafts: list[PointDraft]) -> list[list[int]]:
    return [draft.points for draft in drafts]


def _interruptions(story: Story) -> dict[str | None, PointCommand]:
    """The deadline or withdrawal that ended a draft: in a tender, by candidate that had it."""
    found, draft = dict[str | None, PointCommand](), None
    for step in story.steps:
        if isinstance(step.decision, PointDraft):
            draft = step.decision
        elif draft and isinstance(step.command, Deadline | Withdrawal):
            found[draft.outcome.winner] = step.command
    return found


def _play_draft(
    story: Story, recorded: PointDraft | None, changed: Collection[int], ending: PointCommand | None
) -> list[int]:
    """Ends the wait for the latest draft. Gives the parties that had to be taken to accept it."""
    machine, answers = story.machine, recorded.answers if recorded else {}
    draft, names = machine.drafts[-1], machine.deal.parties.names
    # The answers of a party whose playbook is changed went with the old one.
    on_record = set(recorded.asked if recorded else ()).intersection(draft.asked) - set(changed)
    if isinstance(ending, Withdrawal) and names.index(ending.party) not in on_record:
        ending = None
    may_be_silent = set(draft.asked) if isinstance(ending, Cancel) else on_record
    silent = may_be_silent - answers.keys() if ending else set()

    def waits() -> bool:
        return machine.phase == "approving" and machine.drafts[-1] is draft

    for party, answer in answers.items():
        if party in on_record:
            with suppress(BadInput):  # such as a counter that `max_drafts` no longer allows
                story.step(_renumbered(answer, machine.draft_number(party)))
    accepting = [party for party in machine.waiting_for() if party not in silent] if waits() else []
    for party in accepting:
        number, candidate = machine.draft_number(party), machine.candidate_for(party)
        story.step(AcceptDraft(party=names[party], draft=number, candidate=candidate))
    if isinstance(ending, Deadline):  # it names the last round, which may be another now
        ending = Deadline(round=machine.round.number)
    if ending and waits():
        story.step(ending)
    return accepting


def _renumbered(answer: PointDraftAnswer, number: int) -> PointDraftAnswer:
    """The awarding party counts the drafts of all awards, and there may be more or fewer now."""
    if isinstance(answer, PointCounter):
        return replace(answer, draft=number)
    return answer.model_copy(update={"draft": number})
