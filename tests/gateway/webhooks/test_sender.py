import asyncio
import ssl
import threading
from contextlib import aclosing
from itertools import pairwise

import trustme
from standardwebhooks import Webhook

from comity.gateway.webhooks.endpoints import load_endpoints
from comity.gateway.webhooks.message import Message
from comity.gateway.webhooks.sender import MAX_STRIKES, Sender
from tests.rig.parties import until
from tests.rig.receivers import Receiver, endpoints_file, new_secret


def message(id="order-17"):
    return Message(id, b'{"data":{"negotiation":"%b"}}' % id.encode(), None)


def sender_for(receiver, folder, **settings):
    (endpoint,) = load_endpoints(endpoints_file(folder, erp=receiver.endpoint(**settings)))
    return aclosing(Sender(endpoint))


def waits(receiver):
    return [later.at - earlier.at for earlier, later in pairwise(receiver.requests)]


async def test_attempts_carry_one_id_and_come_ever_later(tmp_path):
    statuses = iter([500, 404, 429, 200])
    with Receiver(lambda _: next(statuses)) as receiver:
        async with sender_for(receiver, tmp_path, first_retry=0.1) as sender:
            assert await sender.deliver(message()) is None

    assert [each.headers["webhook-id"] for each in receiver.requests] == ["order-17"] * 4
    assert all(wait >= 0.08 * 2**number for number, wait in enumerate(waits(receiver)))


async def test_retry_after_is_heeded(tmp_path):
    answers = iter([(503, {"retry-after": "1"}), (503, {"retry-after": "soon"}), 200])
    with Receiver(lambda _: next(answers)) as receiver:
        async with sender_for(receiver, tmp_path) as sender:
            assert await sender.deliver(message()) is None

    assert waits(receiver)[0] >= 0.99


async def test_a_redirect_is_a_failure_and_is_not_followed(tmp_path):
    with Receiver() as other, Receiver(lambda _: (307, {"location": other.url})) as receiver:
        other.secret = receiver.secret
        async with sender_for(receiver, tmp_path, give_up_after=0) as sender:
            assert await sender.deliver(message()) == "attempt 1 was the last: HTTP 307"

    assert other.requests == []


async def test_the_status_counts_however_long_the_body_would_be(tmp_path):
    with Receiver(lambda _: (200, {"content-length": str(10**12)})) as receiver:
        async with sender_for(receiver, tmp_path, timeout=2, give_up_after=0) as sender:
            assert await sender.deliver(message()) is None


async def test_a_silent_endpoint_times_out(tmp_path):
    release = threading.Event()
    with Receiver(lambda _: release.wait(60) and 204) as receiver:
        async with sender_for(receiver, tmp_path, timeout=0.2, give_up_after=0) as sender:
            assert (await sender.deliver(message())).endswith("TimeoutError")
        release.set()


async def test_an_unknown_certificate_is_refused(tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with Receiver(tls=context) as receiver:
        async with sender_for(receiver, tmp_path, give_up_after=0) as sender:
            assert "Certificate" in await sender.deliver(message())

    assert receiver.requests == []


async def test_no_more_requests_are_open_than_the_endpoint_allows(tmp_path):
    release = threading.Event()
    with Receiver(lambda _: release.wait(60) and 204) as receiver:
        async with sender_for(receiver, tmp_path, concurrency=3) as sender:
            all_sent = asyncio.gather(*[sender.deliver(message(f"n{n}")) for n in range(10)])
            await until(lambda: len(receiver.requests) >= 3, "three requests")
            await asyncio.sleep(0.3)
            at_once = len(receiver.requests)
            release.set()
            await all_sent

    assert (at_once, len(receiver.negotiations)) == (3, 10)


async def test_an_agreement_refused_while_others_are_accepted_is_given_up_early(tmp_path):
    with Receiver(lambda request: 422 if request.negotiation == "bad" else 204) as receiver:
        async with sender_for(receiver, tmp_path, first_retry=0.001) as sender:
            bad = asyncio.create_task(sender.deliver(message("bad")))
            while not bad.done():
                assert await sender.deliver(message("good")) is None

    assert bad.result().endswith("HTTP 422")
    assert sum(each.negotiation == "bad" for each in receiver.requests) > MAX_STRIKES


async def test_an_outage_after_others_were_accepted_is_waited_out(tmp_path):
    def answer(request):
        is_over = len(receiver.requests) > MAX_STRIKES + 3
        return 204 if is_over or request.negotiation == "other" else 503

    with Receiver(answer) as receiver:
        async with sender_for(receiver, tmp_path, first_retry=0.0001) as sender:
            causes = await asyncio.gather(*map(sender.deliver, [message(), message("other")]))

    assert causes == [None, None]


async def test_while_a_secret_is_replaced_either_one_verifies(tmp_path):
    with Receiver() as receiver:
        new = new_secret()
        async with sender_for(receiver, tmp_path, secret=f"{new}\n{receiver.secret}") as sender:
            await sender.deliver(message())

    (request,) = receiver.accepted
    assert Webhook(new).verify(request.raw, request.headers) == request.body
