"""Which open seats were invited or joined through a gateway. A gateway acts for no others."""

import msgspec

from comity.bus.commands import Ticket
from comity.bus.records import Incoming, Outgoing, passed_over_if_unreadable
from comity.bus.topics import Topics
from comity.gateway.core.index import SeatRow


class JoinedSeat(msgspec.Struct, frozen=True, omit_defaults=True):
    """It is written before the join, and holds only if the journal shows that playbook joining.
    So a join that loses to a `comity agent` of the same name gives the gateway no say."""

    negotiation: str
    opening: str
    agent: str
    playbook: str
    """Its digest. It is empty for an invitation whose deadline a gateway holds."""
    strategy: str | None = None
    """Only in state of version 1, whose journal does not say who answers for the seat."""
    ticket: Ticket | None = None
    """The invitation that held it may expire while the negotiation goes on."""

    def record(self, topics: Topics, *, ended: bool = False) -> Outgoing:
        key = _key(self.opening, self.agent, self.playbook).encode()
        return Outgoing(topics.seats, 0, key, None if ended else msgspec.json.encode(self))


class JoinedSeats:
    def __init__(self) -> None:
        self.by_opening: dict[str, dict[str, JoinedSeat]] = {}

    def of(self, row: SeatRow, playbook: str | None = None) -> JoinedSeat | None:
        if not (playbook := playbook or row.playbook):
            return None
        return self.by_opening.get(row.opening, {}).get(_key(row.opening, row.reader, playbook))

    def ticket(self, row: SeatRow) -> Ticket | None:
        seats = self.by_opening.get(row.opening, {}).values()
        return next((s.ticket for s in seats if s.agent == row.reader and s.ticket), None)

    def agents(self) -> set[str]:
        return {each.agent for seats in self.by_opening.values() for each in seats.values()}

    def take(self, record: Incoming) -> str:
        """Gives the opening that the record is about."""
        key = (record.key or b"").decode(errors="replace")
        opening = key.partition("/")[0]
        seats = self.by_opening.setdefault(opening, {})
        seats.pop(key, None)
        if record.value is not None:
            with passed_over_if_unreadable(record):
                seats[key] = msgspec.json.decode(record.value, type=JoinedSeat)
        if not seats:
            del self.by_opening[opening]
        return opening


def _key(opening: str, agent: str, playbook: str) -> str:
    return f"{opening}/{agent}/{playbook}"
