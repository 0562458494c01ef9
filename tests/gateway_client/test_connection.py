"""Reaching a gateway, with a small server in its place."""

import asyncio
import ssl
import traceback
from contextlib import asynccontextmanager

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

import comity
from comity.gateway_client import connection
from comity.gateway_client.connection import Connection
from comity.gateway_client.settings import GatewayAccess

TOKEN = "comity_5ec2e7"


@asynccontextmanager
async def answering(*responses, tls=None):
    """Gives the access to it, and the requests that it has had."""
    requests, left = [], iter(responses)

    async def answer(request):
        requests.append(request)
        return next(left)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    server = Server(app, host="127.0.0.1")
    await server.start_server(ssl=tls)
    async with server:
        yield GatewayAccess.given(gateway=str(server.make_url("/")), token=TOKEN), requests


def problem(status, code, **headers):
    document = {"code": code, "detail": "some cause"}
    kind = "application/problem+json"
    return web.json_response(document, status=status, headers=headers, content_type=kind)


@pytest.fixture
def pauses(monkeypatch):
    async def note(seconds, sleep=asyncio.sleep):
        noted.extend([seconds] * (seconds > 0))
        await sleep(0)

    noted = []
    monkeypatch.setattr(connection.asyncio, "sleep", note)
    return noted


async def test_it_waits_as_long_as_it_is_asked_to_and_otherwise_longer_each_time(pauses):
    asked = [problem(429, "too_many", **{"Retry-After": "7"})]
    away = [problem(503, "unavailable"), *(web.Response(status=n) for n in (502, 404, 504))]
    async with (
        answering(*asked, *away, web.json_response({"a": 1})) as (access, requests),
        Connection(access) as gateway,
    ):
        answer = await gateway.request("POST", "/x", {})

    assert (answer.data, len(requests), pauses[0]) == ({"a": 1}, 6, 7)
    assert pauses[1:] == sorted(set(pauses[1:]))


async def test_a_stream_that_breaks_goes_on_after_its_last_whole_event(pauses):
    first = (
        b": ping\n\nevent: a\nid: 1\ndata: {}\n\nevent: b\ndata: 2\n\nevent: cut\nid: 9\ndata: {"
    )
    streams = web.Response(body=first), web.Response(body=b"event: c\nid: 2\ndata: 3\n\n")
    async with answering(*streams) as (access, requests), Connection(access) as gateway:
        events = gateway.events("/inbox", None)
        types = [(await anext(events)).type for _ in range(3)]
        await events.aclose()

    assert types == ["a", "b", "c"]
    assert [each.headers.get("Last-Event-ID") for each in requests] == [None, "1"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda: web.Response(status=307, headers={"Location": "/other"}), "follows no redirect"),
        (lambda: problem(401, "unauthorized"), "refuses the token"),
        (lambda: web.json_response([]), "does not answer as a comity gateway"),
    ],
)
async def test_it_stops_at_once_with_an_error_that_holds_no_token(response, cause, caplog):
    async with answering(response()) as (access, requests):
        client = comity.Client(**dict(access))
        with pytest.raises(comity.BusError, match=cause) as error:
            await client.__aenter__()

    assert [each.headers["Authorization"] for each in requests] == [f"Bearer {TOKEN}"]
    shown = *traceback.format_exception(error.value), caplog.text, repr(client), repr(access)
    assert TOKEN not in "".join(shown)


async def test_a_gateway_whose_certificate_is_not_trusted_is_sent_nothing():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    async with answering(tls=tls) as (access, requests):
        with pytest.raises(comity.BusError, match=r"is not trusted; .* SSL_CERT_FILE"):
            await comity.Agent(playbook=print, **dict(access)).run()

    assert requests == []


async def test_a_gateway_that_is_not_there_at_the_start_is_an_error(monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_CONTACT_S", 0)
    async with answering() as (access, _):
        agent = comity.Agent(playbook=print, **dict(access))

    with pytest.raises(comity.BusError, match=r"cannot reach a gateway at http://127\.0\.0\.1:"):
        await agent.run()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"gateway": "http://deals.example"}, "unencrypted; use https://"),
        ({"gateway": "http://localhost.example"}, "unencrypted"),
        ({"gateway": f"https://deals.example/console#token={TOKEN}"}, "no user, query or"),
        ({"gateway": f"https://me:{TOKEN}@deals.example"}, "no user, query or"),
        ({"gateway": "deals.example:8080"}, "must be a gateway's address"),
        ({"gateway": "https://deals.example:port"}, "must be a gateway's address"),
        ({"token": f"Bearer {TOKEN}"}, r"COMITY_TOKEN\): must be one word"),
        ({"token": None}, r"COMITY_TOKEN\): is missing"),
        ({"gateway": None}, r"COMITY_GATEWAY\): is missing"),
        ({"namespace": "deals"}, "namespace: is for Kafka"),
    ],
)
def test_settings_that_are_unsafe_or_wrong_are_refused_before_any_connection(keywords, cause):
    with pytest.raises(comity.BadInput, match=cause) as error:
        comity.Client(**{"gateway": "https://deals.example", "token": TOKEN} | keywords)

    assert TOKEN not in "".join(traceback.format_exception(error.value))


def test_keywords_choose_the_transport_and_otherwise_the_environment_does(monkeypatch):
    monkeypatch.setenv("COMITY_GATEWAY", "http://deals.example/v1/")
    monkeypatch.setenv("COMITY_TOKEN", f"{TOKEN}\n")
    monkeypatch.setenv("COMITY_TOKEN_ALLOW_CLEARTEXT", "true")

    assert repr(comity.Client()) == "Client(gateway='http://deals.example')"
    assert repr(comity.Client("localhost:1")) == "Client(kafka='localhost:1', namespace='comity')"
