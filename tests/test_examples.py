from decimal import Decimal
from pathlib import Path

import comity
from comity_contracts.names import is_agent_name

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_renewal_shows_every_stake_rule_and_a_flip():
    clauses = comity.negotiate(EXAMPLES / "saas-renewal.yaml").clauses
    rules = {"unanimous", "overlap", "balanced", "winner", "compromise"}
    assert {clause.rule for clause in clauses} == rules
    assert any(clause.flipped_to for clause in clauses)


def test_the_consortium_in_separate_files_is_the_same_scenario():
    scenario = comity.load(EXAMPLES / "consortium.yaml")
    deal = comity.load_deal(EXAMPLES / "consortium" / "deal.yaml")
    assert deal == scenario.deal
    assert len(deal.parties) == 5
    for party in deal.parties:
        assert is_agent_name(party)
        playbook = comity.load_playbook(EXAMPLES / "consortium" / f"{party}.yaml", deal)
        assert playbook == scenario.playbooks[party]
    assert comity.negotiate(scenario).status == "agreed"


def test_red_lines_block_the_lease():
    outcome = comity.negotiate(EXAMPLES / "red-lines.yaml")
    assert (outcome.reason, outcome.blocked) == ("limits", ["rent", "break"])


def cost(terms):
    return Decimal(terms["price"]) * int(terms["seats"]) * int(terms["months"])


def test_the_software_order_spends_its_budget_and_gets_its_discount():
    outcome = comity.negotiate(EXAMPLES / "software-order.yaml")
    assert (outcome.status, outcome.proven) == ("agreed", True)
    assert 259_000 < cost(outcome.terms) <= 260_000
    assert int(outcome.terms["months"]) > 18
    assert outcome.terms["price"] == "47"
    assert "2027-03-15" <= outcome.terms["start"] <= "2027-06-30"


def test_the_software_order_would_cost_more_without_its_budget():
    scenario = comity.load(EXAMPLES / "software-order.yaml")
    playbooks = {party: playbook.as_data() for party, playbook in scenario.playbooks.items()}
    playbooks["buyer"]["require"].remove("price * seats * months <= 260000")
    outcome = comity.negotiate(scenario.deal.as_data() | {"playbooks": playbooks})
    assert cost(outcome.terms) > 260_000


def test_the_split_adds_up_and_gives_each_team_more_than_its_least_and_less_than_it_asked():
    scenario = comity.load(EXAMPLES / "budget-split.yaml")
    outcome = comity.negotiate(scenario)
    assert (outcome.status, outcome.proven) == ("agreed", True)
    parts = {team: int(amount) for team, amount in outcome.terms.items()}
    assert len(parts) == 5
    assert sum(parts.values()) == 1_000_000
    assert 3 * parts["platform"] >= 2 * parts["research"]
    for team, playbook in scenario.playbooks.items():
        own = playbook.positions[team]
        assert int(own.min) < parts[team] < int(own.prefer)


def test_the_tender_goes_to_the_best_seller_on_terms_that_match_the_second_best():
    outcome = comity.negotiate(EXAMPLES / "tender.yaml")
    assert (outcome.winner, list(outcome.bids)) == ("acme", ["acme", "bolt"])
    assert outcome.terms == {"price": "860", "delivery": "21", "warranty": "two years"}
    assert outcome.satisfaction["buyer"] == round(outcome.bids["bolt"], 2) == 81.09
