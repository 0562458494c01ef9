"""An agent's room and bookmark over HTTP, with a stand-in for the connection."""

import asyncio
import json
from contextlib import asynccontextmanager

from comity.agent.handlers import Handlers
from comity.agent.http.inbox import Inbox
from comity.agent.limits import MAX_IN_HAND
from comity.agent.session import Session
from comity.errors import Refused
from comity.gateway_client.connection import Answer, Event
from comity_contracts.limits import MAX_OWED_CLOSINGS
from tests.agent.test_session import AGENTS, ANY_DEAL, FIELDS
from tests.rig.parties import until


def closing(id):
    fields = {"type": "closing", "negotiation": id, "party": "buyer", "agents": AGENTS}
    return fields | FIELDS["closing"]


class Gateway:
    """Its events are closings, and an event's id is its number from 1."""

    def __init__(self, *ids, erased=()):
        self.ids, self.erased, self.bookmark = ids, erased, {"last_event_id": "0", "owed": []}

    async def request(self, method, path, body=None):
        if method == "PUT":
            self.bookmark = body
        is_bookmark = path == "/inbox/bookmark"
        return Answer(200, self.bookmark if is_bookmark else closing(path.split("/")[2]))

    async def events(self, path, last_id):
        if last_id in self.erased:
            raise Refused("gone", "the journal has been shortened")
        for number, id in list(enumerate(self.ids, 1))[int(last_id) :]:
            yield Event("closing", str(number), json.dumps(closing(id)).encode())
        yield Event("ready", None, b"{}")
        await asyncio.Future()


@asynccontextmanager
async def start(gateway, fails=lambda _: False):
    """Gives the negotiations that `on_close` has taken."""

    async def on_close(each):
        if fails(each.negotiation):
            raise OSError
        taken.append(each.negotiation)

    taken, session = [], Session(Handlers(ANY_DEAL, print, None, on_close))
    running = asyncio.create_task(Inbox(gateway, session, None, lambda: None).run())
    yield taken
    running.cancel()
    await asyncio.wait([running])
    session.drop_work()


async def test_a_closing_that_is_stuck_comes_again_and_those_after_it_do_not():
    gateway = Gateway(*"abc")
    async with start(gateway, fails="a".__eq__) as taken:
        await until(lambda: taken == ["b", "c"], "the others")
    async with start(gateway) as taken:
        await until(lambda: taken, "the one that was stuck")

    assert (taken, gateway.bookmark) == (["a"], {"last_event_id": "3", "owed": []})


async def test_more_stuck_closings_than_fit_in_memory_or_a_bookmark_hold_up_none_and_are_kept(
    monkeypatch,
):
    monkeypatch.setitem(MAX_IN_HAND, "closing", 2)
    stuck = [f"stuck-{number}" for number in range(MAX_OWED_CLOSINGS + 5)]
    gateway = Gateway(*stuck, "good")
    async with start(gateway, fails="good".__ne__) as taken:
        await until(lambda: taken, "the good one")
    assert len(gateway.bookmark["owed"]) == MAX_OWED_CLOSINGS

    async with start(gateway) as taken:
        await until(lambda: set(stuck) <= set(taken), "all that were stuck")


async def test_after_a_bookmarks_place_was_erased_all_that_is_left_comes_again(caplog):
    gateway = Gateway(*"ab", erased=["1"])
    gateway.bookmark["last_event_id"] = "1"

    async with start(gateway) as taken:
        await until(lambda: taken == ["a", "b"], "both closings")

    assert "may have been erased" in caplog.text
