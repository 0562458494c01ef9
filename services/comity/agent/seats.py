"""The open negotiations that an agent has heard of, so that it can leave one at any time."""

from collections import OrderedDict

from comity_contracts.events import Seat

_MOST = 100_000


class Seats:
    """A closing may go to another process of the same name, so the longest silent give way."""

    def __init__(self, most: int = _MOST) -> None:
        self._most = most
        self._seats: OrderedDict[str, tuple[str, str, int]] = OrderedDict()

    def keep(self, seat: Seat) -> None:
        self._seats[seat.negotiation] = seat.party, seat.ticket, seat.partition
        self._seats.move_to_end(seat.negotiation)
        if len(self._seats) > self._most:
            self._seats.popitem(last=False)

    def forget(self, negotiation: str) -> None:
        self._seats.pop(negotiation, None)

    def find(self, negotiation: str) -> Seat | None:
        """With only the fields that sign and route a command."""
        if negotiation not in self._seats:
            return None
        party, ticket, partition = self._seats[negotiation]
        return Seat(
            negotiation=negotiation,
            party=party,
            ticket=ticket,
            partition=partition,
            deadline=0,
            timeout_ms=0,
        )
