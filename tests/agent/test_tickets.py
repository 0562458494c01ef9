from comity.bus.commands import Ticket


def test_a_ticket_that_strays_into_a_log_does_not_show_its_secret():
    assert "hush" not in repr(Ticket("order", "buyer", "hush", 3))
