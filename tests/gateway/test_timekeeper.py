import json

import pytest

from comity.bus.commands import Ticket
from comity.bus.topics import Topics
from comity.gateway.core.timekeeper import RECONNECT_MS, Timekeeper
from tests.gateway.in_memory import InMemory, journal

JOIN_TIMEOUT_S = 300


class Invited:
    """A gateway that starts while an invitation waits for the buyer."""

    def __init__(self):
        self.now, self.sent = 0, []
        self.gateway = InMemory().read(journal("n")[:1])
        replica = self.gateway.replica
        replica.inboxes.ticket = lambda _, agent: agent == "buyer" and Ticket("n", agent, "t", 0)
        self.timekeeper = Timekeeper(Topics("comity"), replica, self, lambda: self.now)
        self.timekeeper.look()

    def post(self, record, _):
        if record.topic == "comity.proposals":
            self.sent.append(json.loads(record.value)["type"])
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


async def test_a_held_invitation_keeps_its_ticket_and_does_not_show_as_joined():
    gateway = Invited().gateway
    row = gateway.index.find("buyer", "n")

    assert gateway.replica.seats.ticket(row).secret == "t"
    assert (await gateway.responses.detail(row)).strategy is None
