import asyncio
import json
from base64 import b64decode
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest
from click.testing import CliRunner
from confluent_kafka.admin import AdminClient

from comity.bus.connection import Bus
from comity.bus.namespace import ensure_namespace
from comity.bus.records import Outgoing, event_headers
from comity.bus.sending import send_all
from comity.bus.settings import NamespaceSettings
from comity.cli.main import main
from comity.gateway.webhooks import service as deliveries
from comity.gateway.webhooks.endpoints import load_endpoints
from comity.gateway.webhooks.sender import DELIVERIES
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


def count_of(endpoint, result):
    (family,) = DELIVERIES.collect()
    labels = {"endpoint": endpoint, "result": result}
    return next((each.value for each in family.samples if each.labels == labels), 0)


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


@pytest.mark.parametrize("loses_offsets", [False, True], ids=["restart", "offsets lost"])
async def test_an_endpoint_carries_on_with_what_it_is_owed_and_no_history(stage, loses_offsets):
    kafka, group = stage.bus.settings.kafka, stage.bus.topics.webhook_group("erp")
    with Receiver(lambda request: 500 if request.negotiation == "bad" else 204) as receiver:
        async with stage.delivering(erp=receiver.endpoint(first_retry=300, concurrency=1)):
            for id in "before", "bad", "after":
                await stage.agree(id)
            await until(lambda: receiver.negotiations == {"before", "after"}, "the others")
            # With one request at a time, the gateway has heard every answer before this one.
            await stage.agree("bad")
            await until(lambda: len(receiver.requests) == 4, "the last attempt")
        if loses_offsets:
            admin = AdminClient({"bootstrap.servers": kafka})
            admin.delete_consumer_groups([group])[group].result(60)
        await stage.agree("meanwhile")
        receiver.answer = lambda _: 204
        async with stage.delivering(erp=receiver.endpoint(concurrency=1)):
            await until(lambda: "meanwhile" in receiver.negotiations, "the new one")

    accepted = [each.negotiation for each in receiver.accepted]
    assert accepted == ["before", "after", "bad", "bad", "meanwhile"]


async def test_a_backlog_waits_in_kafka_until_the_endpoint_is_back(stage, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_IN_HAND", 4)
    with Receiver(lambda _: 503) as receiver:
        async with stage.delivering(erp=receiver.endpoint()):
            await stage.agree("a", "b", "c", "d")
            await until(lambda: len({x.negotiation for x in receiver.requests}) == 4, "attempts")
            await stage.agree("e", "f")
            await asyncio.sleep(1)
            tried = {each.negotiation for each in receiver.requests}
            receiver.answer = lambda _: 204
            await until(lambda: len(receiver.negotiations) == 6, "the backlog")

    assert tried == {"a", "b", "c", "d"}


async def test_refused_agreements_make_way_for_later_ones_and_none_is_given_up(stage, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_IN_HAND", 2)
    monkeypatch.setattr(deliveries, "LONGEST_WAIT_S", 0.1)
    bad = [f"bad{number}" for number in range(4)]
    with Receiver(lambda request: 422 if request.negotiation in bad else 204) as receiver:
        async with stage.delivering(erp=receiver.endpoint()):
            await stage.agree(*bad, "later", "last")
            await until(lambda: receiver.negotiations == {"later", "last"}, "the later ones")
            receiver.answer = lambda _: 204
            await until(lambda: len(receiver.negotiations) == 6, "the refused ones")

    assert (len(receiver.accepted), stage.dead_letters()) == (6, [])


async def test_an_endpoint_that_is_gone_is_counted_and_its_agreements_wait_for_a_restart(stage):
    with Receiver(lambda _: 410) as receiver:
        async with stage.delivering(closed=receiver.endpoint(give_up_after=0, concurrency=1)):
            await stage.agree("a", "b", "c")
            await until(lambda: count_of("closed", "gone"), "the endpoint to be disabled")
        assert len(receiver.requests) == 1
        receiver.answer = lambda _: 204
        async with stage.delivering(closed=receiver.endpoint()):
            await until(lambda: len(receiver.negotiations) == 3, "all that it was owed")

    assert stage.dead_letters() == []


async def test_one_command_sends_again_what_was_given_up_and_nothing_else(stage):
    def resend(endpoint="books"):
        connection = "--kafka", stage.bus.settings.kafka, "--namespace", stage.bus.topics.namespace
        arguments = ["resend", endpoint, "--webhooks", str(stage.folder / "webhooks.json")]
        return asyncio.to_thread(CliRunner().invoke, main, [*arguments, *connection])

    with (
        Receiver(lambda request: 204 if request.negotiation == "fine" else 500) as receiver,
        Receiver(lambda _: 500) as other,
        patch("comity.bus.settings.log_to_stderr"),
    ):
        endpoints = {"books": receiver, "other": other}
        async with stage.delivering(
            **{name: each.endpoint(give_up_after=0) for name, each in endpoints.items()}
        ):
            await stage.agree("a", "b", "fine", "c")
            await until(lambda: len(stage.dead_letters()) == 7, "the dead letters")
            await until(lambda: count_of("books", "given_up") == 3, "the count for the alert")
        receiver.answer = lambda request: 422 if request.negotiation == "c" else 204
        first = await resend()
        receiver.answer = lambda _: 204
        second, third, misspelt = await resend(), await resend(), await resend("boks")

    assert [each.exit_code for each in (first, second, third, misspelt)] == [1, 0, 0, 2]
    assert "failed     c-agreement  HTTP 422" in first.stdout
    assert (second.stdout, third.stdout) == ("delivered  c-agreement\n", "")
    assert "the nearest is 'books'" in misspelt.stderr
    assert sorted(each.negotiation for each in receiver.accepted) == ["a", "b", "c", "fine"]


async def test_a_record_that_is_no_agreement_is_a_dead_letter(stage):
    with Receiver() as receiver:
        async with stage.delivering(erp=receiver.endpoint()):
            await stage.agree("odd", type="closing")
            (letter,) = await until(stage.dead_letters, "a dead letter")

    assert "not an agreement" in letter["cause"]
    assert receiver.requests == []
