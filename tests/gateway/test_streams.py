import asyncio
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from comity.gateway.app import gateway_app
from comity.gateway.core.readers import OPERATOR
from comity.gateway.http import serving
from comity_engine import Journal
from tests.gateway.in_memory import InMemory, journal, next_event, until_closed
from tests.rig.parties import DEAL
from tests.rig.processes import wait_until

LOG = min((Path(__file__).parents[1] / "fixtures/logs/v1").glob("*.jsonl"))


async def test_a_reader_that_catches_up_lets_other_work_run_between_its_events():
    lines = LOG.read_bytes().splitlines()
    frames = InMemory().read(lines).stream("0", OPERATOR)
    await anext(frames)

    for line in lines:
        other_work = asyncio.create_task(asyncio.Event().wait())
        other_work.cancel()
        assert line in await anext(frames)
        assert other_work.done()


@pytest.mark.parametrize("reader", ["buyer", OPERATOR])
async def test_no_character_of_a_deal_breaks_an_events_line(reader):
    title = "a\u2028b\u2029c\x85d\x0be\x1cf\r\ng"
    stream = InMemory().read(journal("n", DEAL | {"title": title})).stream("0", reader)
    await next_event(stream)

    opened = (await next_event(stream)).data

    assert opened.get("command", opened)["deal"]["title"] == title


async def test_readers_at_different_places_each_go_through_the_rounds_once(monkeypatch):
    parties = {"buyer": {"positions": {"price": 80}}, "vendor": {"positions": {"price": 120}}}
    story, applied, apply = journal("n", DEAL, parties), [], Journal.apply
    gateway = InMemory().read(story)
    ids = [each.id for each in await until_closed(gateway.stream("0"))]
    gateway.stories.forget()
    monkeypatch.setattr(Journal, "apply", lambda *both: applied.append(1) or apply(*both))
    behind, ahead = gateway.stream("0"), gateway.stream(ids[len(ids) // 2])

    while (await next_event(ahead)).type != "closed":
        await next_event(behind)
    await until_closed(behind)

    assert len(story) // 2 < len(applied) <= 2 * len(story)


async def test_streams_that_are_not_read_are_cut_off(monkeypatch):
    monkeypatch.setattr(serving, "STALLED_S", 0.3)
    gateway = InMemory().read(journal("n", DEAL | {"description": "x" * 3_000_000}))
    loop = asyncio.get_running_loop()
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as sockets:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**16)
        server = asyncio.create_task(serving.serve(gateway_app(gateway), listener))
        stalled = [sockets.enter_context(socket.socket()) for _ in range(8)]
        for each in stalled:
            each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**12)
            each.setblocking(False)
            await loop.sock_connect(each, listener.getsockname())
            each.send(b"GET /v1/negotiations/n/events HTTP/1.1\r\nHost: a\r\n")
            each.send(b"Authorization: Bearer buyer\r\n\r\n")

        def reset_ones():
            stalled[:] = [
                s for s in stalled if not s.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            ]
            return not stalled and gateway.streams.open_count == 0

        other = await until_closed(gateway.stream("0", "vendor"))
        await asyncio.to_thread(wait_until, reset_ones, "the connections to be reset")
        server.cancel()
        await asyncio.wait([server])

    assert len(other[1].data["deal"]["description"]) == 3_000_000
