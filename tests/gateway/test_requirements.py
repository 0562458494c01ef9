"""Dates, ranges and requirements over HTTP."""

import asyncio
import json
from types import SimpleNamespace

from jsonschema import Draft202012Validator

import comity
from comity.embedded import play
from comity.gateway.core.index import Index
from comity.gateway.core.indexer import Indexer
from comity.gateway.core.stories import Stories
from comity_engine.search.solver import Solver
from tests.rig.callers import Caller, fresh, path, problem, start_gateway
from tests.rig.processes import wait_until
from tests.rig.receivers import Receiver, endpoints_file

DEAL = {
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "price", "min": 40, "max": 60, "step": "0.01"},
        {"id": "seats", "min": 100, "max": 200},
        {"id": "start", "min": "2027-03-01", "max": "2027-09-01"},
    ],
    "require": ["seats >= 120 or start >= 2027-06-01"],
    "settings": {"round_timeout": 300, "rigidity_cost": 20},
}
PLAYBOOKS = {
    "buyer": {
        "require": ["price * seats <= 7654.321", {"if": "seats > 150.987", "then": "price <= 47"}],
        "positions": {
            "price": {"prefer": 44, "max": 54},
            "seats": {"prefer": [150, 175]},
            "start": {"prefer": ["2027-04-01", "2027-04-15"], "max": "2027-06-30", "firmness": 4},
        },
    },
    "vendor": {
        "require": ["price * seats >= 5432.109"],
        "positions": {"price": {"prefer": 55, "min": 43}, "seats": 170, "start": "2027-07-01"},
    },
}
SEALED = {"buyer": {"7654.321", "150.987"}, "vendor": {"5432.109"}}


def conforms(document, schema, data):
    whole = {"$ref": f"#/components/schemas/{schema}", "components": document["components"]}
    Draft202012Validator(whole).validate(data)


def secrets_in(text):
    return {secret for secret in SEALED["buyer"] | SEALED["vendor"] if secret in text}


def all_told_to(caller, id):
    pages = path(id), path(id, "/view"), "/v1/negotiations", f"/console/negotiation?id={id}"
    texts = [caller.get(each).raise_for_status().text for each in pages]
    return "".join(texts) + json.dumps(caller.all_events(id))


def test_a_caller_answers_in_dates_and_the_openapi_document_describes_each_step(table):
    offer = ["2027-05-01", "2027-07-01"]
    id = table.open(DEAL)
    table.buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()
    details = [table.vendor.join(id, PLAYBOOKS["vendor"], strategy="manual").json()]
    [ask] = [each for each in details[0]["query"]["asks"] if each["clause"] == "start"]
    assert (ask["kind"], ask["offers"]["buyer"]) == ("date", ["2027-04-01", "2027-04-15"])

    unreadable = table.vendor.propose(id, 1, start=["1 May", "2027-07-01"])
    assert problem(unreadable) == (422, "invalid")
    assert unreadable.json()["errors"][0]["pointer"] == "#/offers/start"
    table.vendor.propose(id, 1, start=offer).raise_for_status()
    with table.vendor.following(id) as events:
        for event in events:
            if event.type == "query" and event.data["round"] > 1:
                table.vendor.propose(id, event.data["round"]).raise_for_status()
    details.append(table.vendor.read(id))

    scenario = DEAL | {"playbooks": PLAYBOOKS}
    expected = comity.negotiate(
        scenario, {"vendor": lambda q: {"start": offer} if q.round == 1 else {}}
    )
    assert (expected.status, details[-1]["result"]["terms"]) == ("agreed", expected.terms)
    document = Caller(table.gateway).get("/openapi.json").json()
    conforms(document, "OpeningInput", table.opening(DEAL))
    conforms(document, "JoiningInput", {"playbook": PLAYBOOKS["buyer"]})
    conforms(document, "ProposalInput", {"round": 1, "offers": {"start": offer}})
    conforms(document, "NegotiationView", table.buyer.read(id, "/view"))
    for detail in *details, table.buyer.read(id):
        conforms(document, "Detail", detail)
    for event in table.vendor.all_events(id):
        conforms(document, "PartyEvent", event.data)


def test_a_faulty_requirement_is_refused_with_its_place_and_column(table):
    faulty = {"require": ["seats > 1", {"if": "seats > 150", "then": "2 * prise <= 90"}]}
    id = table.open(DEAL)
    responses = {
        "deal": table.operator.put(path(fresh("order")), json=table.opening(DEAL | faulty)),
        "playbook": table.buyer.join(id, PLAYBOOKS["buyer"] | faulty),
    }

    for part, response in responses.items():
        assert problem(response) == (422, "invalid")
        [fault] = response.json()["errors"]
        assert fault["pointer"] == f"#/{part}/require/1/then"
        assert fault["detail"].startswith("column 5: 'prise' is not a known clause")
    assert table.buyer.read(id)["owes"] == "join"
    assert "prise" not in table.gateway.log


def test_a_sealed_requirement_reaches_no_other_party_no_webhook_and_no_log(table, served, tmp_path):
    impossible = PLAYBOOKS["vendor"] | {"require": ["price * seats >= 5432.109 * 2"]}
    with Receiver() as receiver:
        sender = start_gateway(
            served, "--webhooks", endpoints_file(tmp_path, erp=receiver.endpoint())
        )
        agreed = table.joined(DEAL, PLAYBOOKS)
        conflicting = table.joined(DEAL, PLAYBOOKS | {"vendor": impossible})
        wait_until(lambda: agreed in receiver.negotiations, "the webhook")
        sender.kill()

    assert table.buyer.result(conflicting)["reason"] == "requirements"
    assert "requirements conflict" in table.buyer.get("/console/negotiations").text
    for id in agreed, conflicting:
        for party, own in SEALED.items():
            getattr(table, party).result(id)
            assert secrets_in(all_told_to(getattr(table, party), id)) == own
    assert secrets_in(str(receiver.requests) + table.gateway.log + sender.log) == set()


async def test_replaying_a_search_for_a_view_leaves_the_event_loop_free(monkeypatch):
    story = play(comity.load(DEAL | {"playbooks": PLAYBOOKS}))
    story.agents = {party: party for party in DEAL["parties"]}
    index = Index()
    Indexer(index).take(
        SimpleNamespace(value=line, partition=0, offset=offset, headers=())
        for offset, line in enumerate(story.journal("0" * 32))
    )
    loop, run, answered = asyncio.get_running_loop(), Solver._run, []

    def run_once_the_loop_answers(*arguments):
        answered.append(asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(10))
        return run(*arguments)

    monkeypatch.setattr(Solver, "_run", run_once_the_loop_answers)
    view = await Stories(index).view(index.find("buyer", story.id))

    assert (view.status, bool(answered)) == ("agreed", True)
