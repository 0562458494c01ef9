"""The steps of a negotiation in process. Calling the strategies is left to whoever drives it."""

from collections.abc import Container, Iterable, Mapping

from comity.embedded.turn import Turn, now
from comity.errors import BadInput, StrategyError
from comity.files.scenario import PointScenario, Scenario
from comity_contracts.approval import Approve
from comity_contracts.commands import Withdrawal
from comity_contracts.ids import Ids
from comity_contracts.journal import Deadline, Resolve
from comity_contracts.names import require_negotiation_id
from comity_contracts.problems import quoted
from comity_contracts.query import Query
from comity_contracts.strategy import Strategy, Withdraw, proposal_for
from comity_engine import StateMachine, Story, Tender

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
        tender = Tender.of(points.deal, scenario.candidates) if scenario.candidates else None
        story = Story(
            scenario, StateMachine(require_negotiation_id(id), points.deal, now(), None, tender)
        )
        self.story, self._drafting = story, None
        approvers = _approvers(approvals, parties, tender) if approvals else {}
        if tender:
            _join_tender(story, tender, points, approvers)
        else:
            for party, playbook in enumerate(points.playbooks):
                approval = (party, None) in approvers or None
                story.join(party, points.sources[party], playbook, party not in custom, approval)
        if approvers or points.deal.settings.signatures:
            from comity.embedded.drafting import Drafting  # most runs do without

            self._drafting = Drafting(story, approvers)

    def advance(self, consulted: Iterable[Turn]) -> list[Turn]:
        """Takes the answers of the turns given. Gives the next turns, or none once it is closed."""
        story, machine = self.story, self.story.machine
        self._take_all(consulted)
        story.answer_delegated(now())
        if self._drafting or machine.tender:
            if machine.wants_draft:
                story.step(machine.next_terms(), now())
            if self._drafting and machine.phase == "approving":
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


def _approvers(
    approvals: Mapping[str, Approve], parties: Ids, tender: Tender | None
) -> dict[tuple[int, str | None], Approve]:
    """By party and candidate. A party's function stands for each candidate that has none."""
    for name, function in approvals.items():
        if not callable(function):
            raise BadInput.at(("approvals", name), "must be a function")
    if tender is None:
        return {
            (p, None): each for p, each in parties.all_indexed(approvals, ("approvals",)).items()
        }
    candidates = [name for name in tender.names if parties.find(name) is None]
    names = Ids("party or candidate", [*parties.names, *candidates])
    given = {
        names.names[n]: each for n, each in names.all_indexed(approvals, ("approvals",)).items()
    }
    own, for_all = (given.pop(parties.names[p], None) for p in (tender.awarding, tender.party))
    seats: dict[tuple[int, str | None], Approve | None] = {(tender.awarding, None): own}
    seats |= {(tender.party, name): given.get(name, for_all) for name in tender.names}
    return {seat: function for seat, function in seats.items() if function is not None}


def _join_tender(
    story: Story,
    tender: Tender,
    points: PointScenario,
    approvers: Container[tuple[int, str | None]],
) -> None:
    """By their names, so that the smallest wins among equal bids."""
    assert isinstance(story.deal, Scenario)
    [written], [own], party = story.deal.candidates.values(), points.playbooks, tender.awarding
    story.candidates = {points.deal.parties.names[tender.party]: {name: name for name in written}}
    story.join(party, points.sources[party], own, False, (party, None) in approvers or None)
    for name in sorted(written):
        approval = (tender.party, name) in approvers or None
        story.join(tender.party, written[name], points.candidates[name], False, approval, name)
