"""Readers of events pass over what a later release adds, at any depth."""

import pytest

from comity.report.terminal import public_result
from comity_contracts.events import INBOX_EVENTS, Agreement, Receipt
from comity_contracts.model import validate
from comity_contracts.problems import BadInput
from tests.simulation.mediator import Mediator
from tests.wire.traffic import DEAL, PLAYBOOKS

MODELS = {**INBOX_EVENTS, "agreement": Agreement, "receipt": Receipt}
BY_NAME = {"agents", "clause_satisfaction", "document", "metadata", "offers", "stakes", "terms"}


@pytest.fixture(scope="module")
def mediator():
    mediator = Mediator()
    mediator.negotiate(deal=DEAL, playbooks=PLAYBOOKS)
    mediator.send(mediator.command("withdraw", "buyer"))
    mediator.open("drafted", DEAL)
    for party in PLAYBOOKS:
        mediator.send(
            mediator.join(party, "drafted", PLAYBOOKS, strategy="built_in", approval=True)
        )
    return mediator


def with_more(part):
    if isinstance(part, list):
        return list(map(with_more, part))
    if isinstance(part, dict):
        return {k: v if k in BY_NAME else with_more(v) for k, v in part.items()} | {"later": [{}]}
    return part


@pytest.mark.parametrize("type", MODELS)
def test_an_unknown_field_in_every_part_changes_nothing(mediator, type):
    event = mediator.events(type)[0]
    assert validate(MODELS[type], with_more(event)) == validate(MODELS[type], event)


def test_an_unknown_reason_or_code_is_read_as_it_is(mediator):
    ending = mediator.events("closing")[0] | {"status": "no_deal", "reason": "vetoed"}
    refusal = mediator.events("refusal")[0] | {"code": "expired"}

    assert "The reason is 'vetoed'" in public_result(validate(MODELS["closing"], ending))
    assert validate(MODELS["refusal"], refusal).code == "expired"


def test_an_ask_of_an_unknown_kind_is_left_out_and_the_others_are_not(mediator):
    query = mediator.events("query")[0]
    asks = [{"kind": "colour", "clause": "logo"}, query["asks"][0] | {"reason": "new"}]

    [ask] = validate(MODELS["query"], query | {"asks": asks}).asks
    assert (ask.clause, ask.reason) == ("price", "new")


def test_a_deal_of_a_later_version_is_never_taken_for_one_that_is_understood(mediator):
    invitation = mediator.events("invitation")[0]
    invitation["deal"] |= {"version": 2, "require": ["price < 90"]}

    with pytest.raises(BadInput, match=r"deal\.version: is newer"):
        validate(MODELS["invitation"], invitation)


def test_a_query_of_the_release_reads_without_its_agents(mediator):
    query = mediator.events("query")[0]
    assert query.pop("agents") == {"buyer": "buyer", "vendor": "vendor"}

    assert validate(MODELS["query"], query).agents == {}
