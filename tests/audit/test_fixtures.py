from pathlib import Path

import pytest

from comity.audit.api import replay

V1 = Path(__file__).parents[1] / "fixtures" / "logs" / "v1"

ENDINGS = {
    "agreed": {"agreed": 1},
    "custom-strategy": {"agreed": 1},
    "declined": {"declined": 1},
    "failed": {"failed": 1},
    "interleaved": {"agreed": 2, "declined": 1},
    "join-timeout": {"timeout": 1},
    "limits": {"limits": 1},
    "maxmin": {"agreed": 1},
    "missed-deadline": {"agreed": 1},
    "pareto": {"agreed": 1},
    "walk-away": {"walk_away": 1},
    "withdrawn": {"withdrawn": 1},
}


@pytest.mark.parametrize("name", sorted({*ENDINGS, *(log.stem for log in V1.glob("*.jsonl"))}))
def test_a_log_of_version_1_still_verifies(name):
    result = replay(V1 / f"{name}.jsonl")
    assert result.problems == []
    assert result.endings == ENDINGS[name]


@pytest.mark.parametrize("name", ENDINGS)
def test_a_what_if_that_changes_nothing_gives_the_recorded_outcome(name):
    seen = []
    replay(V1 / f"{name}.jsonl", settings={"similar_stakes": "0.1"}, each=seen.append)
    assert [each.what_if.outcome for each in seen] == [each.outcome for each in seen] != []


def test_agreements_of_version_1_still_confirm_their_log():
    result = replay(V1 / "interleaved.jsonl", agreements=V1 / "interleaved.agreements")
    assert result.verdicts == {"verified": 3}
