from tests.rig.callers import path, problem
from tests.rig.parties import DEAL, PLAYBOOKS

FIRMER = {"positions": {"price": {"prefer": 84, "max": 92, "firmness": 5}}}
SIGNED_DEAL = DEAL | {"settings": {"signatures": True}}


def drafted(table, deal=DEAL, *, vendor_approves=True):
    id = table.open(deal)
    table.buyer.join(id, PLAYBOOKS["buyer"], approval=True).raise_for_status()
    table.vendor.join(id, PLAYBOOKS["vendor"], approval=vendor_approves).raise_for_status()
    table.buyer.draft(id, 1)
    return id


def test_a_counter_leads_to_a_second_draft_which_both_accept(table):
    id, buyer, vendor = drafted(table), table.buyer, table.vendor
    first = buyer.read(id)
    assert (first["phase"], first["owes"], first["approval"]) == ("approving", "approval", True)

    for _ in range(2):
        countered = buyer.answer(id, "counter", 1, playbook=FIRMER, reopen=["price", "price"])
        assert countered.json()["drafts"][0]["answer"] == "counter"
    assert problem(buyer.answer(id, "accept", 1)) == (409, "conflict")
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
    assert (
        closed["result"]["stakes"]["price"]["buyer"]
        > table.buyer.result(table.joined())["stakes"]["price"]["buyer"]
    )
    certificate = vendor.read(id, "/certificate")
    assert certificate["document"] == second["document"]
    assert certificate["consent"]["buyer"]["credential"] == f"token:{buyer.token_id}"
