import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from comity.cli.main import main
from tests.files.samples import changed, saved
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
