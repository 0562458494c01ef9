"""Playing every party of a scenario through running services, as `comity run --kafka` does."""

import asyncio
import secrets
import sys
import time
from collections import deque
from collections.abc import Awaitable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack
from itertools import chain, count
from typing import Any

from comity.agent.agent import Agent
from comity.audit.verifier import Verifier
from comity.bus.connection import Bus
from comity.bus.namespace import remove_inboxes
from comity.bus.settings import BusSettings
from comity.client.client import Client
from comity.client.feeds import follow
from comity.errors import BadInput, BusError, Refused
from comity.files.scenario import Scenario
from comity.runtime.logs import log_to_stderr
from comity.runtime.side_loop import start_aside
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Invitation
from comity_contracts.playbook import Playbook
from comity_engine import Outline, Story

_AT_ONCE = 200
_QUIET_S = 10
_PATIENCE_S = 60


def play_on_kafka(
    scenarios: Iterable[Scenario], *, kafka: str, namespace: str | None = None
) -> Iterator[Story | BadInput]:
    """The stories, in order, as the services' own journal tells them, or why one was refused."""
    log_to_stderr("error", "text", libraries=False)
    agents = TemporaryAgents(BusSettings.given(kafka=kafka, namespace=namespace))
    # The agents have a thread of their own, so that a slow reader of our output misses no deadline.
    playing: deque[Future[Story | BadInput]] = deque()
    try:
        start_aside(agents.start()).result()
        for scenario in scenarios:
            playing.append(start_aside(agents.play(scenario)))
            if len(playing) == _AT_ONCE:
                yield playing.popleft().result()
        while playing:
            yield playing.popleft().result()
    finally:
        for future in playing:
            future.cancel()
        start_aside(agents.stop()).result()


class TemporaryAgents:
    """Agents under fresh names: the first plays each deal's first party, and so on.

    A tender's candidates come after its awarding party. They join one by one, in the order of
    their names, since that order decides between equal bids.
    """

    def __init__(self, settings: BusSettings) -> None:
        self._settings, self._bus = settings, Bus(settings)
        self._prefix = f"run-{secrets.token_hex(6)}-"
        self._numbers = count(1)
        self._agents: list[Agent] = []
        self._running: list[asyncio.Task[None]] = []
        self._playbooks: dict[str, dict[str, Playbook]] = {}
        """By negotiation and agent."""
        self._turns: dict[str, dict[str, asyncio.Event]] = {}
        """By tender and agent, for the candidates that have yet to answer. The first is set."""
        self._stories: dict[str, asyncio.Future[Story]] = {}
        self._verifier = Verifier(keep_lines=True)
        self._stack = AsyncExitStack()
        self._moved_at = time.monotonic()

    async def start(self) -> None:
        self._client = await self._stack.enter_async_context(Client(**dict(self._settings)))
        listening = asyncio.Event()
        self._running.append(asyncio.create_task(self._read_journal(listening)))
        self._running.append(asyncio.create_task(self._require_progress()))
        await self._unless_broken(listening.wait())

    async def play(self, scenario: Scenario) -> Story | BadInput:
        id, points = f"{self._prefix}{next(self._numbers)}", scenario.in_points()
        by_party = {points.deal.parties.names[p]: each for p, each in points.sources.items()}
        by_name = dict(sorted(chain(*map(dict.items, scenario.candidates.values()))))
        playbooks = [*by_party.values(), *by_name.values()]
        while len(self._agents) < len(playbooks):
            name = f"{self._prefix}{len(self._agents)}"
            self._agents.append(Agent(name=name, playbook=self._playbook, **dict(self._settings)))
            self._running.append(asyncio.create_task(self._agents[-1].run()))
        names = [agent.name for agent in self._agents[: len(playbooks)]]
        agents = dict(zip(by_party, names, strict=False))
        bidding = dict(zip(by_name, names[len(agents) :], strict=True))
        self._playbooks[id] = dict(zip(names, playbooks, strict=True))
        self._turns[id] = {agent: asyncio.Event() for agent in bidding.values()}
        self._call_next_candidate(id)
        self._moved_at = time.monotonic()
        self._stories[id] = story = asyncio.Future[Story]()
        try:
            for agent in self._agents[: len(names)]:
                if not agent.ready.is_set():
                    await self._unless_broken(agent.ready.wait())
            self._moved_at = time.monotonic()
            candidates = dict.fromkeys(scenario.candidates, bidding)
            await self._client.open(scenario.deal, id=id, agents=agents, candidates=candidates)
            await self._unless_broken(story)
            return story.result()
        except Refused as refusal:
            if refusal.code not in ("invalid", "too_large"):
                raise
            return BadInput.at((), str(refusal))
        finally:
            del self._playbooks[id], self._turns[id], self._stories[id]

    async def stop(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        await self._stack.aclose()
        if self._agents:
            await remove_inboxes(self._bus, [agent.name for agent in self._agents])

    async def _playbook(self, invitation: Invitation) -> Playbook | None:
        id, agent = invitation.negotiation, invitation.agents[invitation.party]
        if turn := self._turns.get(id, {}).get(agent):
            await turn.wait()
        return self._playbooks.get(id, {}).get(agent)

    def _call_next_candidate(self, id: str) -> None:
        if turn := next(iter(self._turns[id].values()), None):
            turn.set()

    def _note_candidates_answer(self, id: str, entry: bytes) -> None:
        if (turns := self._turns.get(id)) and Outline.read(entry).command.candidate is not None:
            del turns[next(iter(turns))]
            self._call_next_candidate(id)

    async def _read_journal(self, listening: asyncio.Event) -> None:
        prefix = self._prefix.encode()
        async for records in follow(self._bus, self._bus.topics.journal, listening=listening.set):
            for record in records:
                if record.value and record.key and record.key.startswith(prefix):
                    self._note_candidates_answer(record.key.decode(), record.value)
                    self._moved_at = time.monotonic()
                    story = self._verifier.feed(record.value)
                    if story and story.id in self._stories:
                        self._stories[story.id].set_result(story)

    async def _require_progress(self) -> None:
        doubted = None
        while True:
            await asyncio.sleep(_QUIET_S / 10)
            quiet_s = time.monotonic() - self._moved_at if self._stories else 0
            service = "resolver" if self._verifier.open else "coordinator"
            doubt = f"on {self._settings.kafka}; is a {service} running? `comity up` starts one"
            if quiet_s > _PATIENCE_S:
                raise BusError(f"nothing has moved for {_PATIENCE_S} s {doubt}")
            if quiet_s > _QUIET_S and service != doubted:
                doubted = service
                print(f"Nothing has moved for {_QUIET_S} s {doubt}.", file=sys.stderr)

    async def _unless_broken(self, awaited: Awaitable[Any]) -> Any:
        """Raises if an agent or the journal's reader fails first, or if nothing moves for long."""
        return await first_to_finish(awaited, *map(asyncio.shield, self._running))
