"""A record that cannot be written ends its own negotiation, and no other."""

import pytest

from comity.audit.verifier import Verifier
from tests.rig.parties import PLAYBOOKS, in_process

OPTIONS = [f"option number {n}" for n in range(200)]
WORDY = {"parties": ["buyer", "vendor"], "clauses": [{"id": "kind", "options": OPTIONS}]}
WORDY_PLAYBOOKS = {
    party: {"positions": {"kind": {"prefer": OPTIONS[n], "acceptable": OPTIONS}}}
    for party, n in [("buyer", 0), ("vendor", -1)]
}


def verified_end(mediator, id):
    verifier, journal = Verifier(), mediator.bus.logs[mediator.topics.journal, 0]
    return [verifier.feed(record.value) for record in journal if record.key == id.encode()][-1]


@pytest.mark.parametrize("topic", ["journal", "resolutions", "inbox.vendor", "coordinator-state"])
def test_a_limit_lowered_under_a_running_negotiation_fails_that_one_alone(mediator, topic):
    mediator.open("large", WORDY)
    mediator.begin("small")
    mediator.bus.limits[f"sim.{topic}"] = 3000

    for party in PLAYBOOKS:
        mediator.send(mediator.join(party, "large", WORDY_PLAYBOOKS))
    while not mediator.events("agreement", "large"):
        for answer in mediator.answers("large"):
            mediator.send(answer)

    [failed] = mediator.events("agreement", "large")
    assert failed["reason"] == "failed"
    assert verified_end(mediator, "large").chain.head == failed["journal_hash"]
    assert len(mediator.events("closing", "large")) == 2
    assert mediator.bargain("small")["terms"] == in_process().terms


def test_a_failure_that_cannot_be_written_either_is_kept_as_a_dead_letter(mediator):
    mediator.open()
    mediator.bus.limits[mediator.topics.resolutions] = 200

    mediator.wait(300_001)

    [letter] = mediator.events("dead_letter")
    assert (letter["topic"], letter["cause"]) == (
        mediator.topics.resolutions,
        "the topic takes no more than 200 bytes",
    )
    assert mediator.open()["state"] == "ended"


def test_an_inbox_that_goes_holds_nothing_up(mediator):
    mediator.open()
    joins = [mediator.join(party) for party in PLAYBOOKS]
    del mediator.bus.limits[mediator.topics.inbox("vendor")]

    for join in joins:
        mediator.send(join)
    mediator.wait(60_001)

    assert mediator.bargain()["terms"] == in_process(vendor=lambda query: {}).terms
    causes = [letter["cause"] for letter in mediator.events("dead_letter")]
    assert causes == ["the inbox does not exist"] * 2


def test_a_fault_in_the_engine_fails_one_negotiation_and_its_text_is_not_logged(
    mediator, monkeypatch
):
    def broken(*_):
        raise ZeroDivisionError("a sealed value")

    mediator.begin("unlucky")
    mediator.begin("other")
    with monkeypatch.context() as patch:
        patch.setattr("comity_engine.negotiation.phases.asks_on", broken)
        mediator.send(*mediator.answers("unlucky"))

    assert verified_end(mediator, "unlucky").outcome.reason == "failed"
    assert "ZeroDivisionError" in repr(mediator.bus.notes)
    assert "a sealed value" not in repr(mediator.bus.notes)
    assert mediator.bargain("other")["terms"] == in_process().terms
