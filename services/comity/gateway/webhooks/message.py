"""An agreement as a Standard Webhooks message."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.json import encode
from standardwebhooks import Webhook

from comity.bus.records import TYPE_PREFIX, Incoming, read_event
from comity.errors import BadInput

_is_message_id = re.compile(r"[A-Za-z0-9_-]+").fullmatch


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    """The event's own id, so it is the same at every attempt and from every gateway."""
    body: bytes
    traceparent: str | None

    @classmethod
    def of(cls, record: Incoming) -> "Message":
        event = read_event(record)
        if event.type != "agreement" or not (event.id and _is_message_id(event.id)):
            raise BadInput.at((), "the record is not an agreement with an id")
        written = datetime.fromtimestamp(record.timestamp / 1000, UTC)
        body = {"type": TYPE_PREFIX + event.type, "timestamp": written, "data": event.data}
        return cls(event.id, encode(body), event.traceparent)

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
