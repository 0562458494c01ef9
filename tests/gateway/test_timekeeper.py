import json

import pytest

from comity.bus.commands import Ticket
from comity.bus.topics import Topics
from comity.gateway.core.timekeeper import LEAST_SERVED_MS, RECONNECT_MS, Timekeeper
from comity_contracts.commands import Extend
from tests.gateway.in_memory import InMemory, drafted, journal, lines_of

JOIN_TIMEOUT_S = 300
WEEK_S, GRACE_S = 604_800, RECONNECT_MS // 1000
INVITED = journal("n")[:1]


class Invited:
    """A gateway that starts while an invitation waits for the buyer."""

    def __init__(self, lines=INVITED, waited_s=0):
        self.now, self.sent = 0, []
        self.gateway = InMemory().read(lines)
        replica, started_at = self.gateway.replica, json.loads(lines[-1])["at"] + 1000 * waited_s
        replica.clock.now = lambda: started_at + 1000 * self.now
        replica.inboxes.ticket = lambda _, agent: agent == "buyer" and Ticket("n", agent, "t", 0)
        self.timekeeper = Timekeeper(Topics("comity"), replica, self, lambda: self.now)
        self.timekeeper.look()

    def post(self, record, _):
        if record.topic == "comity.proposals":
            self.last = json.loads(record.value)
            self.sent.append(self.last["type"])
        else:
            self.gateway.replica.seats.take(record)

    def serve(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.timekeeper.look()
        return self.sent


@pytest.mark.parametrize(("paused_s", "grace_s"), [(0, 0), (1000, 30)])
def test_a_deadline_is_released_after_a_whole_timeout_of_service(paused_s, grace_s):
    gateway = Invited()
    gateway.now += paused_s
    gateway.timekeeper.look()

    assert gateway.serve(JOIN_TIMEOUT_S + RECONNECT_MS // 1000 + grace_s) == ["keep_time"]
    assert gateway.serve(1) == gateway.serve(60) == ["keep_time", "time_up"]


@pytest.mark.parametrize(
    ("left_s", "served_s"),
    [(3000, 3000), (5, LEAST_SERVED_MS // 1000), (-86_000, LEAST_SERVED_MS // 1000)],
)
def test_a_restart_gives_a_long_wait_what_it_had_left_and_ten_minutes_at_least(left_s, served_s):
    gateway = Invited(lines_of(drafted()), WEEK_S - left_s)

    assert gateway.serve(served_s + GRACE_S) == []
    assert gateway.serve(1) == ["time_up"]
    assert gateway.last["draft"] == 1


def test_an_extension_puts_the_release_off_by_as_much():
    story = drafted()
    gateway = Invited(lines_of(story), WEEK_S - 1000)
    gateway.serve(900)
    story.take(Extend(seconds=500, id="more"))
    gateway.gateway.read(lines_of(story)[-1:])

    assert gateway.serve(600 + GRACE_S) == []
    assert gateway.serve(1) == ["time_up"]


async def test_a_held_invitation_keeps_its_ticket_and_does_not_show_as_joined():
    gateway = Invited().gateway
    row = gateway.index.find("buyer", "n")

    assert gateway.replica.seats.ticket(row).secret == "t"
    assert (await gateway.responses.detail(row)).strategy is None


def test_a_guests_deadline_costs_no_record_until_it_is_due_and_then_asks_for_its_ticket():
    gateway = Invited(journal("n", agents={"buyer": "guest:Bo", "vendor": "vendor"})[:1])

    assert gateway.serve(JOIN_TIMEOUT_S + GRACE_S) == []
    assert gateway.serve(1) == ["remind"]
    assert (gateway.last["agent"], gateway.last["negotiation"]) == ("guest:Bo", "n")
    gateway.gateway.replica.inboxes.ticket = lambda _, agent: (
        agent == "guest:Bo" and Ticket("n", "buyer", "t", 0)
    )
    assert gateway.serve(60) == ["remind", "time_up"]
