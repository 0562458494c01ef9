import json
import subprocess
import sys
from pathlib import Path

import comity
from tests.vectors import VECTORS

RENEWAL = Path(__file__).parents[2] / "examples" / "saas-renewal.yaml"


def comity_command(*arguments):
    command = [sys.executable, "-m", "comity", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def run_on(services, *arguments):
    bus = "--kafka", services.kafka, "--namespace", services.namespace
    return comity_command("run", *arguments, *bus)


def test_a_run_on_kafka_tells_the_same_story_and_its_log_verifies(services, tmp_path):
    log = tmp_path / "log.jsonl"
    done = run_on(services, RENEWAL, "--log", log)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == comity_command("run", RENEWAL).stdout
    replayed = comity_command("replay", log, "--json")
    assert replayed.returncode == 0
    assert json.loads(replayed.stdout)["terms"] == comity.negotiate(RENEWAL).terms


def test_refused_lines_keep_their_places_among_the_results(services, tmp_path):
    good = [json.dumps(vector["scenario"]) for vector in VECTORS[:3]]
    path = tmp_path / "b.jsonl"
    path.write_text("\n".join(["{", good[0], "[]", "[]", *good[1:], "}"]))
    done = run_on(services, path, "--json")
    results = list(map(json.loads, done.stdout.splitlines()))
    assert done.returncode == 2
    assert [result.get("line") for result in results] == [1, None, 3, 4, None, None, 7]
    for result, vector in zip([results[1], *results[4:6]], VECTORS[:3], strict=True):
        assert vector["expected"].items() <= result.items()


def test_a_deal_too_large_for_the_bus_is_bad_input_and_costs_a_batch_no_other_line(
    services, tmp_path
):
    small = VECTORS[0]["scenario"]
    large = json.dumps({**small, "description": "x" * 7_000_000})
    single, batch = tmp_path / "s.json", tmp_path / "b.jsonl"
    single.write_text(large)
    batch.write_text(f"{large}\n{json.dumps(small)}")
    done = run_on(services, single, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"{single}: ")
    refused, agreed = map(json.loads, run_on(services, batch, "--json").stdout.splitlines())
    assert refused["errors"][0].startswith(f"{batch}:1: ")
    assert agreed["status"] == "agreed"
