"""Commands from Confluent's own serializer, which holds each to our published schema."""

import json
import re
from pathlib import Path

import pytest
from confluent_kafka import schema_registry
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext, SerializationError

from comity_contracts.commands import OPENERS_COMMANDS, TICKETED_COMMANDS
from tests.bus.test_bad_records import Outsider, agents
from tests.rig.parties import DEAL, PLAYBOOKS

__all__ = ["agents"]

ROOT = Path(__file__).parents[3]
IN_PREFIX = schema_registry.prefix_schema_id_serializer
IN_HEADER = schema_registry.header_schema_id_serializer
REGISTRY = schema_registry.SchemaRegistryClient.new_client({"url": "mock://"})


@pytest.fixture(scope="module")
def services(served):
    return served


def serialized(command, topic="comity.proposals", place=IN_PREFIX):
    schema = ROOT / "contracts" / "schemas" / "messages" / f"{command['type']}.schema.json"
    conf = {"subject.name.strategy.type": "TOPIC_RECORD", "schema.id.serializer": place}
    context = SerializationContext(topic, MessageField.VALUE, headers=[])
    return JSONSerializer(schema.read_text(), REGISTRY, conf=conf)(
        command, context
    ), context.headers


@pytest.mark.parametrize("place", [IN_PREFIX, IN_HEADER])
def test_serialized_commands_lead_through_a_round_and_a_draft_to_a_deal(services, agents, place):
    outsider = Outsider(services, agents)

    def send(topic, command):
        value, headers = serialized(command, services.topic(topic), place)
        assert (value[:1], len(headers)) == ((b"\0", 0) if place is IN_PREFIX else (b"{", 1))
        outsider.write(topic, value, headers=headers)

    send("openings", outsider.opening(deal=DEAL))
    join, inbox = outsider.join("vendor"), f"inbox.{agents['vendor']}"
    seat = {name: join[name] for name in ("negotiation", "agent", "party", "ticket")}
    send("proposals", join | {"playbook": {"positions": {"price": [116, 120]}}, "approval": True})
    send("proposals", outsider.join("buyer") | {"strategy": "built_in"})
    round = outsider.first(inbox, type="query")["round"]
    send("proposals", seat | {"type": "propose", "round": round, "offers": {"price": [80, 120]}})
    draft = outsider.first(inbox, type="draft")
    send("proposals", seat | {"type": "accept", "draft": draft["number"]})

    agreement = outsider.first("agreements")
    assert (agreement["status"], agreement["terms"]) == ("agreed", draft["terms"])


def test_the_serializer_takes_every_command_that_the_protocol_shows():
    blocks = re.findall(r"```json\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)
    types = {"open", *OPENERS_COMMANDS, *TICKETED_COMMANDS}
    commands = [each for each in map(json.loads, blocks) if each.get("type") in types]

    assert {each["type"] for each in commands} == types
    for command in commands:
        assert json.loads(serialized(command)[0][5:]) == command


def test_the_serializer_refuses_a_misspelt_field():
    seat = {"negotiation": "n", "agent": "a", "party": "buyer", "ticket": "t"}

    with pytest.raises(SerializationError, match="aproval"):
        serialized({"type": "join", **seat, "playbook": PLAYBOOKS["buyer"], "aproval": True})
