from comity.agent.tickets import Tickets
from comity.bus.commands import Ticket


def test_tickets_whose_closing_never_comes_give_way_to_those_heard_of_since():
    tickets = Tickets(most=2)
    for id in "lively", "silent", "lively", "new":
        tickets.keep(Ticket(id, "buyer", "secret", 3))

    assert list(tickets.by_negotiation) == ["lively", "new"]


def test_a_ticket_that_strays_into_a_log_does_not_show_its_secret():
    assert "hush" not in repr(Ticket("order", "buyer", "hush", 3))
