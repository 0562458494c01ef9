"""A negotiation keeps its rules across restarts, whatever the new process brings."""

from dataclasses import replace

import pytest

from comity.audit.verifier import Verifier
from comity_contracts.versions import NewerVersion
from comity_engine import NeedsTime
from comity_engine.rules.versions import RULES
from tests.rig.parties import PLAYBOOKS, in_process
from tests.simulation.mediator import Mediator


def giving_way(playbook):
    return replace(playbook, positions=[replace(each, firmness=1) for each in playbook.positions])


TRIAL = replace(RULES[2], version=3, reading=giving_way)


def stories(mediator):
    lines = [record.value for record in mediator.bus.logs[mediator.topics.journal, 0]]
    return {story.id: story for story in map(Verifier().feed, lines) if story}


def into_round_two(mediator, id):
    mediator.begin(id)
    mediator.send(*mediator.answers(id))


def test_new_rules_decide_only_what_is_opened_after_them(mediator, monkeypatch):
    into_round_two(mediator, "before")
    first = in_process()
    monkeypatch.setitem(RULES, 3, TRIAL)
    second = in_process()
    mediator.restart()

    agreements = mediator.bargain("before"), mediator.negotiate("after")

    assert first.terms != second.terms
    assert [(each["terms"], each["rounds"]) for each in agreements] == [
        (each.terms, each.rounds) for each in (first, second)
    ]
    versions = {id: story.machine.rules.version for id, story in stories(mediator).items()}
    assert versions == {"before": 2, "after": 3}


def test_a_rule_that_changes_under_its_version_makes_no_agreement_and_spoils_no_journal(
    mediator, monkeypatch
):
    into_round_two(mediator, "n")
    with monkeypatch.context() as patch:
        patch.setitem(RULES, 2, replace(TRIAL, version=2))
        mediator.restart()
        mediator.send(*mediator.answers())

    assert [each["reason"] for each in mediator.events("agreement")] == ["failed"]
    assert mediator.events("entry")[-2]["command"] == {"type": "fail", "cause": "diverged"}
    assert stories(mediator)["n"].outcome.reason == "failed"


@pytest.mark.parametrize(
    "change", [{"positions": {"price": {"prefer": [83, 87]}}}, {"require": ["price <= 117"]}]
)
def test_a_negotiation_under_version_1_refuses_a_range_or_a_requirement_and_goes_on(
    mediator, monkeypatch, change
):
    with monkeypatch.context() as patch:
        patch.delitem(RULES, 2)
        mediator.open()
    mediator.restart()

    refusal = mediator.send(
        mediator.join("buyer", playbooks={"buyer": PLAYBOOKS["buyer"] | change})
    )
    taken = [mediator.send(mediator.join(party)) for party in PLAYBOOKS]

    assert refusal["code"] == "invalid"
    assert "a range or a requirement, and this negotiation keeps version 1" in refusal["cause"]
    assert taken == [None, None]
    assert mediator.bargain()["status"] == "agreed"
    assert stories(mediator)["n"].machine.rules.version == 1


def needs_time(handover):
    raise NeedsTime


@pytest.mark.parametrize("role", ["coordinators", "resolvers"])
def test_a_service_does_not_start_on_negotiations_whose_rules_it_lacks(monkeypatch, role):
    mediator = Mediator(here=needs_time)
    with monkeypatch.context() as patch:
        patch.setitem(RULES, 3, TRIAL)
        mediator.negotiate()

    with pytest.raises(NewerVersion, match="version 3 of the rules"):
        getattr(mediator, role)[0].restart()


def test_a_handover_under_rules_that_the_resolver_lacks_waits_for_one_that_has_them(
    mediator, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setitem(RULES, 3, TRIAL)
        mediator.open()
        for party in "buyer", "vendor":
            mediator.post(mediator.join(party, strategy="built_in"))
        mediator.coordinators[0].turn()

    with pytest.raises(NewerVersion, match="version 3 of the rules"):
        mediator.resolvers[0].turn()
    monkeypatch.setitem(RULES, 3, TRIAL)
    mediator.restart()
    mediator.settle()

    assert [each["terms"] for each in mediator.events("agreement")] == [in_process().terms]
