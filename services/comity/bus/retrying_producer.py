"""Sends commands at least once. What piles up during one request goes together in the next."""

import asyncio
from collections.abc import Callable

from aiokafka import AIOKafkaProducer
from aiokafka.errors import InvalidTimestampError, MessageSizeTooLargeError

from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, not_allowed
from comity.bus.records import Outgoing
from comity.bus.sending import send_all
from comity.errors import BusError
from comity.runtime.logs import get_logger

log = get_logger(__name__)

Delivered = Callable[[BusError | None], object]
"""Told once Kafka has the record, or with the reason why it never will."""

_RETRY_S = 0.5


class RetryingProducer:
    """Its producer need not be idempotent, since a repeated command changes nothing."""

    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        self._waiting: list[tuple[Outgoing, Delivered]] = []
        self._work = asyncio.Event()

    def post(self, record: Outgoing, delivered: Delivered) -> None:
        self._waiting.append((record, delivered))
        self._work.set()

    async def send(self, record: Outgoing) -> None:
        """Returns once Kafka has the record."""
        outcome: asyncio.Future[BusError | None] = asyncio.get_running_loop().create_future()
        self.post(record, lambda error: None if outcome.done() else outcome.set_result(error))
        if error := await outcome:
            raise error

    async def run(self) -> None:
        while await self._work.wait():
            self._work.clear()
            posted, self._waiting = self._waiting, []
            await self._deliver(posted)

    async def _deliver(self, posted: list[tuple[Outgoing, Delivered]]) -> None:
        failure = None
        while True:
            try:
                await send_all(self._producer, [record for record, _ in posted])
            except MessageSizeTooLargeError:
                if len(posted) > 1:
                    await self._deliver(posted[: len(posted) // 2])
                    await self._deliver(posted[len(posted) // 2 :])
                    return
                record = posted[0][0]
                failure = BusError(f"{record.topic} does not take a record of {record.size} bytes")
            except InvalidTimestampError:
                failure = BusError(
                    f"{posted[0][0].topic} goes by its senders' clocks, and refuses this "
                    "machine's; `comity topics` mends the topic"
                )
            except NOT_ALLOWED as error:
                hosts = self._producer.client.hosts
                failure = not_allowed(error, ",".join(f"{host}:{port}" for host, port, _ in hosts))
            except PASSING_FAULTS as error:
                log.warning("cannot send; trying again", error=type(error).__name__)
                await asyncio.sleep(_RETRY_S)
                continue
            break
        for _, delivered in posted:
            delivered(failure)
