import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import comity
from comity.cli.main import main
from tests.files.samples import SCENARIO, changed, saved
from tests.report.stories import haggle, order
from tests.vectors import VECTORS

EXAMPLES = Path(__file__).parents[2] / "examples"
RENEWAL = EXAMPLES / "saas-renewal.yaml"
COMITY = [sys.executable, "-c", "from comity.cli.main import main; main()"]


def run(*arguments):
    return CliRunner().invoke(main, ["run", *map(str, arguments)], catch_exceptions=False)


def batch(folder, lines):
    texts = [line if isinstance(line, str) else json.dumps(line["scenario"]) for line in lines]
    return saved(folder, "\n".join(texts), "b.jsonl")


def test_json_is_the_outcome_on_one_line():
    result = run(RENEWAL, "--json")
    assert (result.exit_code, result.stderr, result.stdout.count("\n")) == (0, "", 1)
    assert json.loads(result.stdout) == comity.negotiate(RENEWAL).model_dump(mode="json")


def test_no_deal_is_status_3():
    result = run(EXAMPLES / "red-lines.yaml")
    assert result.exit_code == 3
    assert "No deal" in result.stdout


def test_bad_input_is_status_2_and_leaves_no_files(tmp_path):
    path = saved(tmp_path, changed("84.5", "84.3"))
    result = run(path, "--log", tmp_path / "l.jsonl", "--report", tmp_path / "r.html")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(f"{path}:14: playbooks.buyer.positions.price.prefer: 84.3 ")
    assert list(tmp_path.iterdir()) == [path]


def test_compare_gives_what_each_policy_gives_when_it_is_set():
    compared = json.loads(run(RENEWAL, "--json", "--compare").stdout)["comparison"]
    assert len({str(each["terms"]) for each in compared.values()}) == 3
    for policy, each in compared.items():
        alone = json.loads(run(RENEWAL, "--json", "--set", f"policy={policy}").stdout)
        assert each.items() <= alone.items()
    assert "stake (used)" in run(RENEWAL, "--compare").stdout


def test_a_batch_of_the_vectors_gives_their_results_in_order(tmp_path):
    result = run(batch(tmp_path, VECTORS), "--json")
    assert result.exit_code == 0
    for line, vector in zip(result.stdout.splitlines(), VECTORS, strict=True):
        assert vector["expected"].items() <= json.loads(line).items()


def test_a_bad_line_keeps_its_place_and_the_others_run(tmp_path):
    path = batch(tmp_path, [VECTORS[0], "", "{", VECTORS[1]])
    result = run(path, "--json")
    first, bad, last = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 2
    assert [first["terms"], last["terms"]] == [each["expected"]["terms"] for each in VECTORS[:2]]
    assert (bad["status"], bad["line"]) == ("error", 3)
    assert result.stderr.splitlines() == [
        *bad["errors"],
        "3 scenarios: 2 agreed, 0 no deal, 1 refused",
    ]
    assert [line[:14] for line in run(path).stdout.splitlines()] == [
        "line 1: agreed",
        "line 4: agreed",
    ]


def test_a_long_batch_tells_of_its_progress_sparingly(tmp_path, monkeypatch):
    clock = SimpleNamespace(monotonic=itertools.count(step=0.25).__next__)
    monkeypatch.setattr("comity.cli.run.time", clock)
    result = run(batch(tmp_path, [VECTORS[0]] * 20), "--json")
    assert result.stderr.splitlines() == [
        "4 scenarios so far, in 1 s",
        "8 scenarios so far, in 2 s",
        "16 scenarios so far, in 4 s",
        "20 scenarios: 20 agreed, 0 no deal, 0 refused",
    ]


def test_a_log_holds_each_negotiation_and_is_not_overwritten_unasked(tmp_path):
    path, log = batch(tmp_path, [VECTORS[0]] * 2), tmp_path / "log.jsonl"
    assert run(path, "--log", log).exit_code == 0
    written = log.read_text()
    assert {json.loads(line)["negotiation"] for line in written.splitlines()} == {
        "local-1",
        "local-2",
    }
    refused = run(RENEWAL, "--log", log)
    assert (refused.exit_code, log.read_text()) == (2, written)
    assert "--overwrite" in refused.stderr
    assert run(RENEWAL, "--log", log, "--overwrite").exit_code == 0
    assert "SaaS renewal" in log.read_text()


def test_a_log_never_replaces_the_input(tmp_path):
    path = batch(tmp_path, VECTORS[:1])
    before = path.read_bytes()
    assert run(path, "--log", path, "--overwrite").exit_code == 2
    assert path.read_bytes() == before


def test_a_report_is_written_for_a_no_deal_too_and_names_overrides(tmp_path):
    page = tmp_path / "r.html"
    result = run(EXAMPLES / "red-lines.yaml", "--report", page, "--set", "max_rounds=7")
    assert result.exit_code == 3
    assert "max_rounds=7" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(("party", "status"), [("Buyer", 0), ("buyr", 2)])
def test_a_report_for_a_party_needs_a_party_of_the_deal(tmp_path, party, status):
    page = tmp_path / "r.html"
    assert run(RENEWAL, "--report", page, "--party", party).exit_code == status
    assert page.exists() == (status == 0)


def test_a_run_in_process_loads_nothing_of_kafka_whatever_the_environment_says():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMITY[1:], "run", RENEWAL],
        env={**os.environ, "COMITY_KAFKA": "127.0.0.1:1"},
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "comity_engine.journal.story" in imported
    assert not imported & {"faust", "aiokafka", "asyncio", "jinja2", "numpy", "structlog"}


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_survives_a_console_that_is_not_utf_8(tmp_path, encoding):
    done = subprocess.run(
        [*COMITY, "run", saved(tmp_path, SCENARIO + "title: 価格")],
        env={**os.environ, "PYTHONIOENCODING": encoding},
        capture_output=True,
        check=True,
    )
    assert b"Satisfaction" in done.stdout


def test_a_closed_pipe_is_quiet(tmp_path):
    arguments = [*COMITY, "run", "--json", batch(tmp_path, VECTORS * 3)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"{")
        process.stdout.close()
        assert [line for line in process.stderr if b"so far" not in line] == []


def test_a_run_with_no_result_leaves_no_empty_log(tmp_path):
    log = tmp_path / "log.jsonl"
    assert run(batch(tmp_path, ["{"]), "--log", log).exit_code == 2
    assert not log.exists()


@pytest.mark.parametrize("name", ["run", "replay"])
def test_a_closed_pipe_does_not_lose_the_report(tmp_path, name):
    source, page = batch(tmp_path, VECTORS[:7]), tmp_path / "r.html"
    if name == "replay":
        run(source, "--log", source := tmp_path / "log")
    reading, writing = os.pipe()
    os.close(reading)
    for errors in subprocess.PIPE, writing:
        page.unlink(missing_ok=True)
        arguments = [*COMITY, name, source, "--report", page]
        done = subprocess.run(arguments, stdout=writing, stderr=errors, check=True)
        assert b"Error" not in (done.stderr or b"")
        assert "<h1>7 negotiations" in page.read_text("utf-8")
    os.close(writing)


def test_a_report_that_is_not_named_as_a_web_page_is_refused(tmp_path):
    result = run(RENEWAL, "--report", tmp_path / "x.pdf", "--log", tmp_path / "log")
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert "x.pdf: a report is a web page" in result.stderr


def test_people_get_amounts_and_filled_in_wording_and_programs_plain_terms(tmp_path):
    scenario = haggle(buyer={"prefer": 3750, "max": 4000}, vendor={"prefer": 3750})
    scenario["clauses"][0].update(max=5000, step=0.01, unit="EUR", text="It costs {price}.")
    file = saved(tmp_path, json.dumps(scenario), "s.json")
    shown = " ".join(run(file, "--compare").stdout.split())
    assert "Terms price 3,750.00 EUR Wording price It costs 3,750.00 EUR." in shown
    assert "maxmin price 3,750.00 EUR 3,750.00 EUR 3,750.00 EUR" in shown
    assert "price=3,750.00 EUR" in run(batch(tmp_path, [json.dumps(scenario)])).stdout
    assert json.loads(run(file, "--json").stdout)["terms"] == {"price": "3750"}


def test_conflicting_requirements_are_named_with_their_owners(tmp_path):
    result = run(saved(tmp_path, json.dumps(order(budget=105_000)), "s.json"))
    assert result.exit_code == 3
    assert "buyer requires `price * seats * 18 <= 105000`" in result.stdout
