"""One endpoint's own reading of `agreements`, with a bound on what it holds in memory."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from functools import partial

from aiokafka import TopicPartition

from comity.bus.connection import Bus
from comity.bus.group_reader import Done, Inbox
from comity.bus.records import Incoming
from comity.gateway.webhooks.starts import Start
from comity.runtime.logs import get_logger

log = get_logger("comity.webhooks")

MAX_IN_HAND = 1000
MAX_BYTES_IN_HAND = 16 * 2**20

Settle = Callable[[Incoming], Coroutine[None, None, None]]
"""Returns once the agreement need never be seen again."""


class Feed(Inbox):
    def __init__(self, bus: Bus, name: str, start: Start, settle: Settle) -> None:
        super().__init__(bus, name, self._take, asyncio.Event())
        self._topic = bus.topics.agreements
        self._group = f"{bus.topics.namespace}.gateway.webhook.{name}"
        self._name, self._start, self._settle = name, start, settle
        self._tasks: set[asyncio.Task[None]] = set()
        self._bytes = 0
        self._paused = False

    async def run(self) -> None:
        try:
            await super().run()
        finally:
            self._drop_work()

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._drop_work()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        partitions = sorted(each.partition for each in assigned)
        log.info("webhook ready", endpoint=self._name, partitions=partitions)

    def _take(self, record: Incoming, done: Done) -> None:
        if record.offset < (start := self._start.get(record.partition, 0)):
            partition = TopicPartition(record.topic, record.partition)
            if record.offset + 1 == self._next[partition]:
                self._consumer.seek(partition, start)
            done()
            return
        size = len(record.value or b"")
        task = asyncio.create_task(self._settle(record))
        task.add_done_callback(partial(self._settled, size, done))
        self._tasks.add(task)
        self._bytes += size
        self._pace()

    def _settled(self, size: int, done: Done, task: asyncio.Task[None]) -> None:
        if task in self._tasks and not task.cancelled():
            self._tasks.remove(task)
            self._bytes -= size
            self._pace()
            task.result()
            done()

    def _pace(self) -> None:
        """It pauses, and goes on polling, since a member that does not poll leaves its group."""
        full = len(self._tasks) >= MAX_IN_HAND or self._bytes >= MAX_BYTES_IN_HAND
        if full != self._paused:
            self._paused = full
            (self._consumer.pause if full else self._consumer.resume)(*self._consumer.assignment())

    def _drop_work(self) -> None:
        """Whoever reads those partitions next gets these agreements again."""
        for task in self._tasks:
            task.cancel()
        self._tasks, self._bytes, self._paused = set(), 0, False
