"""The drafts of a negotiation in process."""

import os
from collections.abc import Mapping
from functools import partial

from comity.consent.answers import answer_to, own_approval
from comity.consent.keys import new_key
from comity.embedded.turn import Turn, now
from comity.errors import BadInput, StrategyError
from comity_contracts.approval import Approval, Approve, Draft
from comity_contracts.limits import MAX_REFUSED_ANSWERS
from comity_contracts.problems import quoted
from comity_engine import OwnCheck, Reader, Story


class Drafting:
    """Where a deal asks for signatures, each party signs with a key that is made for this run."""

    def __init__(self, story: Story, functions: Mapping[tuple[int, str | None], Approve]) -> None:
        """`functions` are by party and candidate."""
        story.fix_opening(os.urandom(16).hex())
        self._story, self._functions = story, functions
        signing = story.deal.parties if story.deal.settings.signatures else ()
        self._keys = {party: new_key() for party in signing}
        self._refused: dict[tuple[int, str], dict[str, object]] = {}
        """By how many drafts there have been, and party."""

    def turns(self) -> list[Turn]:
        story, machine, turns = self._story, self._story.machine, []
        timeout = float(story.deal.settings.approval_timeout)
        for index in machine.waiting_for():
            party = machine.deal.parties.names[index]
            candidate = machine.candidate_for(index)
            fields = Reader(party, candidate).draft(machine, story.preamble)
            fields |= self._refused.get((machine.draft_number(), party), {})
            fields["may_counter"] &= fields.get("refusals") != MAX_REFUSED_ANSWERS
            function = self._functions.get((index, candidate), partial(_by_itself, story, index))
            turns.append(Turn(function, Draft, fields, timeout))
        return turns

    def take(self, turn: Turn, draft: Draft) -> bool:
        """True if that ends the wait for this draft."""
        machine = self._story.machine
        candidate = machine.candidate_for(machine.deal.parties.index(draft.party, ()))
        who = quoted(candidate or draft.party)
        place = f"the approval function of {who}, for draft {draft.number}"
        if turn.error is not None:
            raise StrategyError(f"{place}, raised {turn.error!r}") from turn.error
        try:
            answer = answer_to(draft, turn.answer, self._keys.get(draft.party))
        except BadInput as error:
            raise StrategyError(f"{place}: {error}") from None
        try:
            return bool(self._story.take(answer.model_copy(update={"candidate": candidate}), now()))
        except BadInput as error:
            refused = {"refusal": error.sealed, "refusals": draft.refusals + 1}
            self._refused[machine.draft_number(), draft.party] = refused
            return False


def _by_itself(story: Story, party: int, draft: Draft) -> Approval:
    machine = story.machine
    return own_approval(draft, OwnCheck(machine.deal, machine.playbooks[party], draft.party))
