"""Each guard against a lost or doubled agreement, alone. Take one out, and its test fails."""

import signal
from asyncio import to_thread

import pytest

from tests.faults.checker import check
from tests.faults.deals import LATECOMER
from tests.faults.fleet import SERVICES
from tests.faults.player import player
from tests.faults.traffic import until
from tests.rig.outsider import read_topic, write
from tests.rig.processes import wait_until

INPUTS = {"coordinator": ["openings", "proposals"], "resolver": ["resolutions"]}


async def test_an_instance_that_wakes_after_it_was_replaced_can_commit_nothing(
    deployment, services, traffic
):
    await traffic.play(10)
    for process in services:
        process.popen.send_signal(signal.SIGSTOP)
    await to_thread(deployment.start_services)
    await traffic.play(10)

    # They wake to ten negotiations' input, unaware that others have handled it.
    for process in services:
        process.popen.send_signal(signal.SIGCONT)
    await until(lambda: all(len(each.events("assigned")) > 1 for each in services), "a rebalance")
    await traffic.play(10)

    assert check(deployment, traffic.accepted).violations == []


async def test_sigterm_commits_and_offsets_that_are_then_rewound_repeat_nothing(
    deployment, services, traffic, admin
):
    await traffic.play(20)

    assert [process.stop() for process in services] == [0, 0]
    for service, names in INPUTS.items():
        group, topics = deployment.topic(service), [deployment.topic(name) for name in names]
        committed = admin.group_offsets(group)
        for topic in topics:
            for record in read_topic(deployment.kafka, topic):
                assert record.offset() < committed[topic, record.partition()]
        admin.rewind(group, topics)
    await to_thread(deployment.start_services)
    await traffic.play(20)

    assert check(deployment, traffic.accepted).violations == []
    assert len(read_topic(deployment.kafka, deployment.topic("receipts"))) == 40


def test_input_that_is_gone_before_it_was_read_stops_the_service_until_it_is_skipped(
    deployment, services, admin
):
    assert [process.stop() for process in services] == [0, 0]
    for name in "openings", "resolutions":
        write(deployment.kafka, deployment.topic(name), b"unread", partition=0)
        admin.delete_records(deployment.topic(name))

    for process in [deployment.start(service) for service in SERVICES]:
        assert process.popen.wait(90) == 1
        assert "has not read are gone (offsets 0 to 0 of partition 0" in process.log

    for process in [deployment.start(service, "--skip-lost-input") for service in SERVICES]:
        wait_until(process.is_ready, "the service to go on")
        assert len(process.events("input lost")) == 1
    assert len(read_topic(deployment.kafka, deployment.topic("dead-letters"))) == 2


@pytest.mark.parametrize("loss", ["deleted", "made again, with the group's offsets rewound"])
async def test_a_service_whose_state_is_lost_refuses_to_start(
    deployment, services, traffic, admin, loss
):
    await traffic.play(10)
    assert [process.stop() for process in services] == [0, 0]
    for service, names in INPUTS.items():
        admin.delete(state := deployment.topic(f"{service}-state"))
        if loss != "deleted":
            config = {"cleanup.policy": "compact", "message.timestamp.type": "LogAppendTime"}
            admin.create(state, 2, config)
            admin.rewind(deployment.topic(service), [deployment.topic(name) for name in names])

    for process in [deployment.start(service) for service in SERVICES]:
        assert await to_thread(process.popen.wait, 60) == 1
        assert f"{process.arguments[0]}-state" in process.log
        assert "use a new namespace" in process.log
    assert check(deployment, traffic.accepted).violations == []


async def test_an_inbox_that_is_deleted_in_mid_negotiation_holds_up_nobody(
    deployment, traffic, admin
):
    inbox = deployment.topic(f"inbox.{LATECOMER}")
    async with player(LATECOMER, deployment.folder, **deployment.connection):
        await traffic.finish([traffic.open("held")])
    stranded = traffic.open("absent")
    await until(lambda: stranded in traffic.accepted, "a receipt")

    admin.delete(inbox)
    await traffic.play(20)
    await traffic.finish([stranded])

    letters = read_topic(deployment.kafka, deployment.topic("dead-letters"))
    assert {letter.key().decode() for letter in letters} == {stranded}
    assert len(read_topic(deployment.kafka, deployment.topic("agreements"))) == 22
    assert not admin.partitions(inbox)


async def test_partitions_added_to_every_live_topic_are_reported_and_split_nothing(
    deployment, services, traffic, admin
):
    await traffic.play(10)
    held = [traffic.open("held") for _ in range(10)]
    await until(lambda: traffic.accepted.issuperset(held), "receipts")
    topics = [each for each in admin.topics(deployment.namespace) if not each.endswith("layout")]

    admin.add_partitions(topics, 5)
    await until(
        lambda: all("partitions were added to a live topic" in each.log for each in services),
        "both services to notice",
    )
    async with player(LATECOMER, deployment.folder, **deployment.connection):
        await traffic.play(30)
        await traffic.finish(held)

    verdict = check(deployment, traffic.accepted)
    assert (verdict.violations, verdict.missed_deadlines) == ([], 0)
    for topic in "journal", "agreements":
        records = read_topic(deployment.kafka, deployment.topic(topic))
        assert {record.partition() for record in records} == {0, 1}
