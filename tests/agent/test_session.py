"""An agent's handling of its inbox, with no broker."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from comity.agent.counting import Counting
from comity.agent.handlers import Handlers
from comity.agent.kafka.inbox_lanes import inbox_lanes
from comity.agent.kafka.records import InboxRecords
from comity.agent.limits import MAX_IN_HAND
from comity.agent.session import Session
from comity.bus.records import event_headers
from comity.bus.topics import Topics
from comity.mandates.count import Caps
from comity.mandates.mandate import Mandate
from comity.runtime.callbacks import MAX_THREADS
from tests.rig.parties import DEAL, PLAYBOOKS, until

ANY_DEAL = Mandate(None, None, None)
AGENTS = {"buyer": "buyer", "vendor": "vendor"}
FIELDS = {
    "invitation": {
        **{"ticket": "t", "partition": 0, "deadline": 0, "timeout_ms": 300_000},
        **{"deal": DEAL, "playbook_budget_bytes": 10_000},
    },
    "refusal": {"cause": "some cause"},
    "draft": {},
    "closing": {
        **{"status": "no_deal", "reason": "withdrawn", "rounds": 0},
        **{"opening": "o", "at": 0, "journal_hash": "0" * 64},
    },
}


class Inbox:
    def __init__(self, playbook, on_close=None, counting=None):
        handlers = Handlers(ANY_DEAL, playbook, None, on_close, counting)
        self.session = Session(handlers)
        self.lanes, self.records, self.sent, self.commands = inbox_lanes(), [], [], []
        for lane in self.lanes:
            lane.start(0, [0])

    def post(self, record, delivered):
        command = json.loads(record.value)
        self.commands.append(command)
        self.sent.append((command["type"], command["negotiation"]))
        delivered(None)

    def write(self, type, /, *ids, **fields):
        for id in ids:
            data = {"negotiation": id, "party": "buyer", "agents": AGENTS, **FIELDS[type]} | fields
            record = SimpleNamespace(topic="inbox", partition=0, offset=len(self.records))
            record.value, record.headers = json.dumps(data).encode(), event_headers("/", type, id)
            self.records.append(record)
        self.read()

    def read(self):
        records = InboxRecords(Topics("test"), "buyer", self.session, {}, self.post)
        for lane in self.lanes:
            for held in lane.take(self.records, 0):
                records.handle(held)

    @property
    def is_done(self):
        return all(lane.position(0) == [len(self.records)] for lane in self.lanes)


@asynccontextmanager
async def capped(deals, attempts):
    async def playbook_for(_):
        return PLAYBOOKS["buyer"]

    counting = Counting("buyer", ANY_DEAL, Caps(deals, attempts))
    granting = asyncio.create_task(counting.places.run())
    yield (inbox := Inbox(playbook_for, counting=counting))
    inbox.session.drop_work()
    granting.cancel()


async def settle(inbox):
    for _ in range(100):
        await asyncio.sleep(0)
        inbox.read()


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
    inbox.session.drop_work()

    assert booked == ["good"]
    assert inbox.lanes[-1].position(0) == [0, 1, 2, 3, 5]


async def test_invitations_wait_their_turn_past_their_timeout_and_stay_owed_meanwhile():
    async with capped(deals=1, attempts=1) as inbox:
        inbox.write("invitation", "a", "b", "c", "d", timeout_ms=0)
        await settle(inbox)
        assert (inbox.sent, inbox.lanes[0].position(0)) == ([("join", "a")], [1, 2, 3, 4])

        inbox.write("closing", "b", "a")
        await settle(inbox)
        inbox.write("closing", "c", status="agreed", reason=None)
        await settle(inbox)

        assert inbox.sent == [("join", "a"), ("join", "c"), ("decline", "d")]
        assert inbox.is_done


async def test_more_invitations_than_fit_in_memory_hold_up_no_other_counterpart(monkeypatch):
    monkeypatch.setitem(MAX_IN_HAND, "invitation", 4)
    async with capped(deals=5, attempts=1) as inbox:
        inbox.write("invitation", *"abcdefghij")
        inbox.write("invitation", "other", agents=AGENTS | {"vendor": "bolt"})
        await settle(inbox)

        assert inbox.sent == [("join", "a"), ("join", "other")]
        assert inbox.lanes[0].position(0) == [*range(1, 10), 11]


async def test_an_invitation_that_comes_again_keeps_its_place():
    async with capped(deals=1, attempts=1) as inbox:
        inbox.write("invitation", "a", "b", "a")
        await settle(inbox)

        assert inbox.sent == [("join", "a")] * 2


async def test_a_refusal_frees_no_place():
    async with capped(deals=1, attempts=1) as inbox:
        inbox.write("invitation", "a", "b")
        await settle(inbox)
        for code in "late", "unknown", "invalid":
            inbox.write("refusal", "a", code=code)
        await settle(inbox)

        assert inbox.sent == [("join", "a")]


async def test_a_decline_gives_its_reason_only_to_a_coordinator_that_takes_one():
    async with capped(deals=1, attempts=1) as inbox:
        inbox.write("invitation", "a", "old")
        inbox.write("invitation", "new", approval={"approval_timeout": "60", "max_drafts": 3})
        await settle(inbox)
        inbox.write("closing", "a", all_joined=True)
        await settle(inbox)

        declines = [each for each in inbox.commands if each["type"] == "decline"]
        assert [each.get("reason") for each in declines] == [None, "mandate used"]
