import weakref

from comity.agent.seats import Seats
from comity_contracts.events import Seat


def seat(id):
    return Seat(negotiation=id, party="buyer", ticket=id, partition=3, deadline=1, timeout_ms=1)


def test_seats_whose_closing_never_comes_give_way_to_those_heard_of_since():
    seats = Seats(most=2)
    for id in "lively", "silent", "lively", "new":
        seats.keep(seat(id))

    assert seats.find("silent") is None
    assert [seats.find(id).ticket for id in ("lively", "new")] == ["lively", "new"]


def test_the_message_that_gave_a_seat_is_not_kept():
    seats, message = Seats(), seat("order")
    seats.keep(message)
    message = weakref.ref(message)

    assert message() is None
    assert (seats.find("order").party, seats.find("order").partition) == ("buyer", 3)
