"""One gateway's parts, connected to Kafka."""

from collections.abc import Awaitable, Callable

from comity.bus.connection import Bus
from comity.bus.namespace import ensure_gateway_topics
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.settings import BusSettings
from comity.client.client import Client
from comity.gateway.core.commands import Commands
from comity.gateway.core.credentials import Credentials
from comity.gateway.core.feeds import Feeds
from comity.gateway.core.links import Links
from comity.gateway.core.mandates import Mandates
from comity.gateway.core.messages import Messages
from comity.gateway.core.opener_commands import OpenerCommands
from comity.gateway.core.openings import Openings
from comity.gateway.core.replica import Replica
from comity.gateway.core.responses import Responses
from comity.gateway.core.retention import Retention
from comity.gateway.core.scopes import Scopes
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.stories import Stories
from comity.gateway.core.streams import Streams
from comity.gateway.core.timekeeper import Timekeeper
from comity.gateway.webhooks.endpoints import load_endpoints
from comity.gateway.webhooks.service import Webhooks
from comity.runtime import tracing
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Layout


class Gateway:
    def __init__(
        self,
        settings: GatewaySettings,
        bus: Bus,
        layout: Layout,
        producer: RetryingProducer,
        opener: Client,
    ) -> None:
        self.settings, self.bus, self.opener = settings, bus, opener
        self.replica = replica = Replica(bus, layout.partitions)
        self.credentials = Credentials(settings, bus, layout, replica, producer)
        self.stories = stories = Stories(replica.index)
        self.responses = Responses(replica, stories)
        self.scopes = Scopes(replica.index, stories)
        self.streams = Streams(settings, replica, self.responses, self.scopes)
        largest = min(settings.gateway_max_body_bytes, layout.max_record_bytes)
        self.messages = Messages(replica.index, stories, largest)
        self.feeds = Feeds(replica.index, self.streams, self.messages)
        self.commands = Commands(bus.topics, replica, stories, producer, layout.max_record_bytes)
        self.opener_commands = OpenerCommands(replica, opener, 2 * settings.gateway_write_timeout)
        self.mandates = Mandates(bus, replica)
        self.openings = Openings(replica, stories)
        self.links = Links(bus.topics, replica, producer, settings.links_url)


async def run_connected(
    settings: GatewaySettings, serve: Callable[[Gateway], Awaitable[None]]
) -> None:
    """Keeps the parts at work for as long as `serve` runs."""
    tracing.start("gateway")
    endpoints = load_endpoints(settings.webhooks) if settings.webhooks else []
    bus = Bus(settings)
    connection = {name: getattr(settings, name) for name in BusSettings.model_fields}
    async with bus.client() as cluster:
        layout = await ensure_gateway_topics(bus, cluster)
        webhooks = await Webhooks.enrolled(bus, layout, endpoints)
        async with bus.producer() as plain_producer, Client(**connection) as opener:
            producer = RetryingProducer(plain_producer)
            gateway = Gateway(settings, bus, layout, producer, opener)
            upkeep = gateway.replica.run(cluster), gateway.commands.keep_seats()
            deliveries = webhooks.run(gateway.replica.first_entry)
            retention = Retention(
                gateway.replica, gateway.stories, gateway.links, plain_producer, opener
            )
            timekeeper = Timekeeper(bus.topics, gateway.replica, producer)
            await first_to_finish(
                serve(gateway),
                producer.run(),
                retention.run(),
                timekeeper.run(),
                deliveries,
                *upkeep,
                *gateway.credentials.upkeep(),
            )
