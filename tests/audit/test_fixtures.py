import io
import lzma
from pathlib import Path

import pytest

from comity.audit.api import replay
from tests.vectors import VECTORS, stated_part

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
    "unproven-failed": {"failed": 1},
    "unproven-maxmin": {"agreed": 1},
    "unproven-pareto": {"agreed": 1},
    "unproven-stake": {"agreed": 1},
    "walk-away": {"walk_away": 1},
    "walk-away-long-number": {"walk_away": 1},
    "withdrawn": {"withdrawn": 1},
}


def log(name):
    [path] = V1.glob(f"{name}.jsonl*")
    return io.BytesIO(lzma.decompress(path.read_bytes())) if path.suffix == ".xz" else path


@pytest.mark.parametrize("name", ENDINGS)
def test_a_log_of_version_1_still_verifies(name):
    result = replay(log(name))
    assert result.problems == []
    assert result.endings == ENDINGS[name]


def test_the_logs_of_the_vectors_still_verify():
    seen = []
    assert replay(log("vectors"), each=seen.append).verdicts == {"verified": 300}
    for replayed, vector in zip(seen, VECTORS, strict=True):
        assert stated_part(replayed.outcome, vector["expected"]) == vector["expected"]


def test_agreements_of_version_1_still_confirm_their_log():
    result = replay(V1 / "interleaved.jsonl", agreements=V1 / "interleaved.agreements")
    assert result.verdicts == {"verified": 3}


@pytest.mark.parametrize("name", [name for name in ENDINGS if "unproven" not in name])
def test_a_what_if_that_changes_nothing_gives_the_recorded_outcome(name):
    seen = []
    replay(log(name), settings={"similar_stakes": "0.1"}, each=seen.append)
    assert [each.what_if.outcome for each in seen] == [each.outcome for each in seen] != []
