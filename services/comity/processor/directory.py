"""Which topics exist, with how many partitions, and how large a record each takes."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress

from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaError

from comity.bus.cluster import partition_counts, topic_configs

_REFRESH_S = 2
_OUT_OF_TOUCH_S = 10


class Directory:
    def __init__(self, client: AIOKafkaClient) -> None:
        self._client = client
        self.partitions: dict[str, int] = {}
        self.limits: dict[str, int] = {}
        self._missed: dict[str, float] = {}
        self._answered_at = time.monotonic()

    @property
    def is_in_touch(self) -> bool:
        """An idle partition would never notice that Kafka has gone."""
        return time.monotonic() - self._answered_at < _OUT_OF_TOUCH_S

    async def find(self, topics: Collection[str], since: float) -> None:
        """Asks about the unknown topics, unless they were found missing after `since`."""
        if unknown := [
            topic
            for topic in topics
            if topic not in self.partitions and self._missed.get(topic, 0) < since
        ]:
            await self.refresh(unknown)

    async def refresh(self, topics: Collection[str], *, limits: bool = True) -> None:
        asked_at = time.monotonic()
        counts = await partition_counts(self._client, topics)
        self._answered_at = time.monotonic()
        if limits and counts:
            for topic, config in (await topic_configs(self._client, counts)).items():
                self.limits[topic] = int(config["max.message.bytes"])
        for topic in topics:
            if topic in counts and topic in self.limits:
                self.partitions[topic] = counts[topic]
            else:
                self.partitions.pop(topic, None)
                self.limits.pop(topic, None)
                self._missed[topic] = asked_at

    async def keep_fresh(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH_S)
            self._missed.clear()
            with suppress(KafkaError):  # whoever needs the broker reports that it is away
                await self.refresh(list(self.partitions), limits=False)
