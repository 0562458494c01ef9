"""Who wrote a command. Kafka does not say, so the ticket from the party's invitation does."""

from hmac import compare_digest

from comity.coordinator.refusals import Refuse
from comity.coordinator.stored import OpenNegotiation
from comity.errors import BadInput
from comity_contracts.commands import TicketedCommand
from comity_contracts.problems import quoted


def check_ticket(negotiation: OpenNegotiation, command: TicketedCommand) -> None:
    """Someone who holds none of the negotiation's tickets does not even learn its parties."""
    party, tickets = command.party, negotiation.record.tickets
    if party not in tickets and negotiation.holder_of(command.ticket):
        parties = negotiation.journal.machine.deal.parties
        try:
            party = parties.names[parties.index(party, ("party",))]
        except BadInput as error:
            raise Refuse("invalid", error.sealed) from None
    if party not in tickets or not compare_digest(command.ticket.encode(), tickets[party].encode()):
        raise Refuse("forbidden", f"ticket: is not one that was issued to {quoted(party)}")
