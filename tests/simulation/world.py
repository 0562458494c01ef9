"""One seed's run: everything that happens is drawn from that seed, in the order of its time."""

import random
from concurrent.futures import Future
from heapq import heappop, heappush
from itertools import count

from msgspec.json import decode, encode

from comity.bus.records import Outgoing, event_headers, partition_of
from comity.bus.topics import DAY_MS
from comity.coordinator.stage import coordinator
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Interrupted
from comity.resolver.pool import conclude
from comity.resolver.stage import resolver
from comity.testing.owner import Faults, Owner
from comity.testing.topics import MemoryTopics
from comity_contracts.events import INBOX_EVENTS
from comity_contracts.model import validate
from comity_engine import Conclusion, NeedsTime
from tests.simulation.players import commands
from tests.simulation.plots import AGENTS, new_plot

CLOCK_ERROR_MS = 30

_IDS = ["order-17", "0:order-17", "closed", "契約 🤝"]
"""Two of them look like keys of the coordinator's store."""
_REQUESTS = "comity.invitation", "comity.query", "comity.draft"
_MOST_EVENTS = 20_000
_DOWN = -1
"""As the time of an owner's next turn, it is one that no record can bring forward."""


class World:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.bus = MemoryTopics(partitions=rng.choice([1, 1, 2]))
        self.plots = {}
        """By the `plot` in an opening's metadata."""
        self.kinds = {}
        """Whether each command was an answer, an aside or a lie, by its partition and offset."""
        self.inbox_was_harmed = False
        self.restarts = 0
        self.max_open = rng.choice([1, 100, 100, 100])
        self._crash_rate = rng.choice([0, 0.02, 0.15])
        self._double_rate = rng.choice([0, 0.05, 0.25])
        self._delays_ms = rng.choice([[0], [3, 40], [3, 40], [3, 40, 40, 300], [3, 250, 1500]])
        self._events, self._order, self._turn_at = [], count(), {}
        for agent in AGENTS:
            self.bus.add_inbox(agent)
        self.owners = [
            owner for number in range(self.bus.layout.partitions) for owner in self._owners(number)
        ]
        self._readers = {(t, o.partition): o for o in self.owners for t in o.service.inputs}

    def run(self):
        rng = self.rng
        ids = rng.sample(_IDS, rng.choice([1, 1, 1, 1, 2, 2, 3]))
        for id in ids:
            self._open(id)
        if rng.random() < 0.2:
            self._after(rng.randrange(500), self._jump, rng.choice([1000, 400_000, DAY_MS]))
        if rng.random() < 0.05:
            self._after(rng.randrange(200), self._harm_inbox, rng.choice(AGENTS))
        self._play_out()
        if rng.random() < 0.05:
            self._jump(rng.choice([DAY_MS, 14 * DAY_MS]))
            self._open(ids[0])
            self._play_out()
        return self

    def _owners(self, number):
        bus, rng = self.bus, self.rng
        settings = ServiceSettings.model_construct(
            namespace=bus.topics.namespace, max_open=self.max_open
        )
        error_ms = rng.choice([0, 0, -1, 1]) * CLOCK_ERROR_MS
        for service, sign in (
            (coordinator(settings, rng.randbytes), 1),
            (resolver(settings, self._decide_elsewhere, self._decide_here), -1),
        ):
            faults = _DrawnFaults(rng, self._crash_rate, self._notice, sign * error_ms)
            yield Owner(bus, service, number, faults)

    # Time

    def _after(self, delay_ms, action, *arguments):
        heappush(self._events, (self.bus.now + delay_ms, next(self._order), action, arguments))

    def _play_out(self):
        for _ in range(_MOST_EVENTS):
            if not self._events:
                return
            at, _, action, arguments = heappop(self._events)
            self.bus.now = max(self.bus.now, at)
            action(*arguments)
        raise AssertionError("the run does not come to rest")

    def _jump(self, ms):
        self.bus.now += ms

    def _deliver(self, action, *arguments):
        """At least once, and in any order."""
        rng = self.rng
        self._after(rng.randint(0, rng.choice(self._delays_ms)), action, *arguments)
        if rng.random() < self._double_rate:
            self._after(rng.randint(0, rng.choice([0, 50, 400_000])), action, *arguments)

    # Openers and agents

    def _open(self, id):
        plot, name = new_plot(self.rng, id), str(len(self.plots))
        self.plots[name] = plot
        opening = {"negotiation": id, **plot.opening()}
        bus, key = self.bus, id.encode()

        def send(type, fields):
            headers = event_headers("/opener", type, str(next(self._order)), plot.traceparent)
            partition = partition_of(key, bus.layout.partitions)
            record = Outgoing(bus.topics.openings, partition, key, encode(fields), headers)
            self._deliver(self._write, record)

        for opener in self.rng.choice(["a", "a", "a", "aa", "ab"]):
            send("open", opening | {"metadata": {"plot": name, "opener": opener}})
        extension = {"seconds": self.rng.choice([1, 1000]), "id": name}
        for type, fields, chance in ("cancel", {}, 0.1), ("extend", extension, 0.2):
            if self.rng.random() < chance:
                delay_ms = self.rng.randrange(self.rng.choice([100, 400, 3000]))
                self._after(delay_ms, send, type, {"negotiation": id, **fields})

    def _write(self, sent, kind=None):
        record = self.bus.append(sent)
        if kind:
            self.kinds[record.partition, record.offset] = kind
        self._notice([record])

    def _notice(self, records):
        for record in records:
            if owner := self._readers.get((record.topic, record.partition)):
                self._turn_soon(owner, self.rng.randint(0, 10))
            elif (type := record.header("ce_type")) in _REQUESTS:
                self._deliver(self._answer, type.removeprefix("comity."), record)

    def _answer(self, type, record):
        seat = validate(INBOX_EVENTS[type], decode(record.value))
        plot = self.plots[seat.metadata["plot"]]
        for kind, sent in commands(self.rng, self.bus, plot, plot.name_in(record), seat):
            self._deliver(self._write, sent, kind)

    def _harm_inbox(self, agent):
        self.inbox_was_harmed, inbox = True, self.bus.topics.inbox(agent)
        if self.rng.random() < 0.5:
            del self.bus.limits[inbox]
        else:
            self.bus.limits[inbox] = self.rng.choice([300, 900])

    # Services

    def _turn_soon(self, owner, delay_ms):
        at = self.bus.now + delay_ms
        if at < self._turn_at.get(owner, at + 1):
            self._turn_at[owner] = at
            self._after(delay_ms, self._turn, owner, at)

    def _turn(self, owner, at):
        if self._turn_at.get(owner) != at:
            return
        del self._turn_at[owner]
        try:
            wake_at = owner.turn()
        except Interrupted:
            self._restart(owner)
            return
        if owner.is_behind or wake_at is not None:
            self._turn_soon(owner, 1 if owner.is_behind else max(1, wake_at - self.bus.now))

    def _restart(self, owner):
        """The outage may outlast any deadline, with answers waiting in the topic."""
        self.restarts += 1
        owner.crash(compacted_share=self.rng.choice([0, 0, 0.5, 1]))
        down_ms = self.rng.choice([1, 1, 50, 2000, 400_000])
        self._turn_at[owner] = _DOWN
        self._after(down_ms, self._turn, owner, _DOWN)

    def _decide_here(self, handover):
        if self.rng.random() < 0.3:
            raise NeedsTime
        return Conclusion.of(handover, quick=True)

    def _decide_elsewhere(self, opening, handover):
        conclusion = Future()
        self._after(self.rng.randrange(60), lambda: conclusion.set_result(conclude(handover)))
        return conclusion


class _DrawnFaults(Faults):
    def __init__(self, rng, crash_rate, notice, clock_error_ms):
        self._rng, self.crash_rate, self._notice = rng, crash_rate, notice
        self.clock_error_ms = clock_error_ms

    def fetched(self, unread):
        is_cut = len(unread) > 1 and self._rng.random() < 0.3
        return unread[: self._rng.randrange(len(unread))] if is_cut else unread

    def work_seconds(self):
        """Now and then so long that a fetch takes several transactions."""
        return self._rng.choice([0, 0, 0.1])

    def before_commit(self):
        self.commit_ms = self._rng.choice([0, 0, 0, 2, 2, 2, 2, 400])
        self._maybe_crash()

    def after_commit(self, written):
        self._notice(written)
        self._maybe_crash()

    def _maybe_crash(self):
        if self._rng.random() < self.crash_rate / 2:
            raise Interrupted("a crash")
