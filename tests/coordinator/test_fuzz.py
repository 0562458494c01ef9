"""Whatever is written to `openings` or `proposals` is taken, or refused with a cause."""

import json
from base64 import b64encode

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.simulation.checker import read_events
from tests.simulation.mediator import Mediator

DEAL = {
    "title": "Fuzz",
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "price", "min": 0, "max": 10**9, "step": "0.5", "unit": "EUR"},
        {"id": "term", "options": ["short", {"id": "long", "bias": {"buyer": 0.5}}]},
        {"id": "law", "options": ["here", "there"], "ordered": False},
    ],
    "settings": {"policy": "pareto", "max_rounds": 3, "fairness_gap": 5, "round_timeout": 9},
}
SEALED = "31415926"
"""In every number of the buyer's playbook, and in whatever a mutation puts in its place."""
PLAYBOOKS = {
    "buyer": {
        "walk_away": f"1.{SEALED}",
        "description": SEALED,
        "positions": {
            "price": {"prefer": f"1{SEALED}", "min": SEALED, "max": f"8{SEALED}", "firmness": 1},
            "term": {"prefer": "long", "acceptable": ["short", "long"], "priority": SEALED},
            "law": {"scores": {"here": f"9.{SEALED}", "there": f"2.{SEALED}"}},
        },
    },
    "vendor": {"positions": {"price": 9 * 10**8, "term": "short", "law": "there"}},
}

SEALED_VALUES = [SEALED, int(SEALED), -int(SEALED), f"9{SEALED}", f"{SEALED}9999", f"0.{SEALED}"]
SEALED_VALUES += [f"{SEALED} EUR", f"{SEALED},000", f"{SEALED}e99", SEALED * 30, [SEALED]]
AWKWARD = [None, True, 0, -1, 1.5, 10**50, 10**4000, 1e308, 5e-324, "", " ", "\0", "\ud800", "NaN"]
AWKWARD += ["1e999999", "0e999999", "1e-40", "9" * 40, "٣", "1_0", "{x}", "%s", "x" * 5000, [], {}]
AWKWARD += ["buyer", "Vendor ", "price", "term", "here", "long", "join", "tick", "open", "n"]
scalars = st.sampled_from(AWKWARD + SEALED_VALUES) | st.integers() | st.floats() | st.text()
names = st.sampled_from(
    [
        *("type", "version", "negotiation", "agent", "party", "ticket", "round", "offers", "deal"),
        *("playbook", "positions", "agents", "metadata", "specversion", "data", "data_base64"),
        *("id", "min", "max", "step", "options", "ordered", "prefer", "scores", "acceptable"),
        *("traceparent", "price", " Price", "bias", "priority", "firmness", "self", ""),
    ]
) | st.text(max_size=4)
shapes = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4),
    max_leaves=6,
)
header_values = st.sampled_from([None, b"comity.join", b"comity.open", b"comity.", b"\xff" * 3000])
headers = st.lists(
    st.tuples(
        st.sampled_from(["ce_type", "ce_id", "ce_traceparent", "traceparent"]) | st.text(),
        header_values | st.binary(),
    ),
    max_size=4,
)
keys = st.sampled_from([b"n", b"n", b"n", None, b"", b"\xff", b"k" * 3000])


def valid_command(type):
    """With a mediator that would take it."""
    mediator = Mediator()
    if type == "open":
        opening = {"type": type, "version": 1, "negotiation": "n", "deal": DEAL}
        return mediator, opening | {"agents": {"buyer": "buyer"}, "metadata": {"order": "17"}}
    mediator.open(deal=DEAL)
    mediator.send(mediator.join("vendor", playbooks=PLAYBOOKS))
    join = mediator.join("buyer", playbooks=PLAYBOOKS)
    if type == "propose":
        mediator.send(join)
        return mediator, mediator.answers()[0]
    return mediator, join if type == "join" else mediator.command(type, "buyer")


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def require_taken_or_explained(mediator, type, key, value, headers=()):
    topics, known = mediator.topics, len(mediator.bus.history)
    topic = topics.openings if type == "open" else topics.proposals
    sent = mediator.write(topic, key, value, headers)
    mediator.settle()
    mediator.finish_searches()

    written = mediator.bus.history[known + 1 :]
    assert written or b"tick" in (value or b"") + repr(headers).encode(), "it was dropped silently"
    assert [note for note in mediator.bus.notes if note.event == "failed"] == []
    mediator.bus.history.remove(sent)
    events = read_events(mediator.bus)
    for _, answer in events["refusal"] + events["receipt"] + events["dead_letter"]:
        assert answer["cause"] or answer["state"]
        assert (answer["cause"] or "").isprintable()
    return [answer["cause"] for _, answer in events["refusal"] + events["dead_letter"]]


types = st.sampled_from(["open", "open", "join", "join", "propose", "decline", "withdraw"])


@settings(max_examples=200)
@given(types, keys, st.none() | st.binary() | shapes.map(json.dumps).map(str.encode), headers)
def test_any_bytes_json_and_headers(type, key, value, headers):
    require_taken_or_explained(valid_command(type)[0], type, key, value, headers)


@settings(max_examples=200)
@given(types, keys, headers, st.randoms(use_true_random=True), st.binary(max_size=3))
def test_a_valid_command_with_damaged_bytes_and_any_headers(type, key, headers, rng, inserted):
    mediator, command = valid_command(type)
    value = json.dumps(command).encode()
    start = rng.randrange(len(value))
    value = value[:start] + inserted + value[start + rng.choice([0, 1, 9, len(value)]) :]

    require_taken_or_explained(mediator, type, key, value, headers)


@settings(max_examples=800)
@given(types, st.randoms(use_true_random=True), st.lists(st.tuples(names, shapes), max_size=2))
def test_a_valid_command_with_fields_changed_in_any_mode(type, rng, changes):
    mediator, command = valid_command(type)
    command = json.loads(json.dumps(command))
    for name, value in [("x", rng.choice(AWKWARD)), *changes][-rng.randint(1, 2) :]:
        holder, key = rng.choice(list(places(command)))
        if (dice := rng.random()) < 0.1:
            del holder[key]
        else:
            is_added = dice < 0.3 and isinstance(holder, dict)
            holder[name if is_added else key] = json.loads(json.dumps(value))
    event = {"specversion": "1.0", "type": f"comity.{type}", "id": "1", "source": "/fuzz"}
    in_base64 = event | {"data_base64": b64encode(json.dumps(command).encode()).decode()}
    value = rng.choice([command, command, event | {"data": command}, in_base64])
    padding = b" " * rng.choice([0, 0, 70_000])  # a large record is parsed another way

    require_taken_or_explained(mediator, type, b"n", json.dumps(value).encode() + padding)


def test_no_refusal_of_a_join_quotes_a_value_of_its_playbook():
    refused = 0
    for place in range(len(list(places(PLAYBOOKS["buyer"])))):
        for value in SEALED_VALUES:
            mediator, join = valid_command("join")
            join = json.loads(json.dumps(join))
            holder, key = list(places(join["playbook"]))[place]
            holder[key] = value

            causes = require_taken_or_explained(mediator, "join", b"n", json.dumps(join).encode())

            assert SEALED[:6] not in repr((causes, mediator.bus.notes))
            refused += bool(causes)
    assert refused > 100
