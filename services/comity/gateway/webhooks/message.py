"""An agreement or a wait as a Standard Webhooks message."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec.json import encode
from standardwebhooks import Webhook

from comity.bus.records import TYPE_PREFIX, Incoming, read_event, traceparent_of
from comity.errors import BadInput
from comity.gateway.webhooks.waits import Wait
from comity_engine import result_for

_is_message_id = re.compile(r"[A-Za-z0-9_-]+").fullmatch
_FOR_A_LOSER = {"type", "version", "metadata", "opening", "at", "journal_hash"}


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
        if agent and (told := _as_candidate(agent, event.data)):
            return cls(f"{event.id}-{agent}", _body(record, event.type, told), event.traceparent)
        if agent and agent not in event.data.get("agents", {}).values():
            return None
        return cls(event.id, _body(record, event.type, event.data), event.traceparent)

    @classmethod
    def of_wait(cls, record: Incoming, wait: Wait, agent: str | None) -> "Message | None":
        """One agent's message has its own id, as a receiver may serve several endpoints."""
        if not wait.waiting_for:
            return None
        id = "-".join(str(part) for part in (wait.opening, wait.type, wait.draft, agent) if part)
        return cls(id, _body(record, wait.type, wait), traceparent_of(record))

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


def _as_candidate(agent: str, agreement: dict[str, Any]) -> dict[str, Any] | None:
    """What an agent may know of a tender's agreement, if it played one of the candidates."""
    for party, by_name in agreement.get("candidates", {}).items():
        for name in (name for name, its_agent in by_name.items() if its_agent == agent):
            has_award = agreement["agents"].get(party) == agent
            lost = result_for(name, agreement | {"last_award": name if has_award else None})
            kept = _FOR_A_LOSER if lost else agreement.keys() - {"candidates"}
            told = {key: value for key, value in agreement.items() if key in kept}
            return told | (lost or {}) | {"agents": agreement["agents"] | {party: agent}}
    return None


def _body(record: Incoming, type: str, data: object) -> bytes:
    written = datetime.fromtimestamp(record.timestamp / 1000, UTC)
    return encode({"type": TYPE_PREFIX + type, "timestamp": written, "data": data})
