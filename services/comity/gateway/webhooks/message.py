"""An agreement or a wait as a Standard Webhooks message."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.json import encode
from msgspec.structs import replace
from standardwebhooks import Webhook

from comity.bus.records import TYPE_PREFIX, Incoming, read_event, traceparent_of
from comity.errors import BadInput
from comity.gateway.webhooks.waits import Wait

_is_message_id = re.compile(r"[A-Za-z0-9_-]+").fullmatch


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    """It follows from the record, so it is the same at every attempt and from every gateway."""
    body: bytes
    traceparent: str | None

    @classmethod
    def of_agreement(cls, record: Incoming, agent: str | None = None) -> "Message | None":
        event = read_event(record)
        if event.type != "agreement" or not (event.id and _is_message_id(event.id)):
            raise BadInput.at((), "the record is not an agreement with an id")
        if agent and agent not in event.data.get("agents", {}).values():
            return None
        return cls(event.id, _body(record, event.type, event.data), event.traceparent)

    @classmethod
    def of_wait(cls, record: Incoming, wait: Wait, agent: str | None) -> "Message | None":
        """One agent's message has its own id, as a receiver may serve several endpoints."""
        parties = [party for party in wait.waiting_for if agent in (None, wait.agents[party])]
        if not parties:
            return None
        id = "-".join(str(part) for part in (wait.opening, wait.type, wait.draft, agent) if part)
        body = _body(record, wait.type, replace(wait, waiting_for=parties))
        return cls(id, body, traceparent_of(record))

    def headers(self, keys: Iterable[bytes]) -> dict[str, str]:
        """Signed anew for each attempt, as a receiver turns down an old signature."""
        now = datetime.now(UTC).replace(microsecond=0)
        signatures = [Webhook(key).sign(self.id, now, self.body.decode()) for key in keys]
        return {
            "content-type": "application/json",
            "webhook-id": self.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
            **({"traceparent": self.traceparent} if self.traceparent else {}),
        }


def _body(record: Incoming, type: str, data: object) -> bytes:
    written = datetime.fromtimestamp(record.timestamp / 1000, UTC)
    return encode({"type": TYPE_PREFIX + type, "timestamp": written, "data": data})
