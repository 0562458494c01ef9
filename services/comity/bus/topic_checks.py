"""How a topic differs from what comity wants of it, and how much that matters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aiokafka import AIOKafkaClient

from comity.bus.cluster import Description
from comity.bus.settings import BusSettings
from comity.bus.topics import DAY_MS, ESSENTIAL, Topics
from comity_contracts.events import Layout

Configs = Mapping[str, dict[str, str]]
"""By topic."""

MOST_COPIES = 3
_RETENTION = "retention.ms", "retention.bytes"
_MAY_BE_MORE = "min.insync.replicas", "delete.retention.ms"
_MAY_BE_LESS = "segment.ms", "max.compaction.lag.ms"


def copies_on(client: AIOKafkaClient) -> int:
    return min(MOST_COPIES, len(client.cluster.brokers()))


@dataclass(frozen=True)
class Difference:
    topic: str
    key: str
    actual: str | None
    """None if the cluster does not tell."""
    wanted: str
    is_chosen: bool = False
    """The operator has set this retention, so it stays."""
    is_unsafe: bool = False
    """Agreements could be lost or doubled, so no service starts."""

    @property
    def is_essential(self) -> bool:
        return self.key in ESSENTIAL

    def __str__(self) -> str:
        verb = "needs" if self.is_essential else "should have"
        return f"{self.topic} has {self.key}={self.actual or ''}, and {verb} {self.wanted}"

    @property
    def outcome(self) -> str:
        if self.is_chosen:
            return f"{self.topic} keeps its own {self.key}={self.actual}, in place of {self.wanted}"
        return f"{self.topic} had {self.key}={self.actual or ''}, now {self.wanted}"


class Check:
    """In a namespace that `is_new`, nobody has yet chosen a retention with comity's in view."""

    def __init__(self, settings: BusSettings, layout: Layout, *, is_new: bool = False) -> None:
        self._topics, self._overrides = Topics(settings.namespace), settings.topic_config
        self._layout, self._is_new = layout, is_new

    def wanted(self, config: Mapping[str, str], copies: int) -> dict[str, str]:
        common = {
            "max.message.bytes": str(self._layout.max_record_bytes),
            "min.insync.replicas": str(max(1, min(copies, MOST_COPIES) - 1)),
        }
        return {
            key: value for key, value in {**common, **config, **self._overrides}.items() if value
        }

    def differences(
        self, topic: str, found: Description, config: Mapping[str, str]
    ) -> Iterator[Difference]:
        for key, wanted in self.wanted(config, found.copies).items():
            actual = found.config.get(key)
            if not self._will_do(topic, key, actual, wanted):
                is_chosen = key in found.own and self._may_choose(topic, key)
                is_unsafe = not is_chosen and self._is_unsafe(topic, key, actual, config)
                yield Difference(topic, key, actual, wanted, is_chosen, is_unsafe)

    def _will_do(self, topic: str, key: str, actual: str | None, wanted: str) -> bool:
        if actual is None or actual == wanted or key in self._overrides:
            return actual == wanted
        is_from_outside = topic in (self._topics.openings, self._topics.proposals)
        if key in _MAY_BE_MORE or (key == "max.message.bytes" and not is_from_outside):
            return int(actual) > int(wanted)
        return key in _MAY_BE_LESS and int(actual) < int(wanted)

    def _may_choose(self, topic: str, key: str) -> bool:
        if self._is_new or key not in _RETENTION or topic == self._topics.closed_ids:
            return False
        # What the layout and the gateway's topics hold must never expire.
        return topic in self._topics.configs() or topic.startswith(self._topics.inbox(""))

    def _is_unsafe(
        self, topic: str, key: str, actual: str | None, config: Mapping[str, str]
    ) -> bool:
        """Never for a setting that 0.1.0 chose or left to the cluster."""
        topics = self._topics
        if actual is None:
            return False
        if key == "message.timestamp.type":
            return topic in (
                topics.proposals,
                topics.state("coordinator"),
                topics.state("resolver"),
            )
        if topic == topics.closed_ids and key in _RETENTION:
            return key == "retention.ms" and 0 <= int(actual) < DAY_MS
        if key in _RETENTION:
            return config["retention.ms"] == "-1"
        return key == "cleanup.policy"
