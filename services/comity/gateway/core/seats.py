"""Which open seats were joined through a gateway, and who answers for them."""

import msgspec

from comity.bus.records import Incoming, Outgoing
from comity.bus.topics import Topics
from comity.gateway.core.index import Place
from comity.gateway.core.shapes import Strategy
from comity.gateway.core.topics import seats_topic
from comity.runtime.logs import get_logger

log = get_logger("comity.gateway")


class Mandate(msgspec.Struct, frozen=True):
    """It is written before the join, and holds only if the journal shows that playbook joining.
    So a join that loses to a `comity agent` of the same name gives the gateway no say."""

    negotiation: str
    opening: str
    agent: str
    playbook: str
    strategy: Strategy

    @property
    def key(self) -> str:
        return _key(self.opening, self.agent, self.playbook)

    def record(self, topics: Topics, *, ended: bool = False) -> Outgoing:
        value = None if ended else msgspec.json.encode(self)
        return Outgoing(seats_topic(topics), 0, self.key.encode(), value)


class Mandates:
    def __init__(self) -> None:
        self.by_opening: dict[str, dict[str, Mandate]] = {}

    def of(self, place: Place) -> Mandate | None:
        key = _key(place.opening, place.reader, place.playbook or "")
        return self.by_opening.get(place.opening, {}).get(key)

    def has(self, mandate: Mandate) -> bool:
        return self.by_opening.get(mandate.opening, {}).get(mandate.key) == mandate

    def agents(self) -> set[str]:
        return {each.agent for seats in self.by_opening.values() for each in seats.values()}

    def take(self, record: Incoming) -> str:
        """Gives the opening that the record is about."""
        key = (record.key or b"").decode(errors="replace")
        opening = key.partition("/")[0]
        seats = self.by_opening.setdefault(opening, {})
        seats.pop(key, None)
        if record.value is not None:
            try:
                seats[key] = msgspec.json.decode(record.value, type=Mandate)
            except msgspec.DecodeError:
                log.error("unreadable record", place=f"{record.topic}:0:{record.offset}")
        if not seats:
            del self.by_opening[opening]
        return opening


def _key(opening: str, agent: str, playbook: str) -> str:
    return f"{opening}/{agent}/{playbook}"
