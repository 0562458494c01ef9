"""`comity.negotiate` and `comity.negotiate_async`. They differ only in how they wait."""

from collections.abc import Mapping
from contextlib import nullcontext
from os import PathLike

from comity.audit.log_writer import LogWriter
from comity.audit.other_settings import OtherSettings, checked_assignments
from comity.embedded.playing import Playing
from comity.embedded.turn import Turn
from comity.files.load import Source, load
from comity.files.overrides import with_settings
from comity.files.scenario import Scenario
from comity_contracts.approval import Approve
from comity_contracts.outcome import Outcome
from comity_contracts.strategy import Strategy
from comity_engine import Story

DEFAULT_ID = "local"


def negotiate(
    scenario: Source | Scenario,
    strategies: Mapping[str, Strategy] | None = None,
    *,
    approvals: Mapping[str, Approve] | None = None,
    id: str = DEFAULT_ID,
    settings: OtherSettings | None = None,
    log: str | PathLike[str] | None = None,
) -> Outcome:
    """Plays every party of a scenario. Those without a strategy use the built-in one.

    A party in `approvals` is bound only by a draft that its function accepts. In a tender it may
    name a candidate, and no strategy is called, as there are no rounds.
    `settings` take the place of the scenario's own, and `log` names a new file for `replay`.
    """
    loaded = _loaded(scenario, settings)
    if log is None:
        return _logged_outcome(play(loaded, strategies, id, approvals), None)
    with _log_writer(log) as writer:
        return _logged_outcome(play(loaded, strategies, id, approvals), writer)


async def negotiate_async(
    scenario: Source | Scenario,
    strategies: Mapping[str, Strategy] | None = None,
    *,
    approvals: Mapping[str, Approve] | None = None,
    id: str = DEFAULT_ID,
    settings: OtherSettings | None = None,
    log: str | PathLike[str] | None = None,
) -> Outcome:
    """As `negotiate`, but a round's strategies run side by side, async ones on the caller's loop.

    Plain strategies and the rules run in threads, so they do not hold that loop up.
    """
    from asyncio import to_thread  # slow to import, and `negotiate` does without

    from comity.embedded.side_by_side import consult_all

    playing = await to_thread(
        lambda: Playing(_loaded(scenario, settings), strategies, id, approvals)
    )
    with nullcontext() if log is None else _log_writer(log) as writer:
        turns: list[Turn] = []
        while turns := await to_thread(playing.advance, turns):
            turns = await consult_all(turns)
        return await to_thread(_logged_outcome, playing.story, writer)


def play(
    scenario: Scenario,
    strategies: Mapping[str, Strategy] | None = None,
    id: str = DEFAULT_ID,
    approvals: Mapping[str, Approve] | None = None,
) -> Story:
    """Plays every party to the end. The story that comes back is closed."""
    playing = Playing(scenario, strategies, id, approvals)
    turns = playing.advance(())
    while turns:
        turns = playing.advance(map(Turn.consult, turns))
    return playing.story


def _loaded(scenario: Source | Scenario, settings: OtherSettings | None) -> Scenario:
    if settings is None:
        return load(scenario)
    return with_settings(load(scenario), checked_assignments(settings))


def _log_writer(log: str | PathLike[str]) -> LogWriter:
    return LogWriter(log, way_out="remove it")


def _logged_outcome(story: Story, writer: LogWriter | None) -> Outcome:
    if writer:
        writer.write(story)
    outcome = story.outcome
    assert outcome is not None
    return outcome
