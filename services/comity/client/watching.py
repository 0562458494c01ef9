"""Agreements as they come, for `comity watch`."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from functools import partial

from comity.bus.connection import Bus
from comity.bus.settings import BusSettings
from comity.client.feeds import everything, follow
from comity.client.http import agreements
from comity.client.replies import read_published
from comity.gateway_client.connection import Connection
from comity.gateway_client.settings import GatewayAccess
from comity_contracts.events import Agreement
from comity_contracts.model import validate

Batches = AsyncGenerator[list[Agreement], None]


def watched(
    settings: BusSettings | GatewayAccess,
    listening: Callable[[str], object],
    *,
    from_start: bool,
    follows: bool,
) -> Batches:
    """Unless it `follows`, it gives all so far. `listening` is told where, once it misses none."""
    if isinstance(settings, GatewayAccess):
        return _from_gateway(settings, listening, from_start, follows)
    return _from_kafka(Bus(settings), listening, from_start, follows)


async def _from_kafka(
    bus: Bus, listening: Callable[[str], object], from_start: bool, follows: bool
) -> Batches:
    topic = bus.topics.agreements
    here = partial(listening, f"{topic} on {bus.settings.kafka}")
    feed = follow(bus, topic, from_start=from_start, listening=here)
    async with aclosing(feed if follows else everything(bus, topic)) as batches:
        async for records in batches:
            yield list(filter(None, [read_published(Agreement, each) for each in records]))


async def _from_gateway(
    access: GatewayAccess, listening: Callable[[str], object], from_start: bool, follows: bool
) -> Batches:
    first_id, has_caught_up = "0" if from_start or not follows else None, False
    async with Connection(access) as connection, aclosing(agreements(connection, first_id)) as feed:
        await connection.caller()
        async for data in feed:
            if data:
                yield [validate(Agreement, data)]
            elif not follows:
                return
            elif not has_caught_up:
                has_caught_up = True
                listening(f"the token's agreements at {access.gateway}")
