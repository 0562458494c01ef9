import pytest

import comity
from comity.files.overrides import with_settings
from tests.files.samples import SCENARIO, saved


def test_an_override_changes_the_copy_and_keeps_the_other_settings(tmp_path):
    scenario = comity.load(saved(tmp_path, SCENARIO + "settings: {fairness_gap: 7}"))
    copy = with_settings(scenario, ["max_rounds=3", "settings.max-rounds = 0"])
    assert copy.settings.fairness_gap == 7
    assert comity.negotiate(copy).rounds == 0 < comity.negotiate(scenario).rounds


def test_all_faulty_overrides_are_named(tmp_path):
    with pytest.raises(comity.BadInput) as refusal:
        with_settings(
            comity.load(saved(tmp_path, SCENARIO)), ["pareto", "polcy=x", "max_rounds=-1"]
        )
    assert str(refusal.value).splitlines() == [
        "--set: 'pareto' is not KEY=VALUE, as in max_rounds=9",
        "--set: max_rounds: '-1' must be at least 0",
        "--set: polcy: is not a known field; the nearest is 'policy'",
    ]
