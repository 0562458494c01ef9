"""A whole negotiation in this process, with no broker: the same steps that the services take."""

import time
from collections.abc import Awaitable, Mapping
from inspect import isawaitable

from comity.errors import BadInput, StrategyError
from comity.files.load import Source, load
from comity.files.scenario import Scenario
from comity_contracts.journal import Deadline
from comity_contracts.names import require_negotiation_id
from comity_contracts.outcome import Outcome
from comity_contracts.problems import Problem, quoted
from comity_contracts.query import Query
from comity_contracts.strategy import Answer, Strategy, Withdraw, proposal_for
from comity_engine.journal.story import Story
from comity_engine.negotiation.commands import built_in_proposal, point_command
from comity_engine.negotiation.phases import Decision, PointWithdrawal, Round
from comity_engine.negotiation.queries import asks_data

DEFAULT_ID = "local"


def negotiate(
    scenario: Source | Scenario,
    strategies: Mapping[str, Strategy] | None = None,
    *,
    id: str = DEFAULT_ID,
) -> Outcome:
    """Plays every party of a scenario. Those without a strategy use the built-in one."""
    outcome = play(load(scenario), strategies, id).outcome
    assert outcome is not None
    return outcome


def play(
    scenario: Scenario, strategies: Mapping[str, Strategy] | None = None, id: str = DEFAULT_ID
) -> Story:
    """Plays every party to the end. The story that comes back is closed."""
    points = scenario.in_points()
    problems: list[Problem] = []
    custom = points.deal.parties.indexed(strategies or {}, ("strategies",), problems)
    if problems:
        raise BadInput(problems)
    story = Story(require_negotiation_id(id), scenario, points.deal, _now())
    for join in points.joins:
        decision = story.step(join, story.opened_at)
    while isinstance(decision, Round):
        decision = _play_round(story, decision, custom)
    story.close()
    return story


def _play_round(story: Story, begun: Round, custom: Mapping[int, Strategy]) -> Decision | None:
    negotiation, now = story.negotiation, _now()
    shown = asks_data(negotiation, begun) if custom else {}
    decision = None
    for party, asks in sorted(begun.asks.items()):
        if party in custom:
            name = negotiation.deal.parties.names[party]
            query = Query.model_validate(
                {
                    "negotiation": story.id,
                    "party": name,
                    "round": begun.number,
                    "asks": shown[party],
                }
            )
            decision = _consult(story, party, custom[party], query)
        else:
            decision = story.step(built_in_proposal(negotiation, party, asks), now)
        if decision:
            return decision
    # Strategies are timed by the monotonic clock, and the wall clock may have fallen behind it.
    return story.step(Deadline(round=begun.number), max(_now(), story.due))


def _consult(story: Story, party: int, strategy: Strategy, query: Query) -> Decision | None:
    """Takes a strategy's answer, unless it comes after the round's deadline."""
    place = f"the strategy of {quoted(query.party)}, in round {query.round}"
    timeout = float(story.deal.settings.round_timeout)
    started = time.monotonic()
    try:
        answer: object = strategy(query)
        if isawaitable(answer):
            answer = _wait_for(answer, timeout)
    except Withdraw:
        return story.step(PointWithdrawal(party), _now())
    except Exception as error:
        raise StrategyError(f"{place}, raised {error!r}") from error
    if answer is _TIMED_OUT or time.monotonic() - started > timeout:
        return None
    try:
        return story.step(
            point_command(story.negotiation.deal, proposal_for(query, answer)), _now()
        )
    except BadInput as error:
        raise StrategyError(f"{place}: {error}") from None


_TIMED_OUT = object()


def _wait_for(answer: Awaitable[Answer], timeout: float) -> object:
    from comity.runtime.side_loop import run_aside  # asyncio is slow to import, and seldom needed

    return run_aside(answer, timeout, _TIMED_OUT)


def _now() -> int:
    return time.time_ns() // 1_000_000
