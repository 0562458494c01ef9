"""The tickets of guests. A campaign has very many, so they are kept in the index's file."""

from comity.bus.commands import Ticket
from comity.gateway.core.index import Index


class GuestTickets:
    def __init__(self, index: Index) -> None:
        self._run = index.db.execute

    def get(self, opening: str, guest: str) -> Ticket | None:
        query = """SELECT negotiation, party, secret, part FROM guest_tickets
            WHERE opening = ? AND guest = ?"""
        found = self._run(query, (opening, guest)).fetchone()
        return Ticket(*found) if found else None

    def put(self, opening: str, guest: str, ticket: Ticket) -> None:
        self._run("REPLACE INTO guest_tickets VALUES (?, ?, ?, ?, ?, ?)", (opening, guest, *ticket))

    def drop(self, opening: str) -> None:
        self._run("DELETE FROM guest_tickets WHERE opening = ?", (opening,))
