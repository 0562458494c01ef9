"""The processes of one namespace, and every way in which the harness harms them."""

import asyncio
import signal
import time
from asyncio import gather, to_thread

from tests.faults.admin import Admin
from tests.faults.deals import AGENTS, BRIEF_TIMEOUT_S, players_of, scenario_of
from tests.faults.player import notes
from tests.faults.traffic import PATIENCE_S, until
from tests.rig.outsider import write
from tests.rig.processes import wait_until

SERVICES = ["coordinator", "resolver"]
SESSION_S = 4
_AGENT_SESSION_S = 6

EAGER_CLEANING = {
    "segment.ms": "300",
    "min.cleanable.dirty.ratio": "0",
    "delete.retention.ms": "0",  # tombstones and transaction markers go too
}


class Fleet:
    """A fault returns once whatever it stopped runs again. It calls `strike` just before it hits.

    Instances are grouped under the name of a service, or of an agent.
    """

    def __init__(self, deployment, brokers, rng):
        self._deployment, self._brokers, self._rng = deployment, brokers, rng
        self._instances = []
        self.owed_their_time = set()
        """Negotiations that only an outage of Kafka kept from answering in time."""

    async def start(self, *names, clock_days=0):
        started = []
        clock = (
            {"module": "tests.faults.wrong_clock", "clock_days": clock_days} if clock_days else {}
        )
        for name in names:
            if name in SERVICES:
                process = self._deployment.start(name, session_timeout=SESSION_S, **clock)
            else:
                options = {"module": "tests.faults.player"} | clock
                process = self._deployment.start("agent", name, self._deployment.folder, **options)
            self._instances.append((name, process))
            started.append(process)
        for process in started:
            await to_thread(wait_until, process.is_ready, process.log_path.name, PATIENCE_S)

    def require_all_running(self):
        for _, process in self._instances:
            assert process.popen.poll() is None, f"{process.log_path} exited by itself"

    async def kill(self, name, strike):
        await strike()
        self._take(name).kill()
        await self.start(name)

    async def terminate(self, name, strike):
        await strike()
        await gather(self._stop(self._take(name)), self.start(name))

    async def join(self, name, strike):
        await strike()
        await self.start(name)

    async def leave(self, name, strike):
        if len(self._named(name)) == 1:
            await self.start(name)
        await strike()
        await self._stop(self._take(name))

    async def pause(self, name, strike):
        process = self._rng.choice(self._named(name))
        await strike()
        process.popen.send_signal(signal.SIGSTOP)
        try:
            session = SESSION_S if name in SERVICES else _AGENT_SESSION_S
            await asyncio.sleep(session + self._rng.uniform(2, 4))
        finally:
            process.popen.send_signal(signal.SIGCONT)

    def crowded(self):
        """The names that have more instances than they began with."""
        names = [*SERVICES, *AGENTS]
        return [name for name in names if len(self._named(name)) > (2 if name in SERVICES else 1)]

    async def restart_broker(self, strike):
        await strike()
        self._kill_brokers()
        await self._start_brokers()

    async def lose_leader(self, strike):
        """The node stays away until negotiations have ended without it."""
        admin, topic = Admin(self._deployment.kafka), self._deployment.topic("coordinator-state")
        await to_thread(wait_until, admin.is_in_sync, "every replica to catch up", PATIENCE_S)
        leader = self._rng.choice(list((await to_thread(admin.partitions, topic)).values())).leader
        ended = await strike()
        self._brokers[leader - 1].kill()
        await ended()
        await self._start_brokers()

    async def compact(self, strike):
        """The cleaner has run once every checkpoint from before this call is gone."""
        admin = Admin(self._deployment.kafka)
        topics = [self._deployment.topic(f"{service}-state") for service in SERVICES]

        def clean(topic):
            ends = admin.ends(topic)
            admin.configure(topic, EAGER_CLEANING)
            for partition, end in ends.items():
                wait_until(
                    lambda n=partition, end=end: (
                        time.sleep(0.2) or admin.first_offset_of(b"#checkpoint", topic, n) >= end
                    ),
                    f"the cleaner to compact {topic}",
                    PATIENCE_S,
                )
            # A restore needs tombstones to last for as long as it reads.
            admin.configure(topic, dict.fromkeys(EAGER_CLEANING))

        await gather(*[to_thread(clean, topic) for topic in topics])
        await strike()
        await self.start(*self._kill_all(SERVICES))

    async def black_out(self, strike, traffic):
        """The services go first, so that the agents' answers are left waiting in the topic."""
        await self._open_brief(traffic)
        await strike()
        services = self._kill_all(SERVICES)
        await asyncio.sleep(3)
        agents = self._kill_all(AGENTS)
        self._kill_brokers()
        await gather(asyncio.sleep(BRIEF_TIMEOUT_S - 2), self._start_brokers())
        await self.start(*agents, *services)

    async def outlast_deadlines(self, strike, traffic):
        """Only the broker goes, so the agents are ready with answers that they cannot send."""
        self.owed_their_time |= await self._open_brief(traffic)
        await strike()
        self._kill_brokers()
        await asyncio.sleep(2 * BRIEF_TIMEOUT_S)
        await self._start_brokers()

    async def pass_retention(self, strike):
        """The checker needs `proposals`, so that is kept."""
        admin, topic = Admin(self._deployment.kafka), self._deployment.topic
        await strike()
        inputs = {"coordinator": ["openings", "handbacks"], "resolver": ["resolutions"]}
        for service, names in inputs.items():
            await to_thread(admin.delete_what_was_read, topic(service), list(map(topic, names)))
        await self.start(*self._kill_all(SERVICES))

    async def expire_offsets(self, strike):
        admin, agent = Admin(self._deployment.kafka), self._rng.choice(AGENTS)
        await strike()
        names = self._kill_all([*SERVICES, agent])
        for group in *SERVICES, f"agent.{agent}":
            await to_thread(admin.delete_group, self._deployment.topic(group))
        await self.start(*names)

    async def set_clocks_wrong(self, strike, traffic):
        """Those that are started here keep their clocks until another fault replaces them."""
        await strike()
        for days in 9, -9:
            names = [*SERVICES, self._rng.choice(AGENTS)]
            for name in names:
                self._take(name).kill()
            await self.start(*names, clock_days=days)
            id = self._rng.choice(sorted(traffic.in_flight()) or traffic.sent[:1])
            deal, stamp = scenario_of(id).deal.as_data(), int((time.time() + days * 86_400) * 1000)
            again = {"type": "open", "negotiation": id, "deal": deal, **players_of(id)}
            topic = self._deployment.topic("openings")
            await to_thread(write, self._deployment.kafka, topic, again, id, timestamp=stamp)

    async def open_the_largest(self, strike, traffic):
        large = [traffic.open("large") for _ in range(6)]
        await until(lambda: traffic.accepted.intersection(large), "a large deal to be accepted")
        await strike()
        self._take("coordinator").kill()
        await self.start("coordinator")
        await traffic.finish(large)

    async def _open_brief(self, traffic):
        brief, folder = {traffic.open("brief") for _ in range(20)}, self._deployment.folder
        await until(lambda: brief.intersection(notes(folder, "thinking")), "a query")
        return brief

    def _named(self, name):
        return [process for each, process in self._instances if each == name]

    def _take(self, name):
        self.require_all_running()
        process = self._rng.choice(self._named(name))
        self._instances.remove((name, process))
        return process

    def _kill_all(self, names):
        doomed = [name for name, _ in self._instances if name in names]
        for name in doomed:
            self._take(name).kill()
        return doomed

    async def _stop(self, process):
        status = await to_thread(process.stop)
        assert status == 0, f"{process.log_path} exited with {status} on SIGTERM"

    def _kill_brokers(self):
        for broker in self._brokers:
            broker.kill()

    async def _start_brokers(self):
        await gather(*[to_thread(broker.start) for broker in self._brokers])
