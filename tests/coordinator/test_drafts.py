import gc
import tracemalloc

import pytest
from msgspec.json import decode, encode

import comity
from comity.bus.records import event_headers
from comity.bus.topics import DAY_MS
from comity.consent.keys import new_key
from comity_engine import Conclusion, NeedsTime, canonical, sign, signer
from tests.embedded.test_approval import BUYER, CHEAPER, PLAIN, VENDOR, Script, negotiate
from tests.embedded.test_approval import DEAL as BARE_DEAL
from tests.simulation.mediator import Mediator

DEAL = BARE_DEAL | {"title": "Licences", "description": "The wording of the deal."}
PLAYBOOKS = {"buyer": BUYER, "vendor": VENDOR}


def drafted(approvals=("buyer", "vendor"), playbooks=PLAYBOOKS, mediator=None, **settings):
    mediator = mediator or Mediator()
    assert mediator.open("n", DEAL | {"settings": settings})["state"] == "new"
    for party in playbooks:
        approval = party in approvals
        join = mediator.join(party, "n", playbooks, strategy="built_in", approval=approval)
        assert mediator.send(join) is None
    return mediator


def answer(mediator, type, party, draft=1, **fields):
    return mediator.send(mediator.command(type, party, draft=draft, **fields))


def from_opener(mediator, type, **fields):
    return mediator.send({"type": type, "negotiation": "n", **fields})


def remind(mediator, agent):
    for partition in range(mediator.bus.layout.partitions):
        value, headers = (
            encode({"type": "remind", "agent": agent}),
            event_headers("/t", "remind", "r"),
        )
        mediator.write(mediator.topics.proposals, None, value, headers, partition)
    mediator.settle()


def replayed(mediator, folder):
    lines = [r.value for r in mediator.bus.history if r.topic == mediator.topics.journal]
    (folder / "log").write_bytes(b"\n".join([*lines, b""]))
    return comity.replay(folder / "log").first


def test_only_a_party_that_asked_meets_a_draft_and_nothing_is_agreed_until_it_accepts():
    mediator = drafted(["buyer"])

    [draft] = mediator.events("draft")
    assert (draft["party"], draft["terms"]) == ("buyer", PLAIN.terms)
    assert draft["document"]["deal"]["description"] == DEAL["description"]
    assert mediator.events("agreement") == []
    assert answer(mediator, "accept", "vendor")["code"] == "invalid"
    assert mediator.send(mediator.command("withdraw", "vendor"))["code"] == "late"

    assert answer(mediator, "accept", "buyer") is None
    for closing in mediator.events("closing"):
        assert closing["satisfaction"] == PLAIN.satisfaction[closing["party"]]
        assert closing["certificate"]["document"] == draft["document"]
        consent = closing["certificate"]["consent"]
        assert (consent["buyer"]["how"], consent["buyer"]["credential"]) == ("accepted", "ticket")
        assert consent["vendor"]["how"] == "joined"
    assert not any(each.stage.open_count for each in mediator.coordinators)


def test_a_counter_and_a_hold_go_as_in_process_through_a_restart_at_every_step(tmp_path):
    mediator = drafted()
    for type, party, draft, fields in [
        ("counter", "buyer", 1, {"playbook": CHEAPER, "reopen": ["price"]}),
        ("accept", "vendor", 1, {}),
        ("accept", "buyer", 2, {}),
        ("hold", "vendor", 2, {}),
        ("accept", "buyer", 3, {}),
        ("accept", "vendor", 3, {}),
    ]:
        mediator.restart()
        assert answer(mediator, type, party, draft, **fields) is None

    buyer = Script(comity.Counter(CHEAPER, ["price"]))
    expected = negotiate(buyer=buyer, vendor=Script(True, comity.HOLD))
    sent = mediator.events("draft", agent="buyer")
    assert [(d["terms"], d["satisfaction"]) for d in sent] == [
        (d.terms, d.satisfaction) for d in buyer.drafts
    ]
    assert [each["terms"] for each in mediator.events("agreement")] == [expected.terms]
    story = replayed(mediator, tmp_path).story
    assert story.outcome.history == expected.history
    assert story.certificate().model_dump() == mediator.events("closing")[0]["certificate"]


def test_an_answer_counts_once_and_only_for_its_own_draft():
    mediator = drafted()
    answer(mediator, "counter", "buyer", playbook=CHEAPER)
    assert answer(mediator, "accept", "buyer")["code"] == "late"
    assert answer(mediator, "accept", "vendor", 2)["code"] == "invalid"
    answer(mediator, "accept", "vendor")

    assert answer(mediator, "accept", "vendor", 1)["code"] == "late"
    answer(mediator, "accept", "buyer", 2)
    assert mediator.events("agreement") == []


def test_a_refused_counter_brings_the_draft_again_with_the_cause_three_times():
    mediator = drafted()
    for _ in range(5):
        assert answer(mediator, "counter", "buyer", playbook=BUYER)["code"] == "invalid"

    again = mediator.events("draft", agent="buyer")[1:]
    assert [each["refusals"] for each in again] == [1, 2, 3]
    assert "is the same" in again[0]["refusal"]


def test_with_signatures_only_one_over_that_very_draft_for_that_party_accepts(tmp_path):
    mediator, key = drafted((), signatures=True), new_key()
    document = mediator.events("draft")[0]["document"]
    for wrong in (
        None,
        "no signature",
        sign(document, "vendor", key),
        sign(document | {"draft": 2}, "buyer", key),
        sign(document | {"terms": {"price": "1", "months": "12"}}, "buyer", key),
    ):
        assert "signature" in answer(mediator, "accept", "buyer", signature=wrong)["cause"]

    for party in PLAYBOOKS:
        assert answer(mediator, "accept", party, signature=sign(document, party, key)) is None
    signature = replayed(mediator, tmp_path).story.certificate().consent["buyer"].signature
    assert signer(signature, canonical(document), "buyer", key)["x"] == key["x"]


def test_an_agent_that_never_spoke_of_approval_is_told_a_reason_that_it_knows():
    mediator = Mediator()
    mediator.open("n", DEAL | {"settings": {"approval_timeout": 60, "max_drafts": 5}})
    invitation = mediator.events("invitation")[0]
    mediator.send(mediator.join("vendor", "n", PLAYBOOKS, strategy="built_in"))
    mediator.send(mediator.join("buyer", "n", PLAYBOOKS, strategy="built_in", approval=True))
    answer(mediator, "reject", "buyer")

    assert invitation["deal"]["settings"].keys().isdisjoint({"approval_timeout", "max_drafts"})
    assert comity.Invitation(**invitation).deal.settings.max_drafts == 5
    reasons = {each["party"]: each["reason"] for each in mediator.events("closing")}
    assert reasons == {"buyer": "rejected", "vendor": "withdrawn"}
    assert mediator.events("agreement")[0]["reason"] == "rejected"


def test_a_first_resolution_with_no_deal_sends_no_draft(tmp_path):
    mediator = drafted(playbooks=PLAYBOOKS | {"buyer": BUYER | {"walk_away": 100}})
    mediator.finish_searches()

    assert mediator.events("draft") == []
    assert [each["reason"] for each in mediator.events("agreement")] == ["walk_away"]
    assert replayed(mediator, tmp_path).outcome.reason == "walk_away"


def test_an_extension_adds_to_the_deadline_once_and_holds_through_a_restart(tmp_path):
    mediator = drafted(approval_timeout=100)
    deadline = mediator.events("draft")[0]["deadline"]
    answer(mediator, "accept", "vendor")
    for _ in range(2):
        assert from_opener(mediator, "extend", seconds=50, id="a")["deadline"] == deadline + 50_000
    assert "90 days" in from_opener(mediator, "extend", seconds=7_776_000, id="b")["cause"]

    mediator.wait(120_000)
    mediator.restart()
    mediator.wait(29_000)
    assert mediator.events("agreement") == []
    mediator.wait(2_000)
    outcome = replayed(mediator, tmp_path).outcome
    assert (outcome.reason, outcome.by) == ("timeout", ["buyer"])


@pytest.mark.parametrize("phase", ["joining", "resolving", "approving"])
def test_a_cancellation_ends_it_once_in_any_phase(phase, tmp_path):
    def slowly(handover):
        if handover.draft and phase == "resolving":
            raise NeedsTime
        return Conclusion.of(handover)

    mediator = Mediator(here=slowly)
    drafted(playbooks={"buyer": BUYER} if phase == "joining" else PLAYBOOKS, mediator=mediator)

    assert from_opener(mediator, "cancel")["state"] == "ended"
    mediator.finish_searches()
    assert from_opener(mediator, "cancel")["code"] == "late"
    assert [each["reason"] for each in mediator.events("agreement")] == ["cancelled"]
    assert {each["all_joined"] for each in mediator.events("closing")} == {phase != "joining"}
    assert len(mediator.events("draft")) == 2 * (phase == "approving")
    assert replayed(mediator, tmp_path).outcome.reason == "cancelled"


def test_a_draft_that_the_resolver_never_hands_back_is_asked_for_again():
    def once_lost(handover):
        if len(mediator.events("handover")) == 1:
            raise NeedsTime
        return Conclusion.of(handover)

    mediator = Mediator(here=once_lost)
    drafted(mediator=mediator)
    mediator.wait(DAY_MS + 1000)
    mediator.finish_searches()

    assert [each["number"] for each in mediator.events("draft")] == [1, 1]


def test_a_decline_tells_everybody_its_reason(tmp_path):
    mediator = Mediator()
    mediator.open()
    assert mediator.send(mediator.command("decline", "buyer", reason="a\nb"))["code"] == "invalid"
    mediator.send(mediator.command("decline", "buyer", reason="mandate used"))

    assert mediator.events("agreement")[0]["decline_reason"] == "mandate used"
    assert replayed(mediator, tmp_path).outcome.decline_reason == "mandate used"


def test_a_reminder_repeats_what_that_agent_still_owes_and_then_pauses():
    mediator = drafted()
    mediator.open("invited", DEAL | {"settings": {"join_timeout": 7_776_000}})
    answer(mediator, "accept", "vendor")
    mediator.restart()
    known = len(mediator.bus.history)

    for agent in "buyer", "buyer", "vendor", "nobody":
        remind(mediator, agent)

    sent = [r for r in mediator.bus.history[known:] if ".inbox." in r.topic]
    assert sorted((r.topic.rpartition(".")[2], decode(r.value)["type"]) for r in sent) == [
        ("buyer", "draft"),
        ("buyer", "invitation"),
        ("vendor", "invitation"),
    ]
    for type in "draft", "invitation":
        first, again = mediator.events(type, agent="buyer")[-2:]
        assert first | {"timeout_ms": 0} == again | {"timeout_ms": 0}


def test_a_deal_is_stored_once_for_all_who_use_it_and_goes_with_the_last():
    mediator = Mediator(partitions=1)
    [coordinator] = mediator.coordinators

    def copies():
        values = coordinator.stored.values()
        return sum(DEAL["description"].encode() in value for value in values)

    for id in "abc":
        mediator.open(id, DEAL)
    for id in "abc":
        mediator.restart()
        assert copies() == 1
        mediator.send(mediator.command("decline", "buyer", id))
    assert copies() == 0


def test_a_deal_too_large_for_its_certificate_is_refused_approval_and_not_a_plain_join():
    mediator = Mediator(max_record_bytes=60_000)
    large = DEAL | {"description": "x" * 52_000}

    assert (
        mediator.open("signed", large | {"settings": {"signatures": True}})["code"] == "too_large"
    )
    mediator.open("n", large)
    assert (
        mediator.send(mediator.join("buyer", "n", PLAYBOOKS, approval=True))["code"] == "too_large"
    )
    assert mediator.send(mediator.join("buyer", "n", PLAYBOOKS)) is None


def test_counters_and_drafts_take_no_more_memory_than_they_are_counted_for():
    def playbook(shift):
        return {"positions": {f"c{n}": (n + shift) % 100 for n in range(100)}}

    mediator, playbooks = Mediator(partitions=1), {"buyer": playbook(0), "vendor": playbook(50)}
    clauses = [{"id": id, "min": 0, "max": 100} for id in playbooks["buyer"]["positions"]]
    mediator.open("n", DEAL | {"clauses": clauses, "settings": {"max_drafts": 9, "max_rounds": 0}})
    for party in playbooks:
        mediator.send(mediator.join(party, "n", playbooks, approval=True))
    for draft in range(1, 9):
        assert answer(mediator, "counter", "buyer", draft, playbook=playbook(draft)) is None
        assert answer(mediator, "accept", "vendor", draft) is None
    [owner] = mediator.coordinators
    mediator.restart()

    tracemalloc.start()
    assert len(owner.stage._open.by_key[b"n"].journal.machine.drafts) == 9
    gc.collect()
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert taken + sum(map(len, owner.stored.values())) <= owner.stage.held_bytes < 2 * taken
