"""The steps of a negotiation in process. Calling the strategies is left to whoever drives it."""

from collections.abc import Iterable, Mapping

from comity.embedded.turn import Turn, now
from comity.errors import BadInput, StrategyError
from comity.files.scenario import Scenario
from comity_contracts.approval import Approve
from comity_contracts.commands import Withdrawal
from comity_contracts.journal import Deadline, Resolve
from comity_contracts.names import require_negotiation_id
from comity_contracts.problems import quoted
from comity_contracts.query import Query
from comity_contracts.strategy import Strategy, Withdraw, proposal_for
from comity_engine import StateMachine, Story

_RESOLVE = Resolve.model_construct()


class Playing:
    __slots__ = ("_drafting", "_strategies", "story")

    def __init__(
        self,
        scenario: Scenario,
        strategies: Mapping[str, Strategy] | None,
        id: str,
        approvals: Mapping[str, Approve] | None = None,
    ) -> None:
        points = scenario.in_points()
        parties = points.deal.parties
        custom = parties.all_indexed(strategies, ("strategies",)) if strategies else {}
        self._strategies = {parties.names[party]: each for party, each in custom.items()}
        story = Story(scenario, StateMachine(require_negotiation_id(id), points.deal, now()))
        approvers = parties.all_indexed(approvals, ("approvals",)) if approvals else {}
        for party, playbook in enumerate(points.playbooks):
            approval = party in approvers or None
            story.join(party, points.sources[party], playbook, party not in custom, approval)
        self.story, self._drafting = story, None
        if approvers or points.deal.settings.signatures:
            from comity.embedded.drafting import Drafting  # most runs do without

            functions = {parties.names[party]: each for party, each in approvers.items()}
            self._drafting = Drafting(story, functions)

    def advance(self, consulted: Iterable[Turn]) -> list[Turn]:
        """Takes the answers of the turns given. Gives the next turns, or none once it is closed."""
        story, machine = self.story, self.story.machine
        self._take_all(consulted)
        story.answer_delegated(now())
        if self._drafting:
            if machine.wants_draft:
                story.step(machine.next_terms(), now())
            if machine.phase == "approving":
                return self._drafting.turns()
        if machine.phase != "rounds":
            story.take(_RESOLVE)
            return []
        timeout = float(story.deal.settings.round_timeout)
        agents = {party: party for party in story.deal.parties}
        return [
            Turn(self._strategies[party], Query, query | {"agents": agents}, timeout)
            for party, query in machine.queries().items()
        ]

    def _take_all(self, consulted: Iterable[Turn]) -> None:
        story, was_late = self.story, False
        for turn in consulted:
            was_late |= not turn.is_in_time
            if isinstance(turn.question, Query):
                if self._take(turn, turn.question):
                    return
            elif turn.is_in_time and self._drafting and self._drafting.take(turn, turn.question):
                return
        if was_late:
            # Turns are timed by the monotonic clock, and the wall clock may have fallen behind it.
            at = max(now(), story.machine.deadline)
            story.take(Deadline(round=story.machine.round.number), at)

    def _take(self, turn: Turn, query: Query) -> bool:
        """Takes a strategy's answer, unless it came too late. True if that ends the round."""
        place = f"the strategy of {quoted(query.party)}, in round {query.round}"
        if isinstance(turn.error, Withdraw):
            return bool(self.story.take(Withdrawal(party=query.party), now()))
        if turn.error is not None:
            raise StrategyError(f"{place}, raised {turn.error!r}") from turn.error
        if not turn.is_in_time:
            from comity.runtime.logs import get_logger  # slow to import

            get_logger("comity").warning(
                "a strategy missed its deadline, so its offers are final",
                negotiation=query.negotiation,
                party=query.party,
                round=query.round,
            )
            return False
        try:
            return bool(self.story.take(proposal_for(query, turn.answer), now()))
        except BadInput as error:
            raise StrategyError(f"{place}: {error}") from None
