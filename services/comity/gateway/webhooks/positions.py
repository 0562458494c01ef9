"""A copy of each feed's group offsets, in a topic.

`agreements` and `journal` are kept for good, so an endpoint whose group had lost its offsets would
get its whole history again.
"""

import asyncio

import msgspec
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.structs import OffsetAndMetadata

from comity.bus.connection import PASSING_FAULTS, Bus
from comity.bus.group_reader import Offsets
from comity.bus.reading import read_all
from comity.bus.records import Outgoing
from comity.bus.sending import send_all
from comity.gateway.webhooks.starts import Start
from comity.runtime.logs import get_logger

log = get_logger("comity.webhooks")

_COPY_EVERY_S = 5
_PATIENCE_S = 2


class Positions:
    def __init__(self, bus: Bus, feed: str, start: Start, producer: AIOKafkaProducer) -> None:
        self._bus, self._start, self._producer = bus, start, producer
        self._topic, self._key_prefix = bus.topics.webhook_positions, f"{feed}/".encode()
        self._latest: Offsets = {}
        self._copied: Offsets = {}

    async def read(self) -> Offsets:
        """The feed's start, where there is no copy."""
        values = {}
        async with self._bus.scanner() as consumer:
            async for records in read_all(consumer, TopicPartition(self._topic, 0)):
                for record in records:
                    if record.key and record.value and record.key.startswith(self._key_prefix):
                        values[int(record.key.removeprefix(self._key_prefix))] = record.value
        return {number: OffsetAndMetadata(at, "") for number, at in self._start.items()} | {
            number: msgspec.json.decode(value, type=OffsetAndMetadata)
            for number, value in values.items()
        }

    def note(self, committed: Offsets) -> None:
        self._latest |= committed

    async def keep_copying(self) -> None:
        while True:
            await asyncio.sleep(_COPY_EVERY_S)
            await self.copy()

    async def copy(self) -> None:
        """After a failure the next copy makes up for it. A late copy skips nothing."""
        changed = dict(self._latest.items() - self._copied.items())
        records = [
            Outgoing(self._topic, 0, b"%b%d" % (self._key_prefix, number), msgspec.json.encode(at))
            for number, at in changed.items()
        ]
        try:
            async with asyncio.timeout(_PATIENCE_S):
                await send_all(self._producer, records)
        except PASSING_FAULTS as error:
            log.warning("cannot copy a webhook's position", error=type(error).__name__)
        else:
            self._copied |= changed
