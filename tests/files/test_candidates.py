import pytest

import comity
from comity.client.client import checked_opening
from tests.cli.test_check import check
from tests.files.samples import changed, saved

TENDER = """\
parties: [buyer, seller]
clauses:
  - {id: price, min: 0, max: 5000}
playbooks:
  buyer: {positions: {price: {prefer: 60, max: 90}}}
candidates:
  seller:
    acme: {positions: {price: {prefer: 95, min: 40}}}
    bolt co: {positions: {price: {prefer: 96, min: 50}}}
"""
OWN = "{positions: {price: 70}}"
MANY = "".join(f"    c{n}: {OWN}\n" for n in range(99))


def faults(tmp_path, text, name="s.yaml"):
    with pytest.raises(comity.BadInput) as refusal:
        comity.load(saved(tmp_path, text, name))
    return [line.partition(f"{name}:")[2] for line in str(refusal.value).splitlines()]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("candidates:", f"  seller: {OWN}\ncandidates:", "6: playbooks.seller: cannot be given"),
        ("[buyer, seller]", "[buyer, seller, bank]", "6: candidates: need a deal of two"),
        ("candidates:", f"candidates:\n  buyer: {{x: {OWN}}}", "6: candidates: need a deal of two"),
        ("  seller:", "  seler:", "7: candidates.seler: 'seler' is not a known party"),
        ("bolt co", "ACME", "9: candidates.seller.ACME: 'ACME' repeats the candidate 'acme'"),
        ("acme", "bolt  co", "9: candidates.seller.bolt co: 'bolt co' looks the same as"),
        ("acme", "Buyer", "8: candidates.seller.Buyer: is the name of the party that awards"),
        ("    acme:", f"{MANY}    acme:", "7: candidates.seller: has 101 entries, and the limit"),
        ("min: 40", "min: 1.000", "8: candidates.seller.acme.positions.price.min: "),
        ("{price: {prefer: 95", "{prise: {prefer: 95", "8: candidates.seller.acme.positions.prise"),
        (TENDER.partition("  seller:")[2], f" {OWN}", "7: candidates.seller: needs a name above"),
        (TENDER.partition("  seller:")[2], " [acme, bolt]", "7: candidates.seller: "),
        (TENDER.partition("  seller:")[2], " {}", "7: candidates.seller: "),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_in_the_candidates_is_named_with_its_line_and_brings_no_other(
    old, new, fault, tmp_path
):
    found = faults(tmp_path, changed(old, new, text=TENDER))

    assert found[0].startswith(fault), found
    assert not any("lacks the party 'seller'" in each for each in found)


def test_the_faults_of_all_playbooks_come_in_one_run(tmp_path):
    text = changed("60", "60.5", "min: 40", "mn: 40", "96", "96.5", text=TENDER)

    assert [each.partition(":")[0] for each in faults(tmp_path, text)] == ["5", "8", "9"]


def test_check_finds_no_deal_possible_only_if_none_is_with_any_candidate(tmp_path):
    strict = "{require: [price > 95], positions: {price: {prefer: 9"
    one = changed("{positions: {price: {prefer: 95", strict + "7", text=TENDER)
    both = changed("{positions: {price: {prefer: 96", strict + "8", text=one)

    possible, impossible = check(saved(tmp_path, one)), check(saved(tmp_path, both))

    assert possible.stdout.endswith("a valid tender, with 2 candidates and 1 clause\n")
    assert (possible.exit_code, impossible.exit_code) == (0, 3)
    assert all(name in impossible.stdout for name in ("acme", "bolt co"))


def test_a_scenario_opens_as_a_tender_of_its_candidates_unless_others_are_named(tmp_path):
    path = saved(tmp_path, changed("bolt co", "bolt", text=TENDER))

    def opened(agents=None, candidates=None):
        opening = checked_opening(path, "n", agents, None, candidates)
        return opening.agents.get("seller") or list(opening.candidates["seller"].values())

    assert opened() == ["acme", "bolt"]
    assert opened({"Seller": "cora"}) == "cora"
    assert opened(None, {"seller": ["cora"]}) == ["cora"]
