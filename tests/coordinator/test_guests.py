import gc
import tracemalloc

import pytest
from msgspec.json import decode, encode

from comity.bus.commands import reminder_record
from comity.bus.records import event_headers
from comity.bus.topics import DAY_MS
from comity.processor.settings import ServiceSettings
from tests.coordinator.test_drafts import replayed
from tests.coordinator.test_tenders import DEAL, buyer, seller
from tests.simulation.mediator import Mediator

AGENTS = {"buyer": "guest:Acme Ltd", "seller": "guest:zoë@example.com"}


def opened(id="n", on=None):
    mediator = on or Mediator()
    assert mediator.open(id, DEAL, agents=AGENTS, joins={"buyer": buyer()})["state"] == "new"
    return mediator


def send(mediator, type, id="n", **fields):
    """For the seller."""
    seat = mediator.events("invitation", id)[-1]
    ticket = {name: seat[name] for name in ("negotiation", "party", "agent", "ticket")}
    return mediator.send({"type": type, **ticket, **fields})


def test_a_guest_costs_no_inbox_and_only_a_guest_can_be_joined_by_the_opener():
    mediator = Mediator()
    agents = {"buyer": "guest:Acme Ltd", "seller": "guest:zoë@example.com"}

    def open(id, **changes):
        return mediator.open(id, DEAL, **{"agents": agents, "joins": {"buyer": buyer()}} | changes)

    assert [open("n")["state"], open("n")["state"]] == ["new", "open"]
    assert open("n", joins={"buyer": buyer(max=80)})["code"] == "conflict"
    assert "guest" in open("m", agents=agents | {"buyer": "buyer"})["cause"]
    assert open("m", joins={"buyer": {"positions": {}}})["code"] == "invalid"
    sent = [decode(r.value) for r in mediator.bus.history if r.topic == mediator.topics.guests]
    assert [(each["agent"], "deal" in each) for each in sent] == [
        (a, False) for a in agents.values()
    ]

    ticket = {name: sent[1][name] for name in ("negotiation", "party", "agent", "ticket")}
    join = {"playbook": seller(50), "strategy": "built_in", "approval": True}
    assert mediator.send({"type": "join", **ticket, **join}) is None
    assert mediator.send({"type": "accept", **ticket, "draft": 1}) is None
    assert [each["agents"] for each in mediator.events("agreement")] == [agents]


def test_it_goes_on_with_a_restart_before_every_step_and_its_ticket_can_be_asked_for(tmp_path):
    mediator = opened()
    join = {"playbook": seller(50), "strategy": "built_in", "approval": True}
    counter = {"draft": 1, "playbook": seller(55)}
    for type, fields in ("join", join), ("counter", counter), ("accept", {"draft": 2}):
        mediator.restart()
        known = mediator.events("invitation")
        for negotiation in None, "another", "n", "n":
            mediator.bus.append(reminder_record(mediator.topics, AGENTS["seller"], 0, negotiation))
        mediator.wait(1)

        [again] = mediator.events("invitation")[len(known) :]
        assert again["ticket"] == known[-1]["ticket"]
        assert send(mediator, type, **fields) is None

    assert replayed(mediator, tmp_path).outcome.terms == mediator.events("agreement")[0]["terms"]


def test_its_deadline_waits_for_a_gateways_word_for_a_day_at_most():
    mediator = opened("told", opened("untold"))

    def ended():
        return {each["negotiation"]: each["by"] for each in mediator.events("agreement")}

    mediator.wait(301_000)
    mediator.restart()
    mediator.wait(1000)
    assert ended() == {}
    send(mediator, "time_up", "told", round=0)
    mediator.wait(1000)
    assert ended() == {"told": ["seller"]}
    mediator.wait(DAY_MS)
    assert ended() == {"told": ["seller"], "untold": ["seller"]}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda value: value[:-5],
        lambda value: value.replace(b'"joins"', b'"join"'),
        lambda value: value.replace(b'"max":73197', b'"max":"73197x"'),
        lambda value: value.replace(b'"max":73197', b'"min":73197'),
        lambda value: value.replace(b'"prefer":60', b'"prefer":73197'),
        lambda value: value.replace(b'"prefer":60', b'"prefer":60,"firmness":73197'),
        lambda value: value.replace(b'"days":5', b'"days":5},"require":["73197 < x"],"y":{"z":1'),
        lambda value: value.replace(b'"negotiation":"n"', b'"negotiation":"m"'),
        lambda value: value.replace(b"guest:Acme Ltd", b"buyer"),
    ],
)
def test_the_playbook_of_a_refused_opening_reaches_no_receipt_log_or_dead_letter(spoil):
    mediator, joins = Mediator(), {"buyer": buyer(max=73197)}
    opening = {"type": "open", "negotiation": "n", "deal": DEAL, "agents": AGENTS, "joins": joins}
    headers = event_headers("/test", "open", "1")
    mediator.write(mediator.topics.openings, b"n", spoil(encode(opening)), headers)
    mediator.settle()

    [receipt], [letter] = mediator.events("receipt"), mediator.events("dead_letter")
    assert receipt["code"]
    assert letter["value_base64"] is None
    assert "73197" not in f"{receipt} {letter} {mediator.bus.notes}".replace(",", "")


def test_without_the_guests_topic_an_opening_is_told_what_to_run():
    mediator = Mediator()
    del mediator.bus.limits[mediator.topics.guests]

    assert "run `comity topics`" in mediator.open("n", DEAL, agents=AGENTS)["cause"]


def test_a_hundred_thousand_fit_the_defaults_by_an_estimate_that_holds():
    clauses = [*DEAL["clauses"], {"id": "delivery", "options": ["monthly", "weekly", "daily"]}]
    deal = DEAL | {"clauses": [each | {"text": "The parties agree on this."} for each in clauses]}
    joins = {"buyer": {"positions": buyer()["positions"] | {"delivery": "weekly"}}}
    mediator, defaults = Mediator(), ServiceSettings.model_construct()

    def open(numbers):
        for n in numbers:
            row = {"deal": deal | {"title": f"Supplier {n}"}, "agents": AGENTS, "joins": joins}
            mediator.post({"type": "open", "negotiation": f"supply-2027/{n}", **row})
        mediator.settle()
        for kept_by_the_bus in mediator.bus.logs, mediator.bus.history, mediator.bus.notes:
            kept_by_the_bus.clear()
        gc.collect()
        return mediator.coordinators[0].stage.held_bytes

    before = open(range(10))
    tracemalloc.start()
    counted = open(range(10, 210)) - before
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert 0.7 * counted < taken <= counted
    assert counted / 200 * 100_000 < defaults.max_open_bytes
    assert defaults.max_open >= 100_000
