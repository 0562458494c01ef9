"""Large records. Memory stands in for time, which is noisy."""

import json
import tracemalloc

import pytest

from tests.rig.deals import reference_scenario
from tests.rig.parties import DEAL

MANY = range(100_000)
SIGNED = {"negotiation": "n", "agent": "buyer", "party": "buyer", "ticket": "guess"}


def opening(**changes):
    return {"type": "open", "negotiation": "n", "deal": DEAL | changes}


def choices(options):
    return opening(clauses=[{"id": n, "options": options} for n in range(100)])


def join(position):
    return {"type": "join", "playbook": {"positions": dict.fromkeys(range(100), position)}} | SIGNED


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (opening() | dict.fromkeys(MANY), "has 100003 entries; no list may have over 1000"),
        (opening() | {"metadata": dict.fromkeys(MANY)}, "metadata: has 100000 entries"),
        (choices([{}] * 1000), "deal.clauses.0.options.0.id: is missing"),
        (choices([None] * 1000), "deal.clauses.0.options.0.id: is empty"),
        (
            choices([{"id": 1, "bias": dict.fromkeys(range(100), 9)}] * 10),
            "bias.0: must be at most",
        ),
        (choices([{}] * 1000) | {"version": 2}, "version: is newer than version 1"),
        (opening(clauses=[{"options": [1] * 1000}] * 400), "take at least 4,400,000 bytes"),
        (opening(clauses=[{"id": "c", "min": 0, "max": "9" * 10**6}]), "more than 40 digits"),
        (join({"acceptable": [None] * 1000}), "playbook.positions.0.acceptable.0: is empty"),
        (join({"scores": dict.fromkeys(range(1000), -1)}), "scores.0: must be at least 0"),
        (opening(require=["1 + " * 10**5]), "400,000 characters, and the limit is 20,000"),
        (opening(require=[dict.fromkeys(range(1000))] * 100), "require.0: must be a comparison"),
        (opening(require=["(" * 20_000]), "require.0: column 33: is nested deeper"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_record_with_a_hundred_thousand_faults_is_refused_at_the_first(mediator, command, cause):
    topic = mediator.topics.openings if command["type"] == "open" else mediator.topics.proposals
    mediator.write(topic, b"n", json.dumps(command).encode())

    tracemalloc.start()
    try:
        mediator.settle()
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    [answer] = mediator.events("receipt") + mediator.events("refusal")
    assert cause in answer["cause"]
    assert peak_bytes < 30 * 2**20


def test_a_short_requirement_cannot_ask_for_millions_of_terms(mediator):
    clauses = [{"id": f"c{n}", "min": 0, "max": 1} for n in range(1000)]
    total = " + ".join(clause["id"] for clause in clauses)

    receipt = mediator.send(opening(clauses=clauses, require=[f"{total} in [{'1,' * 6000}]"]))

    assert "uses a long sum too many times" in receipt["cause"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [(b"[" * 10**6, "nested too deeply"), (b'{"version":%b}' % (b"9" * 10**6), "out of range")],
    ids=["nesting", "number"],
)
def test_endless_nesting_and_endless_numbers_are_refused(mediator, value, cause):
    mediator.write(mediator.topics.openings, b"n", value)

    mediator.settle()

    assert cause in mediator.events("receipt")[0]["cause"]


def test_a_command_means_the_same_in_a_large_record_as_in_a_small_one(mediator):
    deal = reference_scenario(1, text_characters=5)
    playbooks = deal.pop("playbooks")

    for id, padding in ("small", b""), ("large", b" " * 10**5):
        value = json.dumps({"type": "open", "negotiation": id, "deal": deal}).encode()
        mediator.write(mediator.topics.openings, id.encode(), value + padding)
        mediator.settle()
        value = json.dumps(mediator.join("buyer", id, playbooks)).encode()
        mediator.write(mediator.topics.proposals, id.encode(), value + padding)
        mediator.settle()

    small, large = (
        [entry["command"] | {"salt": ""} for entry in mediator.events("entry", id)]
        for id in ("small", "large")
    )
    assert len(small) == 2
    assert small == large
