import pytest

import comity
from comity.mandates.count import Caps, Count
from comity.mandates.mandate import Mandate
from tests.rig.parties import DEAL


def objection(deal=DEAL, agents=None, party="buyer", counterparts=None):
    invitation = comity.Invitation.model_construct(
        party=party,
        deal=comity.load_deal(deal),
        agents=agents or {"buyer": "me", "vendor": "vendor"},
    )
    return Mandate(comity.load_deal(DEAL), "Buyer", counterparts).objection(invitation)


def test_the_same_deal_is_joined_however_it_is_spelled():
    clauses = [{"id": "price", "min": "80.0", "max": 120.0, "step": 1}]
    spelled = {"parties": ["vendor", "buyer"], "clauses": clauses, "settings": {"max_rounds": 500}}
    assert objection(spelled) is None


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"settings": {"round_timeout": 1}}, "settings"),
        ({"title": "Another contract"}, "title"),
        ({"clauses": [DEAL["clauses"][0] | {"text": "Payable daily."}]}, "clauses"),
        ({"clauses": [DEAL["clauses"][0] | {"max": 121}]}, "clauses"),
    ],
)
def test_any_difference_in_the_deal_is_named(change, part):
    assert objection(DEAL | change) == ("another deal", f"its deal differs from ours in: {part}")


def test_only_the_named_counterparts_are_faced():
    agents = {"buyer": "me", "vendor": "acme"}
    assert "'acme', who is not a counterpart" in objection(agents=agents).cause
    assert "'vendor', who is not a counterpart" in objection(counterparts=["acme"]).cause
    assert objection(agents=agents, counterparts=["acme"]) is None
    assert objection(agents=agents, counterparts="*") is None


def test_another_party_is_not_played():
    assert objection(party="vendor") == ("another party", "it is for the party 'vendor'")


@pytest.mark.parametrize(
    ("parties", "counterparts", "spent", "is_used"),
    [
        (["buyer", "vendor"], None, ["vendor"], True),
        (["buyer", "vendor"], "*", ["vendor"], False),
        (["buyer", "vendor"], ["acme", "bolt"], ["acme"], False),
        (["buyer", "vendor"], ["acme", "bolt", "buyer"], ["acme", "bolt"], True),
        (["buyer", "vendor", "bank"], None, ["bank"], True),
        (["buyer", "vendor", "bank"], ["acme", "bolt", "cora"], ["acme"], False),
        (["buyer", "vendor", "bank"], ["acme", "bolt", "cora"], ["acme", "bolt"], True),
    ],
)
def test_a_mandate_is_used_once_too_few_counterparts_have_attempts_left(
    parties, counterparts, spent, is_used
):
    mandate = Mandate(comity.load_deal(DEAL | {"parties": parties}), "buyer", counterparts)
    count = Count()
    count.attempts.update(spent)

    assert bool(mandate.why_used("buyer", Caps(1, 1), count)) == is_used
