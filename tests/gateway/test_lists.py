"""Counts, searches and long polls."""

import asyncio

import httpx
import pytest

from comity.bus.topics import Topics
from comity.errors import Refused
from comity.gateway.app import gateway_app
from comity.gateway.console.listed_terms import listed_terms
from comity.gateway.core.tokens import grant_record
from comity.gateway.http import guard
from tests.gateway.in_memory import InMemory, drafted, journal, lines_of
from tests.gateway.test_memory import settle
from tests.rig.callers import Caller, fresh
from tests.rig.parties import DEAL
from tests.rig.processes import wait_until

GUESTS = {"buyer": "guest:Acme", "vendor": "guest:Ann"}


@pytest.fixture
def history():
    lines = [
        *journal("paper", DEAL | {"title": "Große Bögen"}, metadata={"po": "1"}),
        *journal("ink", agents={"buyer": "buyer", "vendor": "bolt"}, metadata={"po": "1"})[:1],
        *journal("pens", agents={"buyer": "buyer", "vendor": "bolt"}),
        *journal("unseen", agents={"buyer": "other", "vendor": "bolt"}),
        *journal("row", agents=GUESTS, metadata={"campaign": "c"}),
    ]
    return InMemory().read(lines)


@pytest.mark.parametrize(
    ("asked", "ids", "counts"),
    [
        ({}, {"paper", "ink", "pens"}, (1, 2, 0, 1)),
        ({"status": "agreed"}, {"paper", "pens"}, (1, 2, 0, 1)),
        ({"search": "GROSSE bögen"}, {"paper"}, (0, 1, 0, 0)),
        ({"search": "pen"}, {"pens"}, (0, 1, 0, 0)),
        ({"search": "bolt"}, {"ink", "pens"}, (1, 1, 0, 1)),
        ({"search": "bolt", "waiting": True}, {"ink"}, (1, 1, 0, 1)),
        ({"search": "bolt", "status": "agreed"}, {"pens"}, (1, 1, 0, 1)),
        ({"search": "bolt", "metadata": "po=1"}, {"ink"}, (1, 1, 0, 1)),
        ({"search": "other"}, set(), (0, 0, 0, 0)),
    ],
)
async def test_a_list_is_searched_counted_and_paged(history, asked, ids, counts):
    session, found, after = history.session("buyer"), [], None

    for _ in range(len(ids) or 1):
        page = await session.page(**asked, limit=1, after=after)
        found, after = found + page.negotiations, page.next

    assert ({each.id for each in found}, after) == (ids, None)
    assert tuple(page.counts.model_dump().values()) == counts
    assert all(each.terms == ({"price": "94"} if each.id != "ink" else None) for each in found)


async def test_an_erased_negotiation_is_no_longer_counted(history):
    history.replica.erase([history.index.find("buyer", "pens").serial])

    assert (await history.session("buyer").page()).counts.agreed == 1


async def test_the_console_lists_a_campaigns_rows_only_when_they_are_searched_for(history):
    operator = history.grant(None)

    async def listed(group, search):
        page = await (await operator.listings()).page(group, search, None)
        return "row" in [each.id for each in page.rows], page.counts["all"]

    assert await listed("all", "") == await listed("agreed", "") == (False, 4)
    assert await listed("all", "ann") == (True, 1)
    assert len((await operator.page()).negotiations) == 5


def client(gateway):
    transport, headers = (
        httpx.ASGITransport(gateway_app(gateway)),
        {"Authorization": "Bearer buyer"},
    )
    return httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1", headers=headers)


async def polling(gateway, caller, count=1):
    params = {"waiting": True, "wait": 30}
    polls = [
        asyncio.create_task(caller.get("/v1/negotiations", params=params)) for _ in range(count)
    ]
    while gateway.streams.open_count < count:
        assert not any(each.done() for each in polls)
        await settle()
    return polls


async def test_a_long_poll_returns_once_something_waits_for_its_caller():
    async with client(gateway := InMemory()) as caller:
        [poll] = await polling(gateway, caller)
        gateway.read(journal("done") + journal("theirs", agents=GUESTS)[:1])
        await settle()
        assert not poll.done()

        gateway.read(journal("new")[:1])

        assert [each["id"] for each in (await poll).json()["negotiations"]] == ["new"]
    assert gateway.streams.open_count == 0


async def test_a_long_poll_gives_an_empty_page_when_its_time_is_up():
    async with client(InMemory()) as caller:
        response = await caller.get("/v1/negotiations", params={"waiting": True, "wait": 0.01})
        too_long = await caller.get("/v1/negotiations", params={"wait": 61})

    assert (response.json()["negotiations"], too_long.status_code) == ([], 422)


async def test_long_polls_count_as_streams_and_end_with_their_token(monkeypatch):
    monkeypatch.setattr(guard, "_UNANSWERED_EACH", 3)
    gateway = InMemory(gateway_max_streams_per_token=3)
    async with client(gateway) as caller:
        polls = await polling(gateway, caller, 3)

        assert (await caller.get("/v1/negotiations")).is_success
        for url in "/v1/events", "/v1/negotiations?wait=1":
            assert "3 open streams" in (await caller.get(url)).json()["detail"]
        grant = gateway.replica.tokens.find("buyer")
        gateway.take_token(grant_record(Topics("comity"), grant, revoked=True))

        assert [each.status_code for each in await asyncio.gather(*polls)] == [401] * 3


def test_a_poll_that_is_hung_up_on_frees_its_place(table):
    def streams():
        [line] = [
            each
            for each in table.operator.get("/metrics").text.splitlines()
            if each.startswith("comity_gateway_streams ")
        ]
        return float(line.split()[1])

    caller = Caller.new(table.deployment, table.gateway, fresh("idle"))
    before = streams()
    with pytest.raises(httpx.ReadTimeout):
        caller.get("/v1/negotiations", params={"wait": 60}, timeout=0.2)

    wait_until(lambda: streams() <= before, "the poll to end", 20)


async def test_the_next_turn_is_a_move_that_is_owed_or_the_close():
    lines = lines_of(drafted())
    gateway = InMemory().read(lines[:3])
    session = gateway.session("buyer")
    assert (await session.next_turn("n", 0.01)).owes is None

    turn = asyncio.create_task(session.next_turn("n", 30))
    await settle()
    gateway.read(lines[3:])
    assert (await turn).owes == "approval"

    gateway.read(journal("done"))
    assert (await session.next_turn("done", 30)).status == "agreed"


async def test_a_poll_ends_when_its_gateway_loses_kafka():
    gateway = InMemory()
    poll = asyncio.create_task(gateway.session("buyer").page(wait_s=30))
    await settle()

    gateway.replica._judge()

    with pytest.raises(Refused, match="cannot reach Kafka"):
        await poll


@pytest.mark.parametrize(
    ("text", "label", "unit"), [("", "Fee", " EUR"), ("x" * 9000, "c0", "")], ids=["small", "large"]
)
async def test_the_console_words_a_rows_terms_unless_its_deal_is_large(text, label, unit):
    clause = {"label": "Fee", "min": 1, "max": 9, "unit": "EUR", "text": f"{text}."}
    deal = DEAL | {"clauses": [clause | {"id": f"c{n}"} for n in range(4)]}
    playbook = {"positions": {f"c{n}": 5 for n in range(4)}}
    lines = journal("n", deal, dict.fromkeys(deal["parties"], playbook))
    listings = await InMemory().read(lines).session("buyer").listings()

    [row] = listings.newest("all", 1)
    assert listed_terms(listings, row)[0] == (label, f"5{unit}")
