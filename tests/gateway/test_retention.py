import sys
import time
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient

from comity.errors import BadInput, Refused
from comity.gateway.core.copies import Copy
from tests.gateway.in_memory import InMemory, journal, next_event, until_closed
from tests.rig.callers import Table, path, problem, start_gateway
from tests.rig.outsider import read_topic
from tests.rig.parties import DEAL, PLAYBOOKS
from tests.rig.processes import deployed, wait_until

FIRST, SECOND, THIRD = (journal(id) for id in ("first", "second", "third"))


def shorten(gateway, start, closed_before=0):
    gateway.index.is_shortened = True
    gateway.replica.erase(gateway.index.cut_off(0, start, closed_before))


async def told(gateway, last_id):
    """Which negotiation comes next, and the id of its last event."""
    _, *events = await until_closed(gateway.stream(last_id))
    assert events[0].type == "opened"
    return events[0].data["negotiation"], events[-1].id


async def test_an_id_goes_on_with_no_gap_on_any_instance_or_is_refused():
    running = InMemory().read(FIRST + SECOND + THIRD)
    _, counted = await told(running, "0")
    shorten(running, len(FIRST))
    restarted = InMemory().start_at(len(FIRST)).read(SECOND + THIRD)

    second, encrypted = await told(running, counted)
    assert second == (await told(restarted, "0"))[0] == "second"
    assert (await told(restarted, encrypted))[0] == "third"
    shorten(running, len(FIRST + SECOND))
    assert (await told(running, encrypted))[0] == "third"

    shorten(running, running.offset)
    empty = InMemory().start_at(running.offset)
    for gateway, id in (
        (restarted, counted),
        (running, counted),
        (running, encrypted),
        (empty, encrypted),
    ):
        with pytest.raises(Refused, match="events after this id may be gone"):
            gateway.stream(id)


async def test_an_id_that_no_instance_gave_this_reader_is_refused():
    shortened = InMemory().start_at(5).read(FIRST)
    ready = await next_event(shortened.stream(None))

    with pytest.raises(BadInput, match="is not an id"):
        shortened.stream(ready.id, "vendor")
    with pytest.raises(BadInput, match="is not an id"):
        InMemory().read(FIRST).stream("99")


async def test_a_stream_ends_rather_than_pass_over_events_that_were_erased():
    gateway = InMemory().read(FIRST)
    await until_closed(stream := gateway.stream("0"))
    shorten(gateway.read(SECOND + THIRD), len(FIRST + SECOND))

    assert [piece async for piece in stream] == []


def test_a_negotiation_that_was_open_at_the_cut_is_kept_until_its_result_is_old():
    gateway = InMemory().read(FIRST[:3])
    shorten(gateway, 3, closed_before=time.monotonic() + 1)
    shorten(gateway.read(FIRST[3:]), 3)
    assert gateway.index.lines(gateway.index.find("buyer", "first").serial) == FIRST

    shorten(gateway, 3, closed_before=time.monotonic() + 1)
    assert gateway.index.find("buyer", "first") is None


def test_a_negotiation_is_given_up_if_entries_that_were_never_copied_are_gone():
    gateway = InMemory()
    gateway.replica.indexer.skip_to(0, 3, [Copy(0, n, FIRST[n]) for n in range(2)])
    gateway.offset = 3
    gateway.read(FIRST[3:])

    assert gateway.replica.indexer.broken == {gateway.index.find("buyer", "first").serial}


@pytest.mark.skipif(sys.platform != "linux", reason="only /proc shows a file that has no name")
def test_what_is_erased_is_overwritten_in_the_index_file():
    def is_on_disk():
        files = [each for each in Path("/proc/self/fd").iterdir() if each.is_file()]
        return any(b"s3cret" in f.read_bytes() for f in files if "etilqs" in str(f.readlink()))

    lines = journal("n", DEAL | {"title": "s3cret" * 2000}, metadata={"s3cret": "s3cret"})
    gateway = InMemory()
    gateway.index.db.execute("PRAGMA cache_size = 1")  # as if history had filled it
    gateway.read(lines + SECOND).index.commit_to_file()
    assert is_on_disk()

    shorten(gateway, len(lines))
    assert not is_on_disk()


def test_a_shortened_journal_erases_what_is_closed_and_leaves_whole_what_is_open(
    kafka, namespace, tmp_path
):
    def delete_records(*topics):
        admin = AdminClient({"bootstrap.servers": kafka})
        ends = [TopicPartition(deployment.topic(name), 0, OFFSET_END) for name in topics]
        for deletion in admin.delete_records(ends).values():
            deletion.result(60)

    def copied():
        records = read_topic(kafka, deployment.topic("gateway-open"))
        return b"".join(filter(None, {each.key(): each.value() for each in records}.values()))

    with deployed(kafka, namespace, tmp_path, partitions=1) as deployment:
        deployment.start_services()
        table = Table(deployment, gateway := start_gateway(deployment))
        buyer, vendor = table.buyer, table.vendor
        with buyer.following() as events:
            closed = table.joined(id="closed")
            last_id = next(each.id for each in events if each.type == "closed")
        still_open, left = table.open(id="still-open"), table.open(id="left")
        for id in still_open, left:
            buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()
        assert b"filler" in {
            each.key() for each in read_topic(kafka, deployment.topic("gateway-open"))
        }

        delete_records("journal", f"inbox.{buyer.name}")
        wait_until(lambda: buyer.get(path(closed)).status_code == 404, "the erasure")
        assert problem(table.operator.put(path(closed), json=table.opening())) == (410, "gone")
        assert buyer.read(still_open)["playbook"]
        assert gateway.stop() == 0
        gateway = start_gateway(deployment)
        buyer, vendor = buyer.at(gateway), vendor.at(gateway)

        assert problem(buyer.get("/v1/events", headers={"Last-Event-ID": last_id})) == (410, "gone")
        with buyer.following() as events:
            last_id = next(events).id
        assert buyer.post(path(left, "/withdraw")).is_success
        vendor.join(still_open, PLAYBOOKS["vendor"]).raise_for_status()
        assert buyer.result(still_open)["terms"] == {"price": "94"}
        assert buyer.read(still_open, "/view")["status"] == "agreed"
        with buyer.following(last_id=last_id) as events:
            assert next(e for e in events if e.type == "closed").data["negotiation"] == left

        gateway.kill()
        assert b'"playbook"' in copied()
        delete_records("journal")
        buyer = buyer.at(start_gateway(deployment))
        wait_until(lambda: b'"playbook"' not in copied(), "the copies to be deleted")
        assert buyer.get("/v1/negotiations").json()["negotiations"] == []
