"""Deciding a logged negotiation again, under other settings or with other playbooks.

A party keeps its recorded answers, silences and withdrawal for as long as each of its queries is
the one that it really got. From the first that is not, the built-in strategy plays for it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from comity_contracts.deal import Deal
from comity_contracts.journal import Deadline
from comity_contracts.outcome import Outcome
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, Problem
from comity_engine.journal.story import Step, Story
from comity_engine.negotiation.commands import built_in_proposal
from comity_engine.negotiation.phases import (
    Decision,
    Negotiation,
    PointJoin,
    PointProposal,
    PointWithdrawal,
    Round,
)
from comity_engine.negotiation.queries import asks_data
from comity_engine.points.deal import PointDeal, point_deal
from comity_engine.points.playbook import point_playbook


@dataclass(slots=True)
class WhatIf:
    """What would have happened."""

    story: Story
    outcome: Outcome
    changed: bool
    """Whether the status, the reason or any term differs from the recorded one."""
    changed_terms: list[str]
    """The clauses that would have had another term, if there is a deal both ways."""
    built_in_from: dict[str, int]
    """By party, the round from which the built-in strategy stood in for recorded answers."""


def decide_again(recorded: Story, deal: Deal, playbooks: Mapping[str, Playbook]) -> WhatIf:
    """`deal` differs in its settings alone. Raises `BadInput` if a playbook does not fit it."""
    points = point_deal(deal)
    replaced = _replacements(points, playbooks)
    story = Story(recorded.id, deal, points, recorded.opened_at)
    story.agents, story.metadata = recorded.agents, recorded.metadata
    phases = _phases(recorded)
    for step in next(phases):
        command = step.command
        if isinstance(command, PointJoin) and command.party in replaced:
            command = replaced[command.party]
        decision = story.step(command, step.at)
    rerun = _Rerun(recorded, story, compare_queries=bool(replaced))
    while isinstance(decision, Round):
        decision = rerun.play_round(decision, next(phases, []))
    was, outcome = recorded.outcome, story.close()
    assert was is not None
    terms = [id for id, term in outcome.terms.items() if was.terms.get(id, term) != term]
    changed = bool(terms) or (was.status, was.reason) != (outcome.status, outcome.reason)
    return WhatIf(story, outcome, changed, terms, rerun.built_in_from)


def _replacements(points: PointDeal, playbooks: Mapping[str, Playbook]) -> dict[int, PointJoin]:
    problems: list[Problem] = []
    by_party = points.parties.indexed(playbooks, ("playbooks",), problems)
    if problems:
        raise BadInput(problems)
    return {
        party: PointJoin(party, point_playbook(points, playbook), playbook)
        for party, playbook in by_party.items()
    }


def _phases(story: Story) -> Iterator[list[Step]]:
    """The steps of the joining, and then those of each round."""
    start = 0
    for end, step in enumerate(story.steps, 1):
        if step.decision:
            yield story.steps[start:end]
            start = end


class _Rerun:
    """Plays the rounds of `story`, with the recorded negotiation running beside it."""

    def __init__(self, recorded: Story, story: Story, *, compare_queries: bool) -> None:
        self.built_in_from: dict[str, int] = {}
        self._story = story
        self._strayed: set[int] = set()
        # Settings can end the rounds sooner or later, but only a playbook changes a query.
        self._beside: Negotiation | None = None
        if compare_queries:
            self._beside = Negotiation(recorded.negotiation.deal)
            for step in next(_phases(recorded)):
                self._beside.step(step.command)

    def play_round(self, begun: Round, steps: list[Step]) -> Decision | None:
        self._strayed |= self._asked_otherwise(begun, steps)
        if self._strayed:
            return self._play_mixed(begun, steps)
        return [self._story.step(step.command, step.at) for step in steps][-1]

    def _asked_otherwise(self, begun: Round, steps: list[Step]) -> set[int]:
        if not steps:
            return set(begun.asks)
        if not (beside := self._beside):
            return set()
        then = asks_data(beside, Round(beside.round, beside.waiting))
        now = asks_data(self._story.negotiation, begun)
        for step in steps:
            beside.step(step.command)
        return {party for party in then | now if then.get(party) != now.get(party)}

    def _play_mixed(self, begun: Round, steps: list[Step]) -> Decision | None:
        story, negotiation = self._story, self._story.negotiation
        last = steps[-1].command if steps else None
        if isinstance(last, PointWithdrawal) and last.party not in self._strayed:
            return story.step(last, steps[-1].at)
        commands = (step.command for step in steps)
        answers = {each.party: each for each in commands if isinstance(each, PointProposal)}
        for party, asks in sorted(begun.asks.items()):
            if party not in self._strayed and party in answers:
                answer = answers[party]
            elif party not in self._strayed and isinstance(last, Deadline):
                continue
            else:
                self._strayed.add(party)
                self.built_in_from.setdefault(negotiation.deal.parties.names[party], begun.number)
                answer = built_in_proposal(negotiation, party, asks)
            if decision := story.step(answer):
                return decision
        return story.step(Deadline(round=begun.number), story.due)
