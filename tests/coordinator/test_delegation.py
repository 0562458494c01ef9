"""Rounds that the coordinator answers for a party."""

import comity
from comity.audit.verifier import Verifier
from tests.rig.deals import reference_scenario
from tests.rig.parties import PLAYBOOKS, in_process
from tests.simulation.mediator import Mediator
from tests.vectors import VECTORS, stated_part


def opened(mediator, scenario, id):
    deal = {field: value for field, value in scenario.items() if field != "playbooks"}
    agents = {party: f"agent-{n}" for n, party in enumerate(deal["parties"])}
    for agent in agents.values():
        mediator.bus.add_inbox(agent)
    assert mediator.open(id, deal, agents=agents)["state"] == "new"


def played(scenario, delegators):
    mediator = Mediator()
    opened(mediator, scenario, "n")
    for party in scenario["parties"]:
        strategy = "built_in" if party in delegators else "manual"
        assert (
            mediator.send(mediator.join(party, "n", scenario["playbooks"], strategy=strategy))
            is None
        )
    mediator.bargain()
    mediator.finish_searches()
    assert {query["party"] for query in mediator.events("query")}.isdisjoint(delegators)
    return mediator


def asks_in(entries):
    offered = {
        (command["round"], command["party"]): command["offers"]
        for command in (entry["command"] for entry in entries)
        if command["type"] == "propose"
    }
    asks = [
        {**ask, "round": number, "offered": offered[number, ask["party"]][ask["clause"]]}
        for entry in entries
        if (number := (entry["decision"] or {}).get("round"))
        for ask in entry["decision"]["asks"]
    ]
    return in_order(asks)


def in_order(asks):
    return sorted(asks, key=lambda ask: (ask["round"], ask["clause"], ask["party"]))


def verified(mediator, id="n"):
    journal = mediator.bus.logs[mediator.topics.journal, 0]
    return [
        *map(Verifier(only=[id]).feed, [each.value for each in journal if each.key == id.encode()])
    ][-1]


def test_every_vector_has_its_result_and_its_asks_whether_all_some_or_none_delegate():
    for vector in VECTORS:
        parties = vector["scenario"]["parties"]
        for delegators in parties, parties[::2], []:
            mediator = played(vector["scenario"], delegators)

            outcome = verified(mediator).outcome
            assert stated_part(outcome, vector["expected"]) == vector["expected"]
            assert mediator.events("agreement")[0]["terms"] == outcome.terms
            assert asks_in(mediator.events("entry")) == in_order(vector["asks"])


def test_the_journal_says_which_answers_the_coordinator_gave(mediator):
    mediator.open()
    mediator.send(mediator.join("buyer", strategy="built_in"))
    mediator.send(mediator.join("vendor"))
    mediator.bargain()

    commands = [entry["command"] for entry in mediator.events("entry")[1:-1]]
    assert {(each["party"], each["type"], each.get("strategy")) for each in commands} == {
        *[("buyer", type, "built_in") for type in ("join", "propose")],
        *[("vendor", type, None) for type in ("join", "propose")],
    }


def test_a_party_can_hand_over_a_waiting_query_and_take_its_rounds_back(mediator):
    mediator.open()
    mediator.send(mediator.join("buyer", strategy="built_in"))
    assert mediator.send(mediator.command("set_strategy", "buyer", strategy="manual")) is None
    mediator.send(mediator.join("vendor"))
    mediator.restart()

    handing_over = mediator.command("set_strategy", "vendor", strategy="built_in")
    assert mediator.send(handing_over) is None
    assert mediator.send(handing_over)["code"] == "late"

    assert mediator.events("query")[-1]["party"] == "buyer"
    assert mediator.bargain()["terms"] == verified(mediator).outcome.terms == in_process().terms


def test_long_delegated_rounds_let_others_go_first_and_outlast_a_restart_and_their_deadline(
    mediator,
):
    scenario = reference_scenario(1, parties=12, clauses=40, text_characters=0)
    opened(mediator, scenario, "long")
    mediator.open("short")
    for party, playbook in scenario["playbooks"].items():
        mediator.post(mediator.join(party, "long", {party: playbook}, strategy="built_in"))
    for party in PLAYBOOKS:
        mediator.post(mediator.join(party, "short", strategy="built_in"))

    mediator.coordinators[0].turn()
    assert [each["negotiation"] for each in mediator.events("handover")] == ["short"]
    mediator.bus.now += 3_600_000
    mediator.write(mediator.topics.proposals, b"long", b'{"type": "tick"}')
    mediator.restart()
    mediator.settle()

    assert verified(mediator, "long").outcome == comity.negotiate(scenario, id="long")
