"""One partition of a service, run by the real processor on topics in memory."""

from collections.abc import Collection, Coroutine, Iterable, Sequence
from types import SimpleNamespace
from typing import Any, cast

from comity.bus.records import Outgoing
from comity.processor.absence import HEARTBEAT_MS
from comity.processor.directory import Directory
from comity.processor.load import Load
from comity.processor.metrics import Metrics
from comity.processor.partition import OwnedPartition, Partition
from comity.processor.progress import Progress
from comity.processor.stage import Interrupted, Service, Stage
from comity.processor.transaction import Transactions
from comity.testing.topics import MemoryTopics, Place, Record


class Faults:
    """What happens to one owner. Here, nothing does."""

    clock_error_ms = 0
    commit_ms = 0

    def fetched(self, unread: list[Record]) -> list[Record]:
        return unread

    def work_seconds(self) -> float:
        """How long it has been since the owner last looked at its clock."""
        return 0

    def before_commit(self) -> None:
        """Raises `Interrupted` for a crash. So may `after_commit`."""

    def after_commit(self, written: list[Record]) -> None:
        pass


class _Consumer:
    """The part of aiokafka's that the processor uses."""

    def __init__(self, bus: MemoryTopics, faults: Faults) -> None:
        self._bus, self._faults = bus, faults
        self._positions: dict[Place, int] = {}

    def assign(self, partitions: Iterable[Place]) -> None:
        self._positions = dict.fromkeys(partitions, 0)

    def seek(self, partition: Place, offset: int) -> None:
        self._positions[partition] = offset

    def highwater(self, partition: Place) -> int:
        return self._bus.ends[partition]

    def is_behind(self) -> bool:
        return any(offset < self._bus.ends[each] for each, offset in self._positions.items())

    async def position(self, partition: Place) -> int:
        return self._positions[partition]

    async def beginning_offsets(self, partitions: Iterable[Place]) -> dict[Place, int]:
        return {each: self._bus.starts[each] for each in partitions}

    async def end_offsets(self, partitions: Iterable[Place]) -> dict[Place, int]:
        return {each: self._bus.ends[each] for each in partitions}

    async def getmany(self, timeout_ms: int) -> dict[Place, list[Record]]:
        fetched = {}
        for partition, position in self._positions.items():
            unread = self._bus.read(partition, position)
            if records := self._faults.fetched(unread):
                fetched[partition] = records
            left = unread[len(records) :]
            self._positions[partition] = left[0].offset if left else self._bus.ends[partition]
        return fetched


class _Transactions:
    def __init__(self, bus: MemoryTopics, faults: Faults) -> None:
        self._bus, self._faults = bus, faults

    def now(self) -> int:
        return self._bus.now + self._faults.clock_error_ms

    async def commit(
        self, outputs: Sequence[Outgoing], state: Sequence[Outgoing], group_offsets: object = None
    ) -> int:
        bus, place = self._bus, (state[0].topic, state[0].partition)
        self._faults.before_commit()
        if not all(map(bus.takes, [*outputs, *state])):
            raise Interrupted("the broker did not take a record")
        bus.now += self._faults.commit_ms if outputs else 0
        first, *_ = map(bus.append, state)
        bus.ends[place] += 1  # the transaction's marker
        self._faults.after_commit(list(map(bus.append, outputs)))
        return first.offset + 1


class _Directory:
    """As in a service, what is known of the topics goes stale until the next start."""

    def __init__(self, bus: MemoryTopics) -> None:
        self._bus = bus
        self.limits: dict[str, int] = {}
        self.partitions: dict[str, int] = {}
        _finish(self.find(bus.topics.configs(), 0))

    async def find(self, topics: Collection[str], since: float) -> None:
        for topic in topics:
            if topic not in self.limits and topic in self._bus.limits:
                self.limits[topic] = self._bus.limits[topic]
                self.partitions[topic] = self._bus.layout.partitions


class Owner:
    """Only what it has committed outlives `restart`."""

    def __init__(
        self,
        bus: MemoryTopics,
        service: Service,
        partition: int,
        faults: Faults,
        load: Load | None = None,
    ) -> None:
        self.bus, self.service, self.partition, self.faults = bus, service, partition, faults
        self.load, self.progress = load or Load(), Progress()
        self.was_away = False
        """Whether it could not work since its last turn. Otherwise it was only idle."""
        self._owned: OwnedPartition | None = None
        self._seconds = 0.0

    @property
    def stage(self) -> Stage:
        assert self._owned
        return self._owned.stage

    @property
    def stored(self) -> dict[bytes, bytes]:
        assert self._owned
        return dict(self._owned._store.items())

    @property
    def is_behind(self) -> bool:
        return self._consumer.is_behind()

    @property
    def wake_at(self) -> int | None:
        """When it wants its next turn, if it does."""
        wake_at = self._owned.wake_at if self._owned else None
        return None if wake_at is None else wake_at - self.faults.clock_error_ms

    def restart(self) -> OwnedPartition:
        """Raises `Interrupted`, and then the next turn tries again."""
        bus, self._owned = self.bus, None
        metrics = SimpleNamespace(
            publish=bus.notes.extend,
            progress=lambda *_: None,
            commit_seconds=SimpleNamespace(observe=lambda _: None),
        )
        partition = Partition(
            *(bus.topics, self.service, bus.layout, self.partition),
            *(cast(Directory, _Directory(bus)), cast(Metrics, metrics), self.load, self.progress),
        )
        self._consumer = _Consumer(bus, self.faults)
        transactions = cast(Transactions, _Transactions(bus, self.faults))
        owned = OwnedPartition(partition, self._consumer, transactions, self._clock)
        _finish(owned.restore(_Consumer(bus, self.faults)))
        self._owned = owned
        return owned

    def crash(self, compacted_share: float = 0) -> None:
        self._owned, state = None, self.bus.topics.state(self.service.name)
        self.bus.compact((state, self.partition), compacted_share)

    def turn(self) -> int | None:
        """Gives `wake_at`. Raises `Interrupted`."""
        owned = self._owned or self.restart()
        if not self.was_away:  # an idle owner would have committed every second meanwhile
            absence, now = owned.absence, self.bus.now + self.faults.clock_error_ms
            absence.last_seen_at = max(absence.last_seen_at, now - HEARTBEAT_MS - 1)
        self.was_away = False
        _finish(owned.turn())
        return self.wake_at

    def _clock(self) -> float:
        self._seconds += self.faults.work_seconds()
        return self._seconds


def _finish(coroutine: Coroutine[Any, Any, object]) -> None:
    """Nothing here ever has to wait, so no event loop is needed."""
    try:
        coroutine.send(None)
    except StopIteration:
        return
    raise AssertionError("a stage waited for something that is not in memory")
