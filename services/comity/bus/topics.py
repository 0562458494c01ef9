"""A namespace's topics, groups and transactional ids, and how each topic is set up."""

from comity_contracts.events import Layout
from comity_contracts.names import is_guest

DAY_MS = 86_400_000
RETENTION_MS = 7 * DAY_MS
"""How long a message waits to be read, and so the longest that a round may last."""

DEFAULT_LAYOUT = Layout(partitions=4, max_record_bytes=4 * 2**20)

_EVERY_TOPIC = {
    # With a sender's time, one wrong clock has records deleted unread, or refused.
    "message.timestamp.type": "LogAppendTime",
    # Kafka erases whole segments, so a record outlives its retention by the age of one.
    "segment.ms": str(DAY_MS),
    "unclean.leader.election.enable": "false",
}
_PASSING = _EVERY_TOPIC | {
    "cleanup.policy": "delete",
    "retention.ms": str(RETENTION_MS),
    "retention.bytes": "-1",
}
KEPT_FOREVER = _PASSING | {"retention.ms": "-1"}
COMPACTED = _EVERY_TOPIC | {
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": str(DAY_MS),
    # Whoever reads the topic must meet a deletion before Kafka drops its marker.
    "delete.retention.ms": str(DAY_MS),
}
# A closing is sent once, and its agent may be away for weeks.
INBOX_CONFIG = _PASSING | {"retention.ms": str(30 * DAY_MS)}
# The broker unpacks what outsiders send, so that its size limit holds for the unpacked record.
_FROM_OUTSIDE = _PASSING | {"compression.type": "uncompressed"}

ESSENTIAL = frozenset(
    {
        "cleanup.policy",
        "max.message.bytes",
        "message.timestamp.type",
        "retention.bytes",
        "retention.ms",
    }
)
"""The settings that comity cannot do without. A cluster or its operator may decide the others."""


class Topics:
    def __init__(self, namespace: str) -> None:
        self.namespace = namespace
        self.layout = f"{namespace}.layout"
        self.openings = f"{namespace}.openings"
        self.receipts = f"{namespace}.receipts"
        self.proposals = f"{namespace}.proposals"
        self.resolutions = f"{namespace}.resolutions"
        self.handbacks = f"{namespace}.handbacks"
        self.agreements = f"{namespace}.agreements"
        self.journal = f"{namespace}.journal"
        self.dead_letters = f"{namespace}.dead-letters"
        self.closed_ids = f"{namespace}.coordinator-closed"
        self.guests = f"{namespace}.inbox._guests"
        """The tickets and refusals of all guests, for gateways. No agent can have that name."""
        self.campaigns = f"{namespace}.gateway-campaigns"
        """Every campaign's playbook and rows, and the key to its links."""
        self.tokens = f"{namespace}.gateway-tokens"
        self.token_mandates = f"{namespace}.gateway-mandates"
        self.seats = f"{namespace}.gateway-seats"
        self.bookmarks = f"{namespace}.gateway-bookmarks"
        self.open_copies = f"{namespace}.gateway-open"
        self.webhook_starts = f"{namespace}.gateway-webhooks"
        self.webhook_positions = f"{namespace}.gateway-webhook-positions"

    def inbox(self, agent: str) -> str:
        return self.guests if is_guest(agent) else f"{self.namespace}.inbox.{agent}"

    def mandate(self, id: str) -> str:
        """Ids that are alike up to the first dot share a topic, so one ACL covers them all."""
        return f"{self.namespace}.mandate.{id.partition('.')[0]}"

    def state(self, service: str) -> str:
        return f"{self.namespace}.{service}-state"

    def service_group(self, service: str) -> str:
        return f"{self.namespace}.{service}"

    def agent_group(self, agent: str) -> str:
        return f"{self.namespace}.agent.{agent}"

    def webhook_group(self, endpoint: str) -> str:
        return f"{self.namespace}.gateway.webhook.{endpoint}"

    def transactional_id(self, service: str, partition: int) -> str:
        """One for each partition, not each process: whoever starts it fences the last owner."""
        return f"{self.namespace}.{service}.{partition}"

    def configs(self) -> dict[str, dict[str, str]]:
        """The topics that are partitioned alike: not the layout, agents' inboxes or those below."""
        return {
            self.openings: _FROM_OUTSIDE,
            self.receipts: _PASSING,
            self.proposals: _FROM_OUTSIDE,
            self.resolutions: _PASSING,
            self.handbacks: _PASSING,
            self.agreements: KEPT_FOREVER,
            self.journal: KEPT_FOREVER,
            self.dead_letters: _PASSING | {"retention.ms": str(30 * DAY_MS)},
            self.closed_ids: KEPT_FOREVER,
            self.guests: INBOX_CONFIG,
            self.campaigns: KEPT_FOREVER,
            self.state("coordinator"): COMPACTED,
            self.state("resolver"): COMPACTED,
        }

    def gateway_configs(self) -> dict[str, dict[str, str]]:
        """A gateway makes these when it first needs them, with one partition each."""
        compacted = (
            self.tokens,
            self.seats,
            self.bookmarks,
            self.open_copies,
            self.webhook_positions,
        )
        whole = self.webhook_starts, self.token_mandates
        return dict.fromkeys(compacted, COMPACTED) | dict.fromkeys(whole, KEPT_FOREVER)
