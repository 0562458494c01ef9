import asyncio
import json
from base64 import b64decode
from contextlib import asynccontextmanager

import pytest

from comity.bus.connection import Bus
from comity.bus.namespace import ensure_namespace
from comity.bus.records import Outgoing, event_headers
from comity.bus.sending import send_all
from comity.bus.settings import NamespaceSettings
from comity.gateway.webhooks import service as deliveries
from comity.gateway.webhooks.endpoints import load_endpoints
from comity.gateway.webhooks.service import Webhooks
from tests.rig.outsider import read_values
from tests.rig.parties import until
from tests.rig.receivers import Receiver, endpoints_file


class Stage:
    """A namespace with no services, whose agreements the test writes."""

    def __init__(self, bus, layout, folder):
        self.bus, self.layout, self.folder = bus, layout, folder

    async def agree(self, *ids, type="agreement"):
        records = [
            Outgoing(
                self.bus.topics.agreements,
                number % self.layout.partitions,
                id.encode(),
                json.dumps({"negotiation": id}).encode(),
                event_headers("/test", type, f"{id}-agreement"),
            )
            for number, id in enumerate(ids)
        ]
        async with self.bus.producer() as producer:
            await send_all(producer, records)

    async def enroll(self, **endpoints):
        loaded = load_endpoints(endpoints_file(self.folder, **endpoints))
        return await Webhooks.enrolled(self.bus, self.layout, loaded)

    @asynccontextmanager
    async def delivering(self, **endpoints):
        running = asyncio.create_task((await self.enroll(**endpoints)).run())
        try:
            yield
        finally:
            running.cancel()
            await asyncio.wait([running])
        assert running.cancelled(), running.exception()

    def dead_letters(self):
        return read_values(self.bus.settings.kafka, self.bus.topics.dead_letters)


@pytest.fixture
async def stage(kafka, namespace, tmp_path):
    bus = Bus(settings := NamespaceSettings.given(kafka=kafka, namespace=namespace, partitions=2))
    async with bus.client() as client:
        return Stage(bus, await ensure_namespace(bus, client, settings), tmp_path)


async def test_a_new_endpoint_is_owed_what_comes_after_it_unless_it_asks_for_history(stage):
    with Receiver() as new, Receiver() as archive:
        await stage.agree(*[f"old{n}" for n in range(6)])
        await stage.enroll(new=new.endpoint(), archive=archive.endpoint(history=True))
        await stage.agree("a", "b")  # no gateway runs, and the group has no offsets
        async with stage.delivering(new=new.endpoint(history=True), archive=archive.endpoint()):
            await until(lambda: len(archive.negotiations) == 8, "the history")
            await until(lambda: new.negotiations >= {"a", "b"}, "the new ones")

    assert new.negotiations == {"a", "b"}


async def test_a_dead_endpoint_holds_up_no_other_and_its_agreements_become_dead_letters(stage):
    with Receiver() as alive, Receiver(lambda _: 500) as stuck, Receiver(lambda _: 503) as dead:
        async with stage.delivering(
            stuck=stuck.endpoint(), dead=dead.endpoint(give_up_after=0.2), alive=alive.endpoint()
        ):
            await stage.agree("a", "b")
            await until(lambda: alive.negotiations == {"a", "b"}, "the live endpoint")
            await until(lambda: len(stage.dead_letters()) == 2, "the dead letters")

    letters = stage.dead_letters()
    assert {json.loads(b64decode(x["value_base64"]))["negotiation"] for x in letters} == {"a", "b"}
    assert all(each["cause"].startswith("webhook dead: ") for each in letters)
    assert all(each["cause"].endswith("HTTP 503") for each in letters)


async def test_a_refused_agreement_holds_up_no_later_one_and_outlasts_a_restart(stage):
    with Receiver(lambda request: 500 if request.negotiation == "bad" else 204) as receiver:
        async with stage.delivering(erp=receiver.endpoint(first_retry=300)):
            await stage.agree("before")
            await stage.agree("bad")
            await stage.agree("after")
            await until(lambda: receiver.negotiations == {"before", "after"}, "the others")
            await asyncio.sleep(1)
        receiver.answer = lambda _: 204
        async with stage.delivering(erp=receiver.endpoint()):
            await until(lambda: "bad" in receiver.negotiations, "the refused one")

    assert [each.negotiation for each in receiver.requests].count("before") == 1
    assert stage.dead_letters() == []


async def test_a_backlog_waits_in_kafka_until_the_endpoint_is_back(stage, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_IN_HAND", 4)
    with Receiver(lambda _: 500) as receiver:
        async with stage.delivering(erp=receiver.endpoint()):
            await stage.agree("a", "b", "c", "d")
            await until(lambda: len({x.negotiation for x in receiver.requests}) == 4, "attempts")
            await stage.agree("e", "f")
            await asyncio.sleep(1)
            tried = {each.negotiation for each in receiver.requests}
            receiver.answer = lambda _: 204
            await until(lambda: len(receiver.negotiations) == 6, "the backlog")

    assert tried == {"a", "b", "c", "d"}


async def test_refused_agreements_that_fill_the_feed_make_way_for_later_ones(stage, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_IN_HAND", 2)
    with Receiver(lambda request: 422 if "bad" in request.negotiation else 204) as receiver:
        async with stage.delivering(erp=receiver.endpoint(first_retry=0.005)):
            await stage.agree("bad1")
            await until(lambda: receiver.requests, "the first refusal")
            await stage.agree("good")
            await stage.agree("bad2")
            await until(
                lambda: any(x.negotiation == "bad2" for x in receiver.requests), "a full feed"
            )
            await stage.agree("later")
            await until(lambda: "later" in receiver.negotiations, "the later one")
            (letter, *_) = await until(stage.dead_letters, "a dead letter")

    assert letter["cause"].endswith("HTTP 422")


async def test_a_record_that_is_no_agreement_is_a_dead_letter(stage):
    with Receiver() as receiver:
        async with stage.delivering(erp=receiver.endpoint()):
            await stage.agree("odd", type="closing")
            (letter,) = await until(stage.dead_letters, "a dead letter")

    assert "not an agreement" in letter["cause"]
    assert receiver.requests == []
