"""Waves of faults under steady traffic, on a cluster of the storm's own, and then the checker."""

import asyncio
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle

import comity
from comity.local.broker import LocalBroker
from tests.faults.checker import Verdict, check
from tests.faults.deals import AGENTS, LATECOMER, agents_of
from tests.faults.fleet import SERVICES, Fleet
from tests.faults.player import notes
from tests.faults.traffic import Traffic, until
from tests.rig.brokers import SMALL_JVM, three_node_cluster
from tests.rig.processes import deployed

ROLES = [*SERVICES, "agent"]
KILL, TERMINATE, JOIN, PAUSE, LEAVE = "kill -9", "SIGTERM", "joins", "paused", "leaves"
BROKER_KILLED, LEADER_LOST = "broker killed", "leader lost"
COMPACTED, BLACKOUT = "state compacted, then kill -9", "everything down past a deadline"
OUTAGE, RETENTION = "broker down past a deadline", "retention passes, then kill -9"
OFFSETS_EXPIRE, WRONG_CLOCKS = "group offsets expire", "clocks wrong by days"
LARGEST = "largest deals, then kill -9"

_CLUSTER_FAULTS = [
    *(BROKER_KILLED, COMPACTED, BLACKOUT, LEADER_LOST),
    *(OUTAGE, RETENTION, OFFSETS_EXPIRE, WRONG_CLOCKS, LARGEST),
]
_PROCESS_FAULTS = {
    KILL: Fleet.kill,
    TERMINATE: Fleet.terminate,
    JOIN: Fleet.join,
    PAUSE: Fleet.pause,
    LEAVE: Fleet.leave,
}
_PROPERTIES = {"group.min.session.timeout.ms": "1000", "log.cleaner.backoff.ms": "300"}
_HELD = 12
_OPENINGS_A_SECOND = 150


@dataclass
class Blow:
    kind: str
    in_flight: int
    seconds: float
    """Until what was stopped ran again, and every negotiation that was in flight had ended."""


@dataclass
class Report:
    blows: list[Blow] = field(default_factory=list)
    verdict: Verdict = field(default_factory=Verdict)
    mishaps: list[str] = field(default_factory=list)
    """What went wrong outside the topics: a stall, or a process that exited by itself."""


def plan(rng, faults):
    """Waves for one broker, and waves for three nodes. From 24 faults on, every kind is there.

    A wave is a list of faults that happen together: one for the whole cluster, or one to each role.
    """
    each = max(1, faults // 33)
    kinds = {role: cycle([JOIN, *rng.sample([KILL, TERMINATE, PAUSE], 3), LEAVE]) for role in ROLES}
    of_processes = faults - len(_CLUSTER_FAULTS) * each
    waves = [[(role, next(kinds[role])) for role in ROLES] for _ in range(-(-of_processes // 3))]
    three_nodes, one_node = waves[: len(waves) // 6], waves[len(waves) // 6 :]
    for kind in _CLUSTER_FAULTS * each:
        chosen = three_nodes if kind == LEADER_LOST else one_node
        chosen.insert(rng.randint(0, len(chosen)), [(None, kind)])
    return one_node, three_nodes


@contextmanager
def cluster(nodes):
    if nodes == 3:
        with three_node_cluster(_PROPERTIES, java_options=SMALL_JVM) as brokers:
            yield brokers
    else:
        with LocalBroker(properties=_PROPERTIES, java_options=SMALL_JVM) as broker:
            yield [broker]


def storm(brokers, waves, negotiations, rng, folder, progress=lambda blow: None):
    """Opens at least so many negotiations: traffic goes on for as long as a fault lasts."""
    kafka = ",".join(broker.address for broker in brokers)
    with deployed(kafka, "storm", folder) as deployment:
        run = _Storm(deployment, fleet := Fleet(deployment, brokers, rng), rng, progress)
        asyncio.run(run.blow(waves, -(-negotiations // len(waves))))
        run.report.verdict = check(deployment, run.traffic.accepted)
    for id in sorted(fleet.owed_their_time & run.report.verdict.missed_in):
        run.report.verdict.violations.append(("different", id))
    if [(None, BLACKOUT)] in waves and not run.report.verdict.waiting_answers:
        run.report.mishaps.append("no answer waited in the topic past its deadline")
    return run.report


class _Storm:
    def __init__(self, deployment, fleet, rng, progress):
        self._deployment, self._fleet, self._rng, self._progress = deployment, fleet, rng, progress
        self.report = Report()

    async def blow(self, waves, share):
        await self._fleet.start(*SERVICES, *SERVICES)
        await self._fleet.start(*AGENTS)
        async with comity.Client(**self._deployment.connection) as client:
            self.traffic = Traffic(client, self._rng)
            try:
                # These stay open through every fault, at the far end of the state topic.
                for _ in range(_HELD):
                    self.traffic.open("held")
                for wave in waves:
                    await self._wave(wave, share)
                await self._fleet.start(LATECOMER)
                await self.traffic.finish()
                await until(self._all_were_told, "each agent's on_close to get each result")
                self._fleet.require_all_running()
            except AssertionError as error:
                self.report.mishaps.append(str(error))
            finally:
                await self.traffic.close()

    async def _wave(self, wave, share):
        over, seconds = asyncio.Event(), max(3, share / _OPENINGS_A_SECOND)
        flow = asyncio.create_task(self.traffic.flow(share, seconds, over))
        faults = [asyncio.create_task(self._fault(*each)) for each in wave]
        try:
            await asyncio.gather(*faults)
            over.set()
            await flow
        finally:
            for task in flow, *faults:
                task.cancel()
            self._fleet.require_all_running()

    async def _fault(self, role, kind):
        fleet, traffic, caught, struck_at = self._fleet, self.traffic, set(), 0

        async def strike():
            nonlocal struck_at
            await traffic.swell()
            caught.update(traffic.in_flight())
            struck_at = time.monotonic()
            return lambda: traffic.finish([*caught, *(traffic.open() for _ in range(20))])

        await asyncio.sleep(self._rng.uniform(0.5, 1.5))
        if role:
            await _PROCESS_FAULTS[kind](fleet, self._victim(role, kind), strike)
        else:
            await {
                BROKER_KILLED: fleet.restart_broker,
                LEADER_LOST: fleet.lose_leader,
                COMPACTED: fleet.compact,
                BLACKOUT: partial(fleet.black_out, traffic=traffic),
                OUTAGE: partial(fleet.outlast_deadlines, traffic=traffic),
                RETENTION: fleet.pass_retention,
                OFFSETS_EXPIRE: fleet.expire_offsets,
                WRONG_CLOCKS: partial(fleet.set_clocks_wrong, traffic=traffic),
                LARGEST: partial(fleet.open_the_largest, traffic=traffic),
            }[kind](strike)
        await traffic.finish(caught)
        blow = Blow(f"{role}: {kind}" if role else kind, len(caught), time.monotonic() - struck_at)
        self.report.blows.append(blow)
        self._progress(blow)

    def _victim(self, role, kind):
        if role != "agent":
            return role
        doubled = [name for name in self._fleet.crowded() if name in AGENTS]
        return self._rng.choice(doubled if kind == LEAVE and doubled else AGENTS)

    def _all_were_told(self):
        folder = self._deployment.folder
        told = {name: set(notes(folder, f"{name}.closed")) for name in [*AGENTS, LATECOMER]}
        return all(id in told[name] for id in self.traffic.sent for name in agents_of(id).values())
