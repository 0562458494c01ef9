import json
import re
from functools import cache
from hashlib import sha256
from pathlib import Path

import pytest
from cloudevents.core.bindings import kafka as binding
from jsonschema import Draft7Validator, Draft202012Validator

import comity
from comity.bus.records import Outgoing, read_event
from comity_contracts.asyncapi import CHANNELS
from comity_contracts.events import RefusalCode
from comity_contracts.messages import MESSAGES
from tests.embedded.order import ORDER
from tests.simulation.mediator import Mediator
from tests.wire.traffic import DEAL, ENDINGS, MODES, PLAYBOOKS, metadata_of, trace_of

ROOT = Path(__file__).parents[2]
ASYNCAPI = json.loads((ROOT / "contracts/asyncapi.json").read_bytes())
PAGE = (ROOT / "docs/protocol.md").read_text(encoding="utf-8")


@cache
def schema_of(type):
    schema = json.loads((ROOT / f"contracts/schemas/messages/{type}.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def in_asyncapi(type, part):
    schema = ASYNCAPI["components"]["messages"][type][part]
    return Draft7Validator({"allOf": [schema], "components": ASYNCAPI["components"]})


def of(records, type, id=None):
    return [
        each for each in records if each.type == type and id in (None, (each.key or b"").decode())
    ]


def test_every_message_occurs_on_its_channel_and_no_other(records):
    expected = {(name, type) for name, channel in CHANNELS.items() for type in channel.types}

    assert {(record.channel, record.type) for record in records} == expected
    assert {type for _, type in expected} == set(MESSAGES)


def test_every_record_fits_its_schema_and_the_asyncapi_document(records):
    for record in records:
        schema_of(record.type).validate(record.data)
        in_asyncapi(record.type, "payload").validate(record.data)
        if record.is_ours:
            headers = {name: value.decode() for name, value in record.headers.items()}
            in_asyncapi(record.type, "headers").validate(headers)


def test_records_with_dates_ranges_and_requirements_fit_their_schemas():
    mediator = Mediator()
    mediator.negotiate(deal=comity.load_deal(ORDER).as_data(), playbooks=ORDER["playbooks"])
    mediator.finish_searches()

    for type in "invitation", "query", "handover", "entry", "closing":
        assert mediator.events(type)
        for event in mediator.events(type):
            schema_of(type).validate(event)


def test_the_schemas_name_every_field_that_is_written(records):
    for record in records:
        assert set(record.data) <= set(schema_of(record.type).schema["properties"]), record.type


@pytest.mark.parametrize(
    ("type", "change"),
    [
        ("agreement", {"status": "maybe"}),
        ("agreement", {"terms": {"price": 94}}),
        ("agreement", {"type": "closing"}),
        ("propose", {"offers": {"price": ["1", "2", "3"]}}),
        ("join", {"playbok": {}}),
        ("propose", {"offers": {"price": [None, "2"]}}),
        ("query", {"asks": [{"kind": "number"}]}),
        ("entry", {"command": {"party": "buyer"}}),
    ],
)
def test_a_spoiled_record_fits_neither(records, type, change):
    spoiled = of(records, type)[0].data | change

    assert not schema_of(type).is_valid(spoiled)
    assert not in_asyncapi(type, "payload").is_valid(spoiled)


@pytest.mark.parametrize("mode", MODES)
def test_a_party_that_writes_with_the_cloudevents_sdk_gets_the_same_deal(records, mode):
    expected = comity.negotiate(DEAL | {"playbooks": PLAYBOOKS})
    (agreement,) = of(records, "agreement", mode)
    commands = [each for each in records if each.key == mode.encode() and not each.is_ours]

    assert {"ce_id" in each.headers for each in commands} == {mode == "binary"}
    assert (agreement.data["terms"], agreement.data["rounds"]) == (expected.terms, expected.rounds)


def test_a_party_that_writes_with_the_cloudevents_sdk_can_counter_hold_and_sign(records):
    drafts = [each.data for each in of(records, "draft", "accepted")]
    closings = [each.data for each in of(records, "closing", "accepted")]

    sent = [(each["number"], each.get("refusals", 0), each["repeats"]) for each in drafts]
    assert sent == [(1, 0, None), (1, 1, None), (2, 0, None), (3, 0, 1)]
    assert [each["certificate"]["document"] for each in closings] == [drafts[-1]["document"]] * 2
    consent = closings[0]["certificate"]["consent"]
    assert (consent["buyer"]["how"], consent["vendor"]["how"]) == ("joined", "signed")


@pytest.mark.parametrize("id", ["declined", "withdrawn", "timeout", "cancelled", "rejected"])
def test_each_way_to_end_with_no_deal_has_its_reason(records, id):
    assert [each.data["reason"] for each in of(records, "agreement", id)] == [id]


def test_our_records_come_back_whole_through_the_sdk_in_both_modes(records):
    for record in filter(lambda each: each.is_ours, records):
        assert record.data == json.loads(record.value)
        for rewrite in MODES.values():
            message = rewrite(record.event)
            again = read_event(Outgoing("", 0, None, message.value, [*message.headers.items()]))
            first = read_event(Outgoing("", 0, None, record.value, [*record.headers.items()]))
            assert again == first
            assert binding.from_kafka_event(message).get_id() == first.id


def test_source_and_id_tell_every_event_apart(records):
    events = [each.event for each in records if each.type != "layout"]  # each service may write it
    names = [(each.get_source(), each.get_id()) for each in events]

    assert len(set(names)) == len(names)


@pytest.mark.parametrize("id", ENDINGS)
def test_an_openings_trace_and_metadata_reach_every_later_event(records, id):
    later = [each for each in records if each.key == id.encode() and each.is_ours]
    later = [each for each in later if each.type != "tick"]
    # A command can be overtaken by the end, and its refusal then has only that command to go by.
    later = [each for each in later if each.data.get("code") != "late"]
    assert {"receipt", "invitation", "handover", "agreement", "closing"} <= {x.type for x in later}

    for record in later:
        assert record.event.get_extension("traceparent") == trace_of(id), record.type
        assert record.headers["traceparent"].decode() == trace_of(id)
        if record.channel not in ("journal", "proposals"):
            assert record.data["metadata"] == metadata_of(id), record.type
    assert of(records, "entry", id)[0].data["command"]["metadata"] == metadata_of(id)


@pytest.mark.parametrize("id", ENDINGS)
def test_ids_and_hashes_follow_from_the_journal_as_documented(records, id):
    entries, (agreement,) = of(records, "entry", id), of(records, "agreement", id)
    hashes = [sha256(entry.value).hexdigest() for entry in entries]
    opening = hashes[0][:16]

    assert [entry.data["previous"] for entry in entries] == [None, *hashes[:-1]]
    assert [x.event.get_id() for x in entries] == [f"{opening}-{n}" for n in range(len(entries))]
    assert (agreement.data["opening"], agreement.data["journal_hash"]) == (opening, hashes[-1])
    assert agreement.event.get_id() == f"{opening}-agreement"


def test_the_protocol_page_has_a_valid_example_of_every_message_and_every_refusal_code():
    examples = [json.loads(text) for text in re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)]
    bare = [each.get("data", each) for each in examples]

    assert {each.get("type", "entry") for each in bare} == set(MESSAGES)
    for example in bare:
        schema_of(example.get("type", "entry")).validate(example)
        MESSAGES[example.get("type", "entry")].model_validate(example)
    assert all(f"| `{code}` |" in PAGE for code in RefusalCode.__args__)
