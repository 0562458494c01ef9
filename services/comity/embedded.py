"""A whole negotiation in this process, with no broker: the same steps that the services take."""

import time
from collections.abc import Mapping
from inspect import isawaitable

from comity.errors import BadInput, StrategyError
from comity.files.load import Source, load
from comity.files.scenario import Scenario
from comity_contracts.commands import Withdrawal
from comity_contracts.journal import Deadline, Resolve
from comity_contracts.names import require_negotiation_id
from comity_contracts.outcome import Outcome
from comity_contracts.problems import quoted
from comity_contracts.query import Query
from comity_contracts.strategy import Strategy, Withdraw, proposal_for
from comity_engine import StateMachine, Story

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
    parties = points.deal.parties
    custom = parties.all_indexed(strategies or {}, ("strategies",))
    machine = StateMachine(require_negotiation_id(id), points.deal, _now())
    story = Story(scenario, machine)
    for party, playbook in enumerate(points.playbooks):
        story.join(party, points.sources[party], playbook, delegates=party not in custom)
    story.answer_delegated(machine.at)
    while machine.phase == "rounds":
        _play_round(story, {parties.names[party]: each for party, each in custom.items()})
        story.answer_delegated(_now())
    story.take(Resolve())
    return story


def _play_round(story: Story, strategies: Mapping[str, Strategy]) -> None:
    machine = story.machine
    for party, query in machine.queries().items():
        if _consult(story, strategies[party], Query.model_validate(query)):
            return
    # Strategies are timed by the monotonic clock, and the wall clock may have fallen behind it.
    story.take(Deadline(round=machine.round.number), max(_now(), machine.deadline))


def _consult(story: Story, strategy: Strategy, query: Query) -> bool:
    """Takes a strategy's answer, unless it comes too late. True if that ends the round."""
    place = f"the strategy of {quoted(query.party)}, in round {query.round}"
    timeout = float(story.deal.settings.round_timeout)
    started = time.monotonic()
    try:
        answer: object = strategy(query)
        if isawaitable(answer):
            from comity.runtime.side_loop import run_aside  # asyncio is slow to import

            answer = run_aside(answer, timeout)
    except Withdraw:
        return bool(story.take(Withdrawal(party=query.party), _now()))
    except Exception as error:
        raise StrategyError(f"{place}, raised {error!r}") from error
    if time.monotonic() - started >= timeout:
        return False
    try:
        return bool(story.take(proposal_for(query, answer), _now()))
    except BadInput as error:
        raise StrategyError(f"{place}: {error}") from None


def _now() -> int:
    return time.time_ns() // 1_000_000
