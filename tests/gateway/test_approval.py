from base64 import urlsafe_b64encode
from io import BytesIO

import docx
import pytest

from comity.consent.keys import new_key
from comity_contracts.commands import Cancel, Extend
from comity_engine import canonical, sign, signer
from tests.engine.drafts import answer
from tests.gateway.in_memory import InMemory, drafted, lines_of, until_closed
from tests.rig.callers import Caller, fresh, path, problem
from tests.rig.parties import DEAL, PLAYBOOKS, with_settings

FIRMER = {"positions": {"price": {"prefer": 84, "max": 92, "firmness": 5}}}


def test_a_counter_leads_to_a_second_draft_which_both_accept(table):
    id, buyer, vendor = table.drafted(), table.buyer, table.vendor
    first = buyer.read(id)
    assert (first["phase"], first["owes"], first["approval"]) == ("approving", "approval", True)
    assert first["deadline"] == first["draft"]["deadline"]

    for reopen in ["price", "price"], ["price"]:
        countered = buyer.answer(id, "counter", 1, playbook=FIRMER, reopen=reopen).json()
        assert (countered["drafts"][0]["answer"], countered.get("owes")) == ("counter", None)
        assert (countered["draft"], countered["playbook"]) == (first["draft"], first["playbook"])
    assert problem(buyer.answer(id, "accept", 1)) == (409, "conflict")
    assert problem(buyer.answer(id, "counter", 1, playbook=FIRMER)) == (409, "conflict")
    assert problem(buyer.get(path(id, "/certificate"))) == (409, "not_agreed")
    vendor.answer(id, "accept", 1).raise_for_status()
    second = buyer.draft(id, 2)
    for caller in buyer, vendor:
        caller.answer(id, "accept", 2).raise_for_status()

    assert (first["draft"]["terms"], second["terms"]) == ({"price": "94"}, {"price": "88"})
    assert buyer.result(id)["terms"] == second["terms"]
    closed = buyer.answer(id, "accept", 2).json()
    assert closed["playbook"]["positions"]["price"]["max"] == "92"
    assert [each["answer"] for each in closed["drafts"]] == ["counter", "accept"]
    assert closed["result"]["satisfaction"] == {"buyer": second["satisfaction"]}
    assert table.operator.read(id)["drafts"] == [
        {"number": 1, "terms": {"price": "94"}},
        {"number": 2, "terms": {"price": "88"}},
    ]
    certificate = vendor.read(id, "/certificate")
    assert certificate["document"] == second["document"]
    assert certificate["consent"]["buyer"]["credential"] == f"token:{buyer.token_id}"


def test_an_answer_that_the_rules_refuse_leaves_the_draft_open(table):
    wide = DEAL | {"clauses": [{"id": "price", "min": 80, "max": 9000}]}
    id, buyer = table.drafted(wide, approvers=["buyer"]), table.buyer
    ambiguous = {"positions": {"price": {"prefer": 84, "max": "3.000"}}}

    for type, draft, fields, words in (
        ("hold", 1, {}, "is the first"),
        ("accept", 2, {}, "has not been sent"),
        ("accept", 1, {"credential": "token:other"}, "credential"),
        ("counter", 1, {"playbook": PLAYBOOKS["buyer"]}, "is the same as before"),
        ("counter", 1, {"playbook": ambiguous}, "playbook.positions.price.max"),
        ("counter", 1, {"playbook": FIRMER, "reopen": ["prize"]}, "reopen.0"),
    ):
        refused = buyer.answer(id, type, draft, **fields)
        assert (problem(refused), words in refused.text) == ((422, "invalid"), True), refused.text
    assert problem(table.vendor.answer(id, "accept", 1)) == (409, "conflict")
    assert problem(table.operator.answer(id, "accept", 1)) == (403, "forbidden")
    assert problem(buyer.join(id, PLAYBOOKS["buyer"])) == (409, "conflict")
    assert problem(table.vendor.join(id, PLAYBOOKS["vendor"], approval=True)) == (409, "conflict")
    assert buyer.join(id, PLAYBOOKS["buyer"], approval=True).json()["owes"] == "approval"

    assert [buyer.answer(id, "reject", 1).status_code for _ in range(2)] == [200, 200]
    assert table.vendor.result(id)["reason"] == "rejected"


def test_a_signed_deal_takes_a_signature_with_or_without_its_payload_and_gives_a_contract(table):
    id = table.drafted(with_settings(signatures=True), approvers=[])
    buyer, vendor, document = table.buyer, table.vendor, table.buyer.read(id)["draft"]["document"]
    signatures = {party: sign(document, party, new_key()) for party in PLAYBOOKS}

    def attached(payload):
        text = urlsafe_b64encode(payload).decode().rstrip("=")
        return signatures["buyer"].replace("..", f".{text}.")

    for wrong in None, "", signatures["vendor"], attached(b"{}"):
        assert problem(buyer.answer(id, "accept", 1, signature=wrong)) == (422, "invalid")
    for right in attached(canonical(document)), signatures["buyer"]:
        buyer.answer(id, "accept", 1, signature=right).raise_for_status()
    vendor.answer(id, "accept", 1, signature=signatures["vendor"]).raise_for_status()
    buyer.result(id)

    certificate = buyer.read(id, "/certificate")
    for party, consent in certificate["consent"].items():
        assert (consent["how"], consent["signature"]) == ("signed", signatures[party])
        assert signer(consent["signature"], canonical(certificate["document"]), party)
    page, word = (buyer.get(path(id, f"/contract.{kind}")) for kind in ("html", "docx"))
    for each in page, word:
        assert each.headers["content-disposition"].startswith("attachment;")
        assert each.headers["content-security-policy"].startswith("default-src 'none'")
    assert id in page.text
    assert docx.Document(BytesIO(word.content)).paragraphs


def test_only_the_opener_and_the_operator_extend_and_cancel_and_a_repeat_adds_nothing(table):
    opener = Caller.new(table.deployment, table.gateway, table.buyer.name, opener=True)
    opened = opener.put(path(id := fresh("order")), json=table.opening()).json()

    def extend(caller, **body):
        return caller.post(path(id, "/extend"), json=body)

    assert (opened["may_manage"], table.vendor.read(id)["may_manage"]) == (True, False)
    assert problem(extend(table.vendor, seconds=60)) == (403, "forbidden")
    assert problem(table.vendor.post(path(id, "/cancel"))) == (403, "forbidden")
    assert problem(extend(opener, seconds=90 * 86_400)) == (422, "invalid")
    added = [
        extend(caller, seconds=60, **fields).json()["deadline"] - opened["deadline"]
        for caller, fields in ((opener, {}), (opener, {}), (table.operator, {"id": "again"}))
    ]
    assert added == [60_000, 60_000, 120_000]
    assert table.vendor.read(id)["deadline"] == opened["deadline"] + 120_000

    assert opener.post(path(id, "/cancel")).is_success
    assert table.vendor.result(id)["reason"] == "cancelled"
    assert table.operator.post(path(id, "/cancel")).is_success
    assert problem(extend(opener, seconds=61)) == (409, "late")


def test_a_decline_may_give_a_reason_and_cannot_be_cancelled_afterwards(table):
    id = table.open()

    table.vendor.post(path(id, "/decline"), json={"reason": "no stock"}).raise_for_status()

    assert table.buyer.result(id)["decline_reason"] == "no stock"
    assert problem(table.operator.post(path(id, "/cancel"))) == (409, "late")


def test_silence_on_a_draft_ends_the_negotiation_at_its_deadline(table):
    id = table.drafted(with_settings(approval_timeout=0.3), approvers=["buyer"])

    result = table.vendor.result(id)

    assert (result["reason"], result["by"]) == ("timeout", ["buyer"])


async def detail(gateway, reader):
    return await gateway.responses.detail(gateway.index.find(reader, "n"))


async def test_a_party_that_is_bound_by_joining_is_told_nothing_of_drafts():
    story = drafted(approvers=["buyer"])
    story.take(Extend(seconds=5, id="more"))
    gateway = InMemory().read(begun := lines_of(story))
    waiting = await detail(gateway, "vendor")
    answer(answer(story, "buyer", (FIRMER, None)), "buyer", "accept")
    gateway.read(lines_of(story)[len(begun) :])

    assert (waiting.phase, waiting.deadline, waiting.draft) == ("resolving", None, None)
    assert waiting.drafts == (await detail(gateway, "vendor")).drafts == []
    types = {each.type for each in await until_closed(gateway.stream("0", "vendor"))}
    assert types <= {"ready", "opened", "joined", "round", "query", "proposed", "closed"}


async def test_a_hold_brings_back_the_earlier_draft_and_the_playbook_of_then():
    story = drafted()
    for party, given in ("buyer", (FIRMER, None)), ("vendor", "accept"):
        answer(story, party, given)
    countered = await detail(InMemory().read(lines_of(story)), "buyer")
    for party, given in ("buyer", "accept"), ("vendor", "hold"):
        answer(story, party, given)
    gateway = InMemory().read(lines_of(story))

    held = await detail(gateway, "buyer")

    assert countered.playbook.positions["price"].firmness == 5
    assert held.playbook.positions["price"].firmness == 4
    assert (held.draft.number, held.draft.repeats, held.owes) == (3, 1, "approval")
    assert [each.answer for each in held.drafts] == ["counter", "accept", None]
    assert (await detail(gateway, "")).waiting_for == ["buyer", "vendor"]


async def test_stakes_follow_the_playbook_of_a_counter():
    stakes = []
    for answers in ["accept"], [(FIRMER, None), "accept"]:
        story = drafted()
        for given in answers:
            answer(answer(story, "buyer", given), "vendor", "accept")
        stakes += [(await detail(InMemory().read(lines_of(story)), "buyer")).result.stakes]

    assert stakes[0]["price"]["buyer"] < stakes[1]["price"]["buyer"]


@pytest.mark.parametrize("ending", ["accept", "cancel"])
async def test_drafts_and_certificates_are_shown_without_a_search(ending, monkeypatch):
    story = drafted(approvers=["buyer"])
    story.take(Cancel()) if ending == "cancel" else answer(story, "buyer", "accept")
    gateway = InMemory().read(lines_of(story))
    monkeypatch.delattr("comity_engine.negotiation.phases.resolve")

    assert (await detail(gateway, "buyer")).drafts[0].terms == {"price": "94"}
    if ending == "accept":
        row = gateway.index.find("vendor", "n")
        assert await gateway.responses.certificate(row) == story.certificate()
