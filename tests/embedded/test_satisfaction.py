import json
from datetime import date

import pytest

import comity
from tests.embedded.order import ORDER
from tests.vectors import SEARCH_VECTORS, VECTORS

DEAL, BUYER = comity.load_deal(ORDER), ORDER["playbooks"]["buyer"]
TERMS = {"price": "83", "start": "2027-04-01", "size": "large"}


def test_it_is_the_figure_of_the_outcome_for_every_party_of_the_vectors():
    compared = 0
    for vector in VECTORS + SEARCH_VECTORS[::20]:
        outcome = comity.negotiate(scenario := comity.load(vector["scenario"]))
        for party, figure in outcome.satisfaction.items():
            playbook = scenario.playbooks[party]
            assert comity.satisfaction(scenario, playbook, outcome.terms, party=party) == figure
            compared += 1
    assert compared > 500


def test_it_takes_paths_and_terms_as_numbers_and_dates(tmp_path):
    deal, playbook = tmp_path / "deal.json", tmp_path / "playbook.json"
    deal.write_text(json.dumps(DEAL.as_data()))
    playbook.write_text(json.dumps(BUYER))
    terms = {"price": 82.5, "start": date(2027, 4, 1), "size": "medium"}

    assert comity.satisfaction(deal, playbook, terms) == round(100 - 50 / 5.531, 2)


def test_where_a_bias_matters_the_party_is_given_or_found_in_the_scenario():
    buyer = BUYER | {"positions": BUYER["positions"] | {"size": "small"}}
    scenario = ORDER | {"playbooks": ORDER["playbooks"] | {"buyer": buyer}}
    terms = TERMS | {"size": "small"}

    assert comity.satisfaction(scenario, buyer, terms) == round(100 - 6 / 5.531, 2)
    assert comity.satisfaction(scenario, buyer, terms, party="vendor") == 100
    for deal in DEAL, DEAL.as_data(), ORDER:
        with pytest.raises(comity.BadInput, match="party="):
            comity.satisfaction(deal, buyer, terms)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({}, "terms: lacks the clause 'price'"),
        (TERMS | {"price": 83.2}, "terms.price: 83.2 is not on the clause's grid"),
        (TERMS | {"sise": "small"}, "terms.sise: is not a known clause; the nearest is 'size'"),
        (TERMS | {"start": None}, "terms.start: is empty"),
        ([83], "terms: must be a mapping"),
    ],
)
def test_faulty_terms_are_refused_with_their_place(terms, message):
    with pytest.raises(comity.BadInput, match=message):
        comity.satisfaction(DEAL, BUYER, terms)
