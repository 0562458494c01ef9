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
