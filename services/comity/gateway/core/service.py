"""One gateway's parts, connected to Kafka."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from comity.bus.connection import Bus
from comity.bus.namespace import ensure_gateway_topics
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.settings import BusSettings
from comity.client.client import Client
from comity.gateway.core.commands import Commands
from comity.gateway.core.replica import Replica
from comity.gateway.core.responses import Responses
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.stories import Stories
from comity.gateway.core.streams import Streams
from comity.gateway.webhooks.endpoints import load_endpoints
from comity.gateway.webhooks.service import Webhooks
from comity.runtime.tasks import first_to_finish


@dataclass(slots=True)
class Gateway:
    settings: GatewaySettings
    opener: Client
    replica: Replica
    stories: Stories
    responses: Responses
    streams: Streams
    commands: Commands


async def run_connected(
    settings: GatewaySettings, serve: Callable[[Gateway], Awaitable[None]]
) -> None:
    """Keeps the parts at work for as long as `serve` runs."""
    endpoints = load_endpoints(settings.webhooks) if settings.webhooks else []
    bus = Bus(settings)
    connection = {name: getattr(settings, name) for name in BusSettings.model_fields}
    async with bus.client() as cluster:
        layout = await ensure_gateway_topics(bus, cluster)
        webhooks = await Webhooks.enrolled(bus, layout, endpoints)
        async with bus.producer() as plain_producer, Client(**connection) as opener:
            producer, replica = RetryingProducer(plain_producer), Replica(bus, layout.partitions)
            stories = Stories(replica.index)
            responses = Responses(replica, stories)
            streams = Streams(settings, replica, responses)
            commands = Commands(bus.topics, replica, stories, producer, layout.max_record_bytes)
            gateway = Gateway(settings, opener, replica, stories, responses, streams, commands)
            upkeep = replica.run(cluster), producer.run(), commands.keep_seats(), webhooks.run()
            await first_to_finish(serve(gateway), *upkeep)
