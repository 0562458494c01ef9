"""The open negotiations that an agent has heard of, so that it can leave one at any time."""

from collections import OrderedDict

from comity.bus.commands import Ticket

_MOST = 100_000


class Tickets:
    """A closing may go to another process of the same name, so the longest silent give way."""

    def __init__(self, most: int = _MOST) -> None:
        self._most = most
        self.by_negotiation: OrderedDict[str, Ticket] = OrderedDict()

    def keep(self, ticket: Ticket) -> None:
        self.by_negotiation[ticket.negotiation] = ticket
        self.by_negotiation.move_to_end(ticket.negotiation)
        if len(self.by_negotiation) > self._most:
            self.by_negotiation.popitem(last=False)
