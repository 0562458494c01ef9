"""Asking the coordinator for what has expired from an agent's inbox, and still waits for it."""

import asyncio

from aiokafka import AIOKafkaProducer

from comity.bus.commands import reminder_record
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics

_PAUSE_S = 1.5
"""A coordinator heeds one reminder a second for each agent."""


async def ask_for_reminders(
    topics: Topics,
    agent: str,
    has_missed: asyncio.Event,
    connection: AIOKafkaProducer,
    producer: RetryingProducer,
) -> None:
    """An agent cannot know which negotiations it has missed, so it asks on every partition."""
    while await has_missed.wait():
        has_missed.clear()
        partitions = await connection.partitions_for(topics.proposals)
        await asyncio.gather(
            *(producer.send(reminder_record(topics, agent, n)) for n in partitions)
        )
        await asyncio.sleep(_PAUSE_S)
