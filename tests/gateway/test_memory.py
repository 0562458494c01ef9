import asyncio

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import Response

from comity.errors import Refused
from comity.gateway.core.allowance import MIB, Allowance
from comity.gateway.http.guard import Guard


async def settle():
    for _ in range(200):
        await asyncio.sleep(0)


async def test_a_caller_that_waits_for_its_own_share_holds_up_no_other():
    allowance, served, release = Allowance(total=3 * MIB, share=2 * MIB), [], asyncio.Event()

    async def ask(caller, size):
        async with allowance.held(caller, size):
            served.append((caller, size))
            await release.wait()

    asks = [("a", 2 * MIB), ("a", 9 * MIB), ("b", MIB), ("c", MIB), ("c", 10)]
    tasks = [asyncio.create_task(ask(*each)) for each in asks]
    await settle()
    assert served == [("a", 2 * MIB), ("b", MIB), ("c", 10)]
    release.set()
    await asyncio.gather(*tasks)
    assert served[3:] == [("c", MIB), ("a", 9 * MIB)]


async def test_a_wait_that_is_given_up_keeps_nothing():
    allowance = Allowance(total=MIB, share=MIB, patience_s=0)

    async with allowance.held("a", MIB):
        with pytest.raises(Refused, match="no room"):
            await allowance.held("b", MIB).__aenter__()
    async with allowance.held("b", MIB):
        pass


async def test_a_flood_of_the_largest_bodies_is_told_busy_while_small_ones_go_on():
    release, begun = asyncio.Event(), []

    async def app(scope, receive, send):
        if scope["path"] == "/large":
            begun.append(scope)
            await release.wait()
        await Response()(scope, receive, send)

    transport, body = httpx.ASGITransport(Guard(app, 4 * MIB, 1000)), b" " * 4 * MIB
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        flood = asyncio.gather(*[client.put("/large", content=body) for _ in range(50)])
        await settle()
        assert (await client.put("/small", content=b"{}")).is_success
        assert len(begun) == 1
        release.set()
        assert [each.status_code for each in await flood] == [200] * 17 + [503] * 33


async def test_large_responses_that_nobody_reads_are_bounded_for_each_caller():
    guard, statuses = Guard(Response(b" " * 4 * MIB), MIB, 1000), []

    async def never_read(message):
        if "status" in message:
            statuses.append(message["status"])
        else:
            await asyncio.Event().wait()

    scopes = [{"type": "http", "path": "/", "headers": [], "client": (n, 1)} for n in "aaaaaaab"]
    requests = asyncio.gather(*[guard(scope, None, never_read) for scope in scopes])
    await settle()
    requests.cancel()

    assert sorted(statuses) == [200] * 7 + [503]


async def test_a_body_of_unknown_length_waits_behind_large_ones_only_once_it_is_large():
    release = asyncio.Event()

    async def app(scope, receive, send):
        await Request(scope, receive).body()
        if scope["path"] == "/first":
            await release.wait()
        await Response()(scope, receive, send)

    async def in_chunks(size):
        yield b" " * size

    transport = httpx.ASGITransport(Guard(app, 4 * MIB, 1000))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        first, second = (
            asyncio.create_task(client.put(path, content=in_chunks(MIB)))
            for path in ("/first", "/second")
        )
        await settle()
        assert (await client.put("/small", content=in_chunks(100))).is_success
        assert not second.done()
        release.set()
        assert [(await each).status_code for each in (first, second)] == [200, 200]
