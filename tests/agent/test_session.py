"""An agent's handling of its inbox, with no broker."""

import asyncio
import json
import threading
from types import SimpleNamespace

import pytest

from comity.agent.handlers import MAX_THREADS, Handlers
from comity.agent.mandate import Mandate
from comity.agent.session import MAX_IN_HAND, Session, inbox_lanes
from comity.bus.records import event_headers
from comity.bus.topics import Topics
from tests.rig.parties import DEAL, PLAYBOOKS, until

AGENTS = {"buyer": "buyer", "vendor": "vendor"}
FIELDS = {
    "invitation": {
        **{"ticket": "t", "partition": 0, "deadline": 0, "timeout_ms": 300_000},
        **{"deal": DEAL, "playbook_budget_bytes": 10_000},
    },
    "closing": {
        **{"status": "no_deal", "reason": "withdrawn", "rounds": 0},
        **{"opening": "o", "at": 0, "journal_hash": "0" * 64},
    },
}


class Inbox:
    def __init__(self, playbook, on_close=None):
        handlers = Handlers(Mandate(None, None, None), playbook, None, on_close)
        self.session = Session(Topics("test"), "buyer", handlers, {}, self)
        self.lanes, self.records, self.sent = inbox_lanes(), [], []
        for lane in self.lanes:
            lane.start(0, [0])

    def post(self, record, delivered):
        command = json.loads(record.value)
        self.sent.append((command["type"], command["negotiation"]))
        delivered(None)

    def write(self, type, *ids):
        for id in ids:
            data = {"negotiation": id, "party": "buyer", "agents": AGENTS, **FIELDS[type]}
            record = SimpleNamespace(topic="inbox", partition=0, offset=len(self.records))
            record.value, record.headers = json.dumps(data).encode(), event_headers("/", type, id)
            self.records.append(record)
        self.read()

    def read(self):
        for lane in self.lanes:
            for held in lane.take(self.records, 0):
                self.session.handle(held)

    @property
    def is_done(self):
        return all(lane.position(0) == [len(self.records)] for lane in self.lanes)


def callback_threads():
    return {each for each in threading.enumerate() if each.name == "comity-callback"}


async def test_invitations_queue_for_a_bounded_number_of_threads():
    release, before = threading.Event(), callback_threads()
    inbox = Inbox(lambda _: release.wait(60) and PLAYBOOKS["buyer"])
    ids = [f"n{number}" for number in range(3 * MAX_THREADS)]

    inbox.write("invitation", *ids)
    await asyncio.sleep(0)
    threads = callback_threads() - before
    release.set()
    await until(lambda: len(inbox.sent) == len(ids), "the joins")

    assert len(threads) == MAX_THREADS
    assert set(inbox.sent) == {("join", id) for id in ids}


async def test_an_invitation_waits_while_the_system_allows_no_thread(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    inbox = Inbox(lambda _: PLAYBOOKS["buyer"])
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        inbox.write("invitation", "n")
        await asyncio.sleep(0.01)
    await until(lambda: inbox.sent, "an answer")

    assert inbox.sent == [("join", "n")]


@pytest.mark.parametrize(
    "trouble",
    [lambda: 1 / 0, lambda: "no-such-file.yaml", lambda: {"positions": {}}],
    ids=["raises", "no file", "invalid"],
)
async def test_a_playbook_function_in_trouble_is_asked_again_and_declines_nothing(trouble):
    answers = iter([trouble, lambda: PLAYBOOKS["buyer"]])
    inbox = Inbox(lambda _: next(answers)())

    inbox.write("invitation", "n")
    await until(lambda: inbox.sent, "an answer")

    assert inbox.sent == [("join", "n")]


async def test_no_time_is_spent_on_invitations_to_negotiations_that_have_closed(monkeypatch):
    async def playbook_for(invitation):
        asked.append(invitation.negotiation)
        return PLAYBOOKS["buyer"]

    monkeypatch.setitem(MAX_IN_HAND, "invitation", 1)
    inbox, asked = Inbox(playbook_for), []

    inbox.write("invitation", "in hand", "in kafka")
    inbox.write("closing", "in hand", "in kafka")
    inbox.write("invitation", "in kafka")  # the id is used again
    await until(lambda: inbox.sent, "an answer")

    assert (asked, inbox.sent, inbox.is_done) == (["in kafka"], [("join", "in kafka")], True)


async def test_closings_that_on_close_refuses_make_way_and_stay_owed(monkeypatch):
    async def book_order(closing):
        if closing.negotiation != "good":
            raise OSError
        booked.append(closing.negotiation)

    monkeypatch.setitem(MAX_IN_HAND, "closing", 2)
    inbox, booked = Inbox(print, book_order), []

    inbox.write("closing", "bad", "bad", "bad", "bad", "good")
    for _ in range(10):
        await asyncio.sleep(0)
        inbox.read()
    inbox.session.end()

    assert booked == ["good"]
    assert inbox.lanes[-1].position(0) == [0, 1, 2, 3, 5]
