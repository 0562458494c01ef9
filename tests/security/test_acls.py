import asyncio
import os
import shlex
import subprocess
from uuid import uuid4

import pytest
from click.testing import CliRunner
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AclOperation, AdminClient, NewTopic

import comity
from comity.bus.topics import DEFAULT_LAYOUT
from comity.cli.main import main
from comity.local.broker import run_tool
from tests.rig.outsider import read_values
from tests.rig.processes import deployed, wait_until
from tests.security.deals import DEAL, EXPECTED, PLAYBOOKS, agent, message_for, send_as
from tests.security.secured import AGENTS, NAMESPACE, TOPICS, bindings, printed_acls, user

EVERY_TOPIC = [TOPICS.layout, *TOPICS.configs(), *map(TOPICS.inbox, AGENTS)]
AWKWARD = 'User:CN=O\'Neil $(exit 1) `x`; y,O="Acme"'


def short(topics):
    return {topic.removeprefix(f"{NAMESPACE}.") for topic in topics}


def readable(secured, role):
    """Each topic gives either its end or a denial."""
    group = f"{NAMESPACE}.{role}"
    options = {"enable.partition.eof": True, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
    consumer = Consumer(secured.librdkafka(role) | options | {"group.id": group})
    try:
        seen = consumer.list_topics(timeout=30).topics.keys() & EVERY_TOPIC
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING) for topic in seen])
        allowed = {}

        def all_answered():
            for record in consumer.consume(1000, timeout=0.05):
                code = record.error() and record.error().code()
                if code in (KafkaError._PARTITION_EOF, KafkaError.TOPIC_AUTHORIZATION_FAILED):
                    allowed[record.topic()] = code == KafkaError._PARTITION_EOF
            return allowed.keys() == seen

        wait_until(all_answered, "an answer on every topic")
        return short(topic for topic in seen if allowed[topic])
    finally:
        consumer.close()


def writable(secured, role):
    producer, errors = Producer(secured.librdkafka(role)), {}
    for topic in EVERY_TOPIC:
        producer.produce(topic, "{}", "k", on_delivery=lambda e, m: errors.update({m.topic(): e}))
    assert producer.flush(30) == 0
    assert {e.code() for e in errors.values() if e} == {KafkaError.TOPIC_AUTHORIZATION_FAILED}
    return short(topic for topic, error in errors.items() if error is None)


@pytest.mark.parametrize(
    ("role", "reads", "writes"),
    [
        ("agent.buyer", {"inbox.buyer"}, {"proposals"}),
        ("opener", {"layout", "receipts", "agreements"}, {"openings"}),
        ("reader", {"layout", "agreements"}, set()),
        (
            "gateway",
            {"layout", "receipts", "agreements", "journal", "gateway-campaigns"}
            | {f"inbox.{name}" for name in (*AGENTS, "_guests")},
            {"openings", "proposals", "dead-letters", "gateway-campaigns"},
        ),
    ],
)
def test_a_role_reads_and_writes_its_own_topics_and_no_others(
    secured, services, role, reads, writes
):
    assert readable(secured, role) == reads
    assert writable(secured, role) == writes


def test_the_gateway_makes_inboxes_and_topics_of_its_own_and_an_agent_makes_none(secured):
    def creatable(role):
        admin = AdminClient(secured.librdkafka(role))
        names = [f"{NAMESPACE}.{name}" for name in ("inbox.new", "gateway-tokens", "other")]
        tried = admin.create_topics([NewTopic(name, 1, 1) for name in names], validate_only=True)
        return short(name for name, done in tried.items() if not done.exception())

    assert creatable("gateway") == {"inbox.new", "gateway-tokens"}
    assert creatable("agent.buyer") == creatable("opener") == set()


async def test_an_agent_cannot_open_a_negotiation(secured, services):
    denied = f"Kafka at {secured.at['sasl']} denies access .*{TOPICS.layout}"
    with pytest.raises(comity.BusError, match=denied):
        async with comity.Client(**secured.settings("agent.buyer")):
            pass

    opening = {"type": "open", "negotiation": "smuggled", "agent": "buyer", "deal": DEAL}
    await send_as(secured, "agent.buyer", opening)

    refusal = await message_for(secured, "buyer", "smuggled", "refusal")
    assert "'open' is not one of join" in refusal["cause"]
    assert read_values(secured.at["open"], TOPICS.journal, "smuggled") == []


async def test_an_agent_cannot_run_under_another_name(secured, services):
    impostor = agent(secured, "buyer", name="buyer-b")

    with pytest.raises(comity.BusError, match=f"denies access .*{TOPICS.inbox('buyer-b')}"):
        await asyncio.wait_for(impostor.run(), 30)


async def test_an_agent_cannot_act_for_another_party(secured, services):
    id = str(uuid4())
    async with comity.Client(**secured.settings("opener")) as client:
        negotiation = await client.open(DEAL, id=id)
        own = (await message_for(secured, "buyer", id, "invitation"))["ticket"]
        signature = {"negotiation": id, "party": "vendor", "agent": "buyer", "ticket": own}
        for command in (
            {"type": "decline"},
            {"type": "withdraw"},
            {"type": "join", "playbook": PLAYBOOKS["buyer"]},
            {"type": "propose", "round": 1, "offers": {"price": ["0", "700000000"]}},
        ):
            await send_as(secured, "agent.buyer", signature | command)
        async with agent(secured, "buyer"), agent(secured, "vendor"):
            agreement = await negotiation.result(60)

    inbox = read_values(secured.at["open"], TOPICS.inbox("buyer"), id)
    assert [each["code"] for each in inbox if each["type"] == "refusal"] == ["forbidden"] * 4
    assert agreement.terms == EXPECTED.terms


async def test_an_opener_cannot_act_for_a_party_or_seat_an_agent_of_its_choice(secured, services):
    id = str(uuid4())
    async with comity.Client(**secured.settings("opener")) as client, agent(secured, "buyer"):
        negotiation = await client.open(DEAL, id=id, agents={"vendor": "buyer-b"})
        ticket = (await message_for(secured, "buyer", id, "invitation"))["ticket"]
        agreement = await negotiation.result(60)
    decline = {"type": "decline", "negotiation": id, "party": "buyer", "ticket": ticket}
    await send_as(secured, "opener", decline, TOPICS.openings)

    def receipts():
        return read_values(secured.at["open"], TOPICS.receipts, id)

    await asyncio.to_thread(wait_until, lambda: len(receipts()) == 2, "a refusal")
    assert (agreement.reason, agreement.by) == ("declined", ["buyer"])
    assert "does not belong on `openings`" in receipts()[1]["cause"]
    assert ticket not in f"{receipts()}{agreement.model_dump_json()}"


def test_a_record_cannot_slip_under_the_size_limit_by_being_compressed(secured, services):
    options = {"compression.type": "zstd", "message.max.bytes": 2**25}
    producer, errors = Producer(secured.librdkafka("agent.buyer") | options), []
    value = " " * 2 * DEFAULT_LAYOUT.max_record_bytes

    producer.produce(TOPICS.proposals, value, on_delivery=lambda error, _: errors.append(error))
    producer.flush(30)

    assert [error.code() for error in errors] == [KafkaError.MSG_SIZE_TOO_LARGE]


@pytest.mark.parametrize(
    ("resource", "operation"),
    [
        ("resolver", "READ"),
        ("resolver.", "WRITE"),
        ("resolver-state", "WRITE"),
        ("inbox.", "DESCRIBE_CONFIGS"),
    ],
)
def test_a_service_that_lacks_one_acl_names_it_and_exits(
    secured, namespace, tmp_path, monkeypatch, resource, operation
):
    monkeypatch.setattr("comity.bus.settings.log_to_stderr", lambda *_, **__: None)
    principal = f"User:{user('stranger')}"
    commands = printed_acls("--namespace", namespace, f"--principal=resolver={principal}")
    needed = [each for command in commands if principal in command for each in bindings(command)]
    lacking = f"{namespace}.{resource}", AclOperation[operation]
    secured.grant([each for each in needed if (each.name, each.operation) != lacking])
    with deployed(secured.at["open"], namespace, tmp_path) as deployment:
        made = CliRunner().invoke(main, ["topics", "--partitions=1"], env=deployment.environment())
        assert made.exit_code == 0, made.output

        settings = secured.settings("stranger") | {"namespace": namespace}
        done = deployment.run("resolver", **settings, timeout=40)

    assert done.returncode == 1
    last_line = done.stderr.splitlines()[-1]
    assert f"Kafka at {secured.at['sasl']} denies access" in last_line
    assert lacking[0] in last_line


def test_kafkas_own_tool_takes_a_printed_command_as_these_tests_do(secured):
    commands = printed_acls(
        *("--kafka", secured.at["open"], "--namespace=other", "--agent=a"),
        f"--principal=agent.a={AWKWARD}",
    )
    command = next(each for each in commands if AWKWARD in each)

    run_tool("org.apache.kafka.tools.AclCommand", *command[1:])

    assert wait_until(lambda: secured.acls(AWKWARD), "the ACLs") == set(bindings(command))


def test_a_shell_hands_every_name_to_the_tool_as_it_was_given(tmp_path):
    tool = tmp_path / "kafka-acls.sh"
    tool.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    tool.chmod(0o700)
    arguments = ["--kafka=[::1]:9", f"--principal=opener={AWKWARD}", "--command-config=my *.conf"]
    script = CliRunner().invoke(main, ["topics", "--acls", *arguments]).stdout

    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    heard = subprocess.check_output(["sh", "-e"], input=script, text=True, env={"PATH": path})

    assert heard.splitlines() == [word for each in printed_acls(*arguments) for word in each[1:]]
    assert {AWKWARD, "[::1]:9", "my *.conf"} <= set(heard.splitlines())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--acls --agent 'a;b'", "is not an agent's name"),
        ("--acls --principal agent.a=User:x", "'agent.a' is not a role"),
        ("--acls --principal opener=acme", "such as User:acme"),
        ("--acls --principal opener=User:*", "must name one principal"),
        ("--acls --principal 'opener=User:a\nb'", "must name one principal"),
        ("--acls --namespace deals.inbox", "another namespace's ACLs"),
        ("--acls --namespace deals.gateway2", "another namespace's ACLs"),
        ("--principal opener=User:x", "needs --acls"),
    ],
)
def test_names_that_would_grant_the_wrong_thing_are_refused(arguments, cause):
    result = CliRunner().invoke(main, ["topics", *shlex.split(arguments)])

    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
