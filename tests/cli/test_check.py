import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from comity.cli.main import main
from tests.files.samples import changed, saved
from tests.report.stories import haggle, order
from tests.vectors import VECTORS

EXAMPLES = Path(__file__).parents[2] / "examples"
DEAL, PLAYBOOK = EXAMPLES / "consortium" / "deal.yaml", EXAMPLES / "consortium" / "utility.yaml"


def check(*arguments):
    return CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ([DEAL], "a valid deal, with 5 parties and 6 clauses"),
        ([EXAMPLES / "red-lines.yaml"], "a valid scenario"),
        ([PLAYBOOK], "add --deal"),
        ([PLAYBOOK, "--deal", DEAL], "a valid playbook"),
    ],
)
def test_a_valid_file_is_called_what_it_is(arguments, verdict):
    result = check(*arguments)
    assert result.exit_code == 0
    assert verdict in result.stdout


def test_a_playbook_is_held_to_its_deal_and_later_files_are_still_checked(tmp_path):
    text = changed("licensed", "licenced", "firmness: 2", "firmness: 7", text=PLAYBOOK.read_text())
    result = check(saved(tmp_path, text), PLAYBOOK, "--deal", DEAL)
    first, second = result.stderr.splitlines()
    assert result.exit_code == 2
    assert "s.yaml:5: positions.patents.prefer: 'licenced' is not a known option" in first
    assert "s.yaml:7: positions.voting.firmness: '7' must be at most 5" in second
    assert "utility.yaml: a valid playbook" in result.stdout


def test_a_batch_is_checked_line_by_line(tmp_path):
    line = json.dumps(VECTORS[0]["scenario"]) + "\n"
    assert "a valid batch of 2" in check(saved(tmp_path, line * 2, "b.jsonl")).stdout
    result = check(saved(tmp_path, f"{line}[]\n{line}", "b.jsonl"))
    assert result.exit_code == 2
    assert "b.jsonl:2: " in result.stderr


def test_a_name_that_the_terminal_cannot_show_is_spelled_out(tmp_path):
    file = saved(tmp_path, DEAL.read_text(encoding="utf-8"), "英.yaml")
    result = CliRunner(charset="cp1252").invoke(main, ["check", str(file)])
    assert result.exit_code == 0
    assert "\\u82f1.yaml: a valid deal" in result.stdout


def written(folder, name, *contents):
    return saved(folder, "\n".join(map(json.dumps, contents)), name)


def deal_of(scenario, **changes):
    return {field: part for field, part in scenario.items() if field != "playbooks"} | changes


def test_a_scenarios_conflict_is_told_with_its_owners_and_limits(tmp_path):
    assert check(written(tmp_path, "s.json", order())).exit_code == 0
    result = check(written(tmp_path, "s.json", order(budget=105_000)))
    assert result.exit_code == 3
    assert result.stdout.splitlines()[0].endswith("but no deal is possible")
    assert result.stdout.splitlines()[2:] == [
        "  - buyer requires `price * seats * 18 <= 105000`.",
        "  - On price, seller will accept nothing below 43.00 EUR.",
        "  - On seats, buyer will accept nothing below 140.",
    ]


def test_a_deals_public_requirements_are_checked_against_each_other(tmp_path):
    deal = deal_of(order(), require=["seats >= 150", "price > 41", "seats * price < 6000"])
    result = check(written(tmp_path, "d.json", deal))
    assert result.exit_code == 3
    assert "The deal requires `seats * price < 6000`" in result.stdout
    assert result.stdout.count("The deal requires") == 2


def test_a_playbook_is_checked_against_the_public_requirements_and_no_other_playbook(tmp_path):
    playbook = {"require": ["support != 'basic'"]} | order()["playbooks"]["seller"]
    playbook["positions"]["support"] = {"prefer": "none", "max": "basic"}
    file = written(tmp_path, "p.json", playbook)
    assert check(file, "--deal", written(tmp_path, "s.json", order(budget=1))).exit_code == 0
    deal = written(tmp_path, "d.json", deal_of(order(), require=["support != 'none'"]))
    result = check(file, "--deal", deal)
    assert result.exit_code == 3
    assert "the playbook requires `support != 'basic'`" in result.stdout
    assert "the limits of the playbook leave only 'none' and 'basic'" in result.stdout


def test_a_batch_names_its_conflicting_lines_and_bad_input_comes_first(tmp_path):
    batch = written(tmp_path, "b.jsonl", order(), order(budget=1))
    result = check(batch)
    assert result.exit_code == 3
    assert "b.jsonl:2: a valid scenario, but no deal is possible" in result.stdout
    assert check(tmp_path / "missing.yaml", batch).exit_code == 2
    assert check(written(tmp_path, "c.jsonl", order(budget=1), [])).exit_code == 2


def test_files_without_requirements_are_checked_without_the_solver_or_kafka():
    command = "from comity.cli.main import main; main()"
    files = DEAL, EXAMPLES / "red-lines.yaml"
    arguments = [sys.executable, "-X", "importtime", "-c", command, "check", *files]
    imported = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert "comity_engine.views.conflict" in imported
    assert [name for name in ("ortools", "aiokafka", "jinja2") if name in imported] == []


@pytest.mark.parametrize(
    ("setting", "most", "cause"),
    [
        ("join_timeout", 7_776_000, "may be 7776000 seconds, or 90 days, at most"),
        ("approval_timeout", 7_776_000, "may be 7776000 seconds, or 90 days, at most"),
        ("round_timeout", 604_799, "must be under 604800 seconds"),
    ],
)
def test_a_timeout_that_opening_refuses_is_refused_but_still_runs_in_process(
    tmp_path, setting, most, cause
):
    assert check(written(tmp_path, "s.json", haggle(**{setting: most}))).exit_code == 0
    scenario = haggle(**{setting: most + 1})
    file, log = written(tmp_path, "s.json", scenario), str(tmp_path / "log")
    for result in check(file), check(written(tmp_path, "b.jsonl", scenario)):
        assert result.exit_code == 2
        assert f":1: settings.{setting}: {cause}" in result.stderr
    assert CliRunner().invoke(main, ["run", str(file), "--log", log]).exit_code == 0
    assert CliRunner().invoke(main, ["replay", log]).exit_code == 0
