import asyncio
import ssl
import threading
from contextlib import aclosing
from itertools import pairwise

import pytest
import trustme
from standardwebhooks import Webhook

from comity.gateway.webhooks.endpoints import load_endpoints
from comity.gateway.webhooks.message import Message
from comity.gateway.webhooks.retries import Retries
from comity.gateway.webhooks.sender import Gone, Sender
from tests.rig.parties import until
from tests.rig.receivers import Receiver, endpoints_file, new_secret


def message(id="order-17"):
    return Message(id, b'{"data":{"negotiation":"%b"}}' % id.encode(), None)


def sender_for(receiver, folder, **settings):
    (endpoint,) = load_endpoints(endpoints_file(folder, erp=receiver.endpoint(**settings)))
    return aclosing(Sender(endpoint))


def deliver(sender, id="order-17", longest_wait_s=300):
    return Retries(sender, longest_wait_s).deliver(message(id), make_way=lambda: False)


def waits(receiver):
    return [later.at - earlier.at for earlier, later in pairwise(receiver.requests)]


async def test_attempts_carry_one_id_and_come_ever_later(tmp_path):
    statuses = iter([500, 404, 429, 200])
    with Receiver(lambda _: next(statuses)) as receiver:
        async with sender_for(receiver, tmp_path, first_retry=0.1) as sender:
            assert await deliver(sender) is None

    assert [each.headers["webhook-id"] for each in receiver.requests] == ["order-17"] * 4
    assert all(wait >= 0.08 * 2**number for number, wait in enumerate(waits(receiver)))


async def test_retry_after_is_heeded(tmp_path):
    answers = iter([(503, {"retry-after": "1"}), (503, {"retry-after": "soon"}), 200])
    with Receiver(lambda _: next(answers)) as receiver:
        async with sender_for(receiver, tmp_path) as sender:
            assert await deliver(sender) is None

    assert waits(receiver)[0] >= 0.99


async def test_a_redirect_is_a_failure_and_is_not_followed(tmp_path):
    with Receiver() as other, Receiver(lambda _: (307, {"location": other.url})) as receiver:
        other.secret = receiver.secret
        async with sender_for(receiver, tmp_path, give_up_after=0) as sender:
            assert await deliver(sender) == "attempt 1 was the last: HTTP 307"

    assert other.requests == []


async def test_the_status_counts_however_long_the_body_would_be(tmp_path):
    with Receiver(lambda _: (200, {"content-length": str(10**12)})) as receiver:
        async with sender_for(receiver, tmp_path, timeout=2, give_up_after=0) as sender:
            assert await deliver(sender) is None


async def test_a_silent_endpoint_times_out(tmp_path):
    release = threading.Event()
    with Receiver(lambda _: release.wait(60) and 204) as receiver:
        async with sender_for(receiver, tmp_path, timeout=0.2, give_up_after=0) as sender:
            assert (await deliver(sender)).endswith("TimeoutError")
        release.set()


async def test_an_unknown_certificate_is_refused(tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with Receiver(tls=context) as receiver:
        async with sender_for(receiver, tmp_path, give_up_after=0) as sender:
            assert "Certificate" in await deliver(sender)

    assert receiver.requests == []


async def test_no_more_requests_are_open_than_the_endpoint_allows(tmp_path):
    release = threading.Event()
    with Receiver(lambda _: release.wait(60) and 204) as receiver:
        async with sender_for(receiver, tmp_path, concurrency=3) as sender:
            all_sent = asyncio.gather(*[deliver(sender, f"n{n}") for n in range(10)])
            await until(lambda: len(receiver.requests) >= 3, "three requests")
            await asyncio.sleep(0.3)
            at_once = len(receiver.requests)
            release.set()
            await all_sent

    assert (at_once, len(receiver.negotiations)) == (3, 10)


@pytest.mark.parametrize("status", [422, 429, 500])
async def test_nothing_is_given_up_early_because_others_are_accepted(tmp_path, status):
    answers = iter([status] * 30 + [204])
    with Receiver(lambda each: next(answers) if each.negotiation == "unlucky" else 204) as receiver:
        async with sender_for(receiver, tmp_path, first_retry=0.001) as sender:
            unlucky = asyncio.create_task(deliver(sender, "unlucky", longest_wait_s=0.001))
            while not unlucky.done():
                assert await deliver(sender, "other") is None

    assert (unlucky.result(), receiver.negotiations) == (None, {"unlucky", "other"})


async def test_an_agreement_that_made_way_keeps_its_attempts_and_its_time(tmp_path):
    with Receiver(lambda _: 422) as receiver:
        async with sender_for(receiver, tmp_path, give_up_after=0.05) as sender:
            retries = Retries(sender, 300)
            assert await retries.deliver(message(), lambda: True) is None
            await asyncio.sleep(0.06)
            cause = await retries.deliver(message(), lambda: True)

    assert cause == "attempt 2 was the last: HTTP 422"


async def test_an_agreement_that_made_way_once_does_not_leap_to_the_longest_wait(tmp_path):
    statuses = iter([422, 422, 204])
    with Receiver(lambda _: next(statuses)) as receiver:
        async with sender_for(receiver, tmp_path, first_retry=0.05) as sender:
            retries = Retries(sender, 300)
            await retries.deliver(message(), make_way=lambda: True)
            await asyncio.wait_for(retries.deliver(message(), make_way=lambda: False), 60)

    assert (len(receiver.accepted), waits(receiver)[1] >= 0.08) == (1, True)


@pytest.mark.parametrize(
    ("retry_after", "seconds"),
    [
        ("Sun, 06 Nov 1994 08:51:37 GMT", 120),
        ("Sunday, 06-Nov-94 08:51:37 GMT", 120),
        ("Sun Nov  6 08:51:37 1994", 120),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        ("Fri, 31 Dec 9999 23:59:59 GMT", 3600),
        ("Sun, 99 Nov 1994 08:51:37 GMT", 0),
        ("900", 900),
        ("-5", 0),
        ("9" * 400, 3600),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_retry_after_is_seconds_or_a_date_on_the_endpoints_own_clock(
    tmp_path, retry_after, seconds
):
    headers = {"date": "Sun, 06 Nov 1994 08:49:37 GMT", "retry-after": retry_after}
    with Receiver(lambda _: (503, headers)) as receiver:
        async with sender_for(receiver, tmp_path) as sender:
            assert (await sender.attempt(message())).retry_after_s == seconds


@pytest.mark.parametrize("status", [429, 502, 504])
async def test_an_overloaded_endpoint_gets_a_pause_before_any_other_agreement(tmp_path, status):
    with Receiver(lambda _: status) as receiver:
        async with sender_for(receiver, tmp_path, first_retry=0.1) as sender:
            for id in "a", "b":
                await sender.attempt(message(id))

    assert waits(receiver)[0] >= 0.099


async def test_an_endpoint_that_is_gone_gets_no_further_request(tmp_path):
    with Receiver(lambda _: 410) as receiver:
        async with sender_for(receiver, tmp_path, give_up_after=0) as sender:
            for id in "a", "b":
                with pytest.raises(Gone):
                    await deliver(sender, id)

    assert len(receiver.requests) == 1


async def test_while_a_secret_is_replaced_either_one_verifies(tmp_path):
    with Receiver() as receiver:
        new = new_secret()
        async with sender_for(receiver, tmp_path, secret=f"{new}\n{receiver.secret}") as sender:
            await deliver(sender)

    (request,) = receiver.accepted
    assert Webhook(new).verify(request.raw, request.headers) == request.body
