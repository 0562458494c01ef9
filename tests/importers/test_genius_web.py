import json
from decimal import Decimal

import pytest

import comity
from comity.importers.genius import read_genius
from comity.importers.yaml_text import yaml_text

DOMAIN = {
    "name": "picnic",
    "issuesValues": {
        "place": {"values": ["Park", "Roof"]},
        "hours": {"range": {"low": 2, "high": 3.5, "step": 0.5}},
    },
}


def profile(
    park, roof, low, high, kinds=("DiscreteValueSetUtilities", "NumberValueSetUtilities"), **fields
):
    line = {"lowValue": 2, "lowUtility": low, "highValue": 3.5, "highUtility": high}
    utilities = {
        "place": {kinds[0]: {"valueUtilities": {"Roof": roof, "Park": park}}},
        "hours": {kinds[1]: line},
    }
    given = {"domain": DOMAIN, "name": "p", "issueUtilities": utilities}
    weights = {"issueWeights": {"place": 0.75, "hours": 0.25}}
    return {"LinearAdditiveUtilitySpace": given | weights | fields}


@pytest.fixture
def read(tmp_path):
    def imported(notes=None, **files):
        given = {"picnic": DOMAIN, "host": profile(0.8, 0.2, 1, 0), "guest": profile(0, 1, 0, 1)}
        for name, content in (given | files).items():
            (tmp_path / f"{name}.json").write_text(json.dumps(content, indent=1))
        return read_genius(tmp_path, note=([] if notes is None else notes).append)

    return imported


@pytest.mark.parametrize(
    "kinds",
    [("DiscreteValueSetUtilities", "NumberValueSetUtilities"), ("discreteutils", "numberutils")],
)
def test_json_profiles_become_a_scenario_with_their_own_utilities(read, kinds):
    notes = []
    scenario = read(notes, host=profile(0.8, 0.2, 0.9, 0, kinds))
    assert (scenario["title"], scenario["parties"]) == ("picnic", ["guest", "host"])
    assert scenario["clauses"] == [
        {"id": "place", "ordered": False, "options": ["Park", "Roof"]},
        {"id": "hours", "options": ["2", "2.5", "3", "3.5"]},
    ]
    assert scenario["playbooks"]["host"] == {
        "positions": {
            "place": {"priority": 0.75, "scores": {"Park": 80, "Roof": 20}},
            "hours": {"priority": 0.25, "scores": {"2": 90, "2.5": 60, "3": 30, "3.5": 0}},
        }
    }
    [note] = notes
    assert note.endswith("picnic.json: passed over, as it is not a profile")


def test_the_reservation_bid_is_the_walk_away_and_itself_good_enough(read, tmp_path):
    bid = {"issuevalues": {"place": "Park", "hours": 2.5}}
    scenario = read(
        host=profile(0.8, 0.2, 1, 0, reservationBid=bid),
        guest=profile(0, 1, 0, 1, reservationBid=bid),
    )
    assert scenario["playbooks"]["host"]["walk_away"] == Decimal("76.666666666")
    (tmp_path / "s.yaml").write_text(yaml_text(scenario))
    assert comity.negotiate(tmp_path / "s.yaml").terms == {"place": "Park", "hours": "2.5"}


@pytest.mark.parametrize(
    ("host", "message"),
    [
        (profile(1.5, 0, 0, 1), r"host\.json:\d\d: issueUtilities\.place\..*must be at most 1"),
        (
            profile(1, 0, 0, 1, issueWeights={"place": 1}),
            "issueWeights: lacks the domain's 'hours'",
        ),
        (profile(1, 0, 0, 1, reservationbid={}), "the nearest is 'reservationBid'"),
        (
            profile(1, 0, 0, 1, reservationBid={"issuevalues": {"hours": 9}}),
            r"reservationBid\.issuevalues\.hours: is not a value",
        ),
        (
            profile(1, 0, 0, 1, domain={"name": "d", "issuesValues": {"x": {"values": ["y"]}}}),
            r"host\.json:3: domain: differs from the domain in .*guest\.json",
        ),
        ({"SumOfGroupsUtilitySpace": {}}, "weighs each issue by itself"),
        ({}, "two or more profiles"),
    ],
)
def test_a_faulty_profile_is_refused_with_its_place(read, host, message):
    with pytest.raises(comity.BadInput, match=message):
        read(host=host)
