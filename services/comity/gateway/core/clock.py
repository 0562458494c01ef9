"""The broker's clock, by which deadlines pass and tokens expire, whatever this machine's says."""

import time

from aiokafka import AIOKafkaProducer

from comity.bus.records import Outgoing
from comity.bus.sending import send_all


class BrokerClock:
    def __init__(self) -> None:
        self._offset_ms = 0

    def now(self) -> int:
        """In milliseconds since 1970. Until it is set, it is this machine's."""
        return _local_ms() + self._offset_ms

    async def set(self, producer: AIOKafkaProducer, topic: str) -> None:
        """Writes a deletion of nothing to a compacted topic, and reads the broker's stamp on it."""
        [written] = (await send_all(producer, [Outgoing(topic, 0, b"filler", None)])).values()
        if written.timestamp and written.timestamp > 0:
            self._offset_ms = written.timestamp - _local_ms()


def _local_ms() -> int:
    return time.time_ns() // 1_000_000
