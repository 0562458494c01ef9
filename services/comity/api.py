"""Negotiating in this process."""

from collections.abc import Mapping

from comity.embedded import DEFAULT_ID, play
from comity.files.load import Source, load
from comity.scenario import Scenario
from comity.strategy import Strategy
from comity_contracts.outcome import Outcome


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
