import io
import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import comity
from comity.audit.api import replay
from tests.audit.logs import SCENARIO, generous
from tests.engine.versions import story_under_version_1
from tests.vectors import SEARCH_VECTORS, TENDER_VECTORS, VECTORS, VECTORS_OF_VERSION_1, stated_part

ROOT = Path(__file__).parents[2]
V1, V2, TENDERS = (ROOT / "tests/fixtures/logs" / name for name in ("v1", "v2", "tenders"))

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


def log(name, folder=V1):
    [path] = folder.glob(f"{name}.jsonl*")
    return io.BytesIO(lzma.decompress(path.read_bytes())) if path.suffix == ".xz" else path


@pytest.mark.parametrize("name", ENDINGS)
def test_a_log_of_version_1_still_verifies(name):
    result = replay(log(name))
    assert result.problems == []
    assert result.endings == ENDINGS[name]


def test_the_logs_of_the_vectors_still_verify():
    seen = []
    assert replay(log("vectors"), each=seen.append).verdicts == {"verified": 300}
    for replayed, vector in zip(seen, VECTORS_OF_VERSION_1, strict=True):
        assert stated_part(replayed.outcome, vector["expected"]) == vector["expected"]


def test_logs_under_version_2_of_the_rules_still_verify():
    seen = []
    assert replay(log("rules-2-vectors", V2), each=seen.append).verdicts == {"verified": 400}
    for replayed, vector in zip(seen, VECTORS + SEARCH_VECTORS, strict=True):
        assert stated_part(replayed.outcome, vector["expected"]) == vector["expected"]
    others = replay(log("rules-2-others", V2))
    assert (others.verdicts, others.unproven) == ({"verified": 4}, 2)


def test_logs_with_drafts_still_verify_and_their_signatures_still_hold():
    result = replay(V2 / "drafts.jsonl")

    assert result.problems == []
    no_deals = dict.fromkeys(["rejected", "timeout", "cancelled", "declined"], 1)
    assert result.endings == {"agreed": 3, **no_deals}
    assert result.consents == {"signed": 2, "accepted": 3, "joined": 1}


def test_logs_of_tenders_still_verify():
    seen = []
    assert replay(log("vectors", TENDERS), each=seen.append).verdicts == {"verified": 50}
    for replayed, vector in zip(seen, TENDER_VECTORS, strict=True):
        assert stated_part(replayed.outcome, vector["expected"]) == vector["expected"]

    seen.clear()
    result = replay(log("endings", TENDERS), each=seen.append)
    assert (result.problems, result.unproven) == ([], 1)
    assert {each.negotiation: each.outcome.winner or each.outcome.reason for each in seen} == {
        "plain": "acme",
        "signed-after-a-rejection": "bolt",
        "countered": "acme",
        "late-and-silent": "no_bid",
        "buyer-rejects": "rejected",
        "cancelled": "cancelled",
        "unproven": "bolt",
    }


def test_agreements_of_version_1_still_confirm_their_log():
    result = replay(V1 / "interleaved.jsonl", agreements=V1 / "interleaved.agreements")
    assert result.verdicts == {"verified": 3}


@pytest.mark.parametrize("name", [name for name in ENDINGS if "unproven" not in name])
def test_a_what_if_that_changes_nothing_gives_the_recorded_outcome(name):
    seen = []
    replay(log(name), settings={"similar_stakes": "0.1"}, each=seen.append)
    assert [each.what_if.outcome for each in seen] == [each.outcome for each in seen] != []


def test_a_log_is_written_as_version_2_has_it():
    """If this fails, readers of version 2 would take new logs for damaged: it needs a version 3."""
    story = story_under_version_1(SCENARIO, {"yard": generous}, "delegated")
    story.opened_at = 1_800_000_000_000
    for step in story.steps:
        step.at = story.opened_at

    assert list(story.journal("salt")) == (V2 / "delegated.jsonl").read_bytes().splitlines()
    assert replay(V2 / "delegated.jsonl").ok


LATER_RELEASE = {
    "contracts/comity_contracts/outcome.py": [
        ("    clauses: list[", '    witness: str | None = "nobody"\n    clauses: list['),
        ("    converged: bool\n", "    converged: bool\n    charge: float = 0\n"),
    ],
    "engine/comity_engine/rules/versions.py": [
        ("    2: Rules(2),", "    2: Rules(2),\n    3: Rules(3, wishes=False, shares=False),"),
    ],
    "engine/comity_engine/search/solver.py": [("random_seed: {turn}", "random_seed: {turn + 9}")],
    "engine/comity_engine/search/work.py": [("SEARCH_STEPS = 20_000_000", "SEARCH_STEPS = 10**7")],
}


def test_every_log_verifies_in_a_release_with_new_fields_third_rules_and_another_search(tmp_path):
    for folder in "contracts", "engine":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name, edits in LATER_RELEASE.items():
        text = (tmp_path / name).read_text("utf-8")
        for old, new in edits:
            assert text.count(old) == 1
            text = text.replace(old, new)
        (tmp_path / name).write_text(text, "utf-8")
    path = os.pathsep.join(str(tmp_path / folder) for folder in ("contracts", "engine"))

    def later(*arguments, **options):
        command, env = (
            [sys.executable, "-m", "comity", *arguments],
            os.environ | {"PYTHONPATH": path},
        )
        return subprocess.run(command, env=env, capture_output=True, check=True, **options).stdout

    example, new_log = ROOT / "examples/saas-renewal.yaml", tmp_path / "new.jsonl"
    outcome = json.loads(later("run", example, "--json", "--log", new_log))
    assert outcome["witness"] == "nobody"
    assert outcome["terms"] != comity.negotiate(example).terms
    assert replay(new_log).verdicts == {"unsupported": 1}

    files = [*sorted(V1.glob("*.jsonl*")), *V2.glob("*.jsonl*"), *TENDERS.glob("*.jsonl*"), new_log]
    logs = [lzma.decompress(x.read_bytes()) if x.suffix == ".xz" else x.read_bytes() for x in files]
    rows = later("replay", "-", "--json", input=b"".join(logs)).splitlines()
    count = 300 + sum(sum(endings.values()) for endings in ENDINGS.values()) + 2 + 400 + 4 + 7 + 57
    assert [json.loads(row)["verdict"] for row in rows] == ["verified"] * count
