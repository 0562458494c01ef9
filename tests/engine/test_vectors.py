import pytest

import comity
from comity.embedded import play
from comity_contracts.journal import Entry
from tests.rig.concessions import concessions
from tests.vectors import SEARCH_VECTORS, TENDER_VECTORS, VECTORS, stated_part

each_vector = pytest.mark.parametrize("vector", VECTORS, ids=range(1, len(VECTORS) + 1))


@each_vector
def test_a_vector_gives_its_outcome_and_its_asks(vector):
    story = play(comity.load(vector["scenario"]))

    assert stated_part(story.outcome, vector["expected"]) == vector["expected"]
    deal = story.machine.deal
    asks = []
    for concession in concessions(story):
        ask, clause = concession.ask, deal.clauses[concession.ask.clause]
        asks.append(
            {
                "round": concession.round,
                "clause": clause.id,
                "party": deal.parties.names[ask.party],
                "reason": ask.reason,
                "suggested": [clause.value(ask.low), clause.value(ask.high)],
                "offered": [clause.value(point) for point in concession.after],
            }
        )
    assert asks == vector["asks"]


@pytest.mark.parametrize("vector", SEARCH_VECTORS, ids=range(1, len(SEARCH_VECTORS) + 1))
def test_a_vector_of_the_search_gives_one_of_its_optima(vector):
    outcome = comity.negotiate(vector["scenario"])

    assert stated_part(outcome, vector["expected"]) == vector["expected"]
    assert outcome.terms in vector.get("any_of", [{}])
    assert outcome.proven


@pytest.mark.parametrize("vector", TENDER_VECTORS, ids=range(1, len(TENDER_VECTORS) + 1))
def test_a_vector_of_a_tender_gives_its_winner_and_one_of_its_optima(vector):
    outcome = comity.negotiate(vector["scenario"])

    assert stated_part(outcome, vector["expected"]) == vector["expected"]
    assert outcome.terms in vector.get("any_of", [{}])
    assert outcome.proven


def test_the_built_in_strategy_gives_the_same_outcomes_when_it_is_handed_queries():
    for vector in VECTORS:
        strategies = dict.fromkeys(vector["scenario"]["parties"], comity.concede)
        outcome = comity.negotiate(vector["scenario"], strategies)
        assert stated_part(outcome, vector["expected"]) == vector["expected"]


def test_journal_lines_are_entries_of_the_contract():
    for vector in VECTORS[::10]:
        lines = list(play(comity.load(vector["scenario"])).journal("salt"))
        entries = [Entry.model_validate_json(line) for line in lines]
        assert [entry.number for entry in entries] == list(range(len(lines)))
        assert entries[-1].decision.outcome == comity.negotiate(vector["scenario"])
