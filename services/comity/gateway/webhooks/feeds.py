"""The topics that an endpoint is sent records of, and which of those records it has asked for."""

from typing import NamedTuple

from comity.bus.records import Incoming
from comity.bus.topics import Topics
from comity.gateway.webhooks.endpoints import Endpoint
from comity.gateway.webhooks.message import Message
from comity.gateway.webhooks.waits import FirstEntry, kind_of_wait, wait_begun_by


class Feed(NamedTuple):
    """One topic for one endpoint."""

    endpoint: Endpoint
    topic: str
    is_of_waits: bool

    @property
    def name(self) -> str:
        """Of its start, its group and its positions. No endpoint's own name has a dot."""
        return self.endpoint.name + (".waits" if self.is_of_waits else "")

    @property
    def has_history(self) -> bool:
        """Waits from the past would only have people asked for what is long over."""
        return self.endpoint.settings.history and not self.is_of_waits

    def takes(self, record: Incoming) -> bool:
        kind = kind_of_wait(record) if self.is_of_waits else "agreement"
        return kind in self.endpoint.settings.events

    async def message(self, record: Incoming, first_entry: FirstEntry) -> Message | None:
        """For a record that it takes, unless that concerns other agents. Raises `BadInput`."""
        agent = self.endpoint.settings.agent
        if self.is_of_waits:
            return Message.of_wait(record, await wait_begun_by(record, first_entry, agent), agent)
        return Message.of_agreement(record, agent)


def feed_of(topics: Topics, endpoint: Endpoint, topic: str) -> Feed:
    return Feed(endpoint, topic, is_of_waits=topic == topics.journal)


def feeds_of(topics: Topics, endpoint: Endpoint) -> list[Feed]:
    events = endpoint.settings.events
    wanted = {topics.agreements if each == "agreement" else topics.journal for each in events}
    return [feed_of(topics, endpoint, topic) for topic in sorted(wanted)]
