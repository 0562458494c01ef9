import csv
import io
import json
import tempfile
import tracemalloc

import pytest
from click.testing import CliRunner

import comity
from comity.audit.api import replay
from comity.cli.main import main
from comity.embedded import play
from tests.audit.logs import SCENARIO, edited, generous, journal, published, saved

LINES = journal()
TEXT = b"\n".join(LINES).decode() + "\n"


def run(*arguments, input=TEXT):
    return CliRunner().invoke(main, ["replay", *arguments], input=input, catch_exceptions=False)


def test_a_whole_log_is_verified_and_explained(tmp_path):
    result = run(saved(tmp_path / "log", LINES))
    assert result.exit_code == 0
    assert "Boat hire" in result.stdout
    assert "Verified 1 negotiation" in result.stdout


def test_damage_is_named_with_what_the_line_says_and_should_say(tmp_path):
    forged = edited(LINES, 2, lambda entry: entry["decision"]["asks"][0].update(party="crew"))
    result = run(saved(tmp_path / "log", forged))
    assert result.exit_code == 4
    assert "log: line 3: negotiation 'hire-1'" in result.stdout
    assert 'decision.asks.0.party says: "crew"' in result.stdout
    assert 'decision.asks.0.party should say: "yard"' in result.stdout


def test_an_unfinished_log_is_never_called_verified():
    cut = b"\n".join(LINES[:-1])
    assert run("-", input=cut).exit_code == 4
    allowed = run("-", "--allow-open", input=cut)
    assert allowed.exit_code == 0
    assert "unfinished" in allowed.stdout
    assert "verified" not in allowed.stdout.lower()


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        b"\n" + TEXT.replace("\n", "\n \n").encode(),
        TEXT.rstrip().encode(),
    ],
    ids=["crlf", "bom", "powershell", "blank lines", "no last line end"],
)
def test_a_log_verifies_however_it_was_saved(content):
    assert run("-", "--json", input=content).stdout == run("-", "--json").stdout


def test_lines_are_counted_as_an_editor_counts_them():
    assert "line 7:" in run("-", input=b"\r\n\r\n".join(LINES[:3] + LINES[4:])).stdout


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_an_open_file_is_read_and_left_open(tmp_path, mode):
    saved(tmp_path / "log", LINES)
    with (tmp_path / "log").open(mode) as file:
        assert replay(file).ok
        assert not file.closed


def test_json_is_the_outcome_with_its_verdict():
    (line,) = run("-", "--json").stdout.splitlines()
    expected = comity.negotiate(SCENARIO, id="hire-1").model_dump(mode="json")
    assert json.loads(line).items() >= (expected | {"verdict": "verified"}).items()


def test_a_missing_negotiation_is_placed_in_the_agreements(tmp_path):
    listed = saved(tmp_path / "watched", [published(LINES), published(journal("hire-2"))])
    result = run("-", "--agreements", listed)
    assert result.exit_code == 4
    assert "watched: line 2: negotiation 'hire-2'" in result.stdout


def test_one_negotiation_can_be_picked_from_many():
    log = b"\n".join(LINES[:-1] + journal("hire-2"))
    assert run("-", "--id", "hire-2", input=log).exit_code == 0
    assert "no negotiation 'hire-3'" in run("-", "--id", "hire-3", input=log).stderr


def test_what_if_shows_both_sides_and_whose_answers_were_used(tmp_path):
    assert "Every answer is the recorded one" in run("-", "--set", "max_rounds=1").stdout
    (tmp_path / "crew.yaml").write_text("positions: {fee: 380, damage: shared, port: Vigo}")
    shown = run("-", "--playbook", f"crew={tmp_path / 'crew.yaml'}").stdout
    fee = comity.negotiate(SCENARIO).terms["fee"]
    assert f"fee {fee} EUR a day 380 EUR a day changed" in " ".join(shown.split())
    assert "yard from round 1" in " ".join(shown.split())


def test_what_if_sums_many_negotiations_up():
    log = b"\n".join(LINES + journal("hire-2", {"crew": generous}))
    assert "of 2 negotiations would have" in run("-", "--set", "max_rounds=0", input=log).stdout


def test_until_shows_the_offers_of_that_round():
    assert "340 to 400" in run("-", "--until", "1").stdout
    assert json.loads(run("-", "--until", "1", "--json").stdout)["state"]["round"] == 1


def hostile_log():
    clauses = [{"id": "=1+1", "options": ["@SUM(A1)"]}, {"id": "\x1b[2J", "min": -5, "max": 5}]
    book = {"positions": {"=1+1": "@SUM(A1)", "\x1b[2J": -5}}
    parties = ["+a", " -b"]
    scenario = {"parties": parties, "clauses": clauses, "playbooks": dict.fromkeys(parties, book)}
    return b"\n".join(play(comity.load(scenario), id="=cmd()").journal("salt"))


def test_formulas_stay_text_in_the_csv_and_numbers_stay_numbers():
    shown = run("-", "--csv", "--set", "max_rounds=0", input=hostile_log()).stdout
    rows = list(csv.reader(io.StringIO(shown)))
    assert rows[0] == ["negotiation", "verdict", "measure", "name", "recorded", "what_if"]
    assert ["'=cmd()", "verified", "term", "'=1+1", "'@SUM(A1)", "'@SUM(A1)"] in rows
    assert {"'+a", "' -b", "-5"} <= {cell for row in rows for cell in row}


@pytest.mark.parametrize("options", ["", "--csv", "--json", "--until 0", "--set max_rounds=0"])
def test_a_terminal_is_sent_no_escape_from_the_log(options):
    result = CliRunner().invoke(main, ["replay", "-", *options.split()], hostile_log(), color=True)
    assert "[2J" in result.stdout
    assert "\x1b[2J" not in result.stdout


def test_a_report_is_written_only_for_a_log_that_verifies(tmp_path):
    page = tmp_path / "page.html"
    assert run("-", "--report", str(page), input=TEXT[:-9]).exit_code == 4
    assert not list(tmp_path.iterdir())
    assert run("-", "--report", str(page), "--party", "crew").exit_code == 0
    assert "Boat hire" in page.read_text()


def test_the_report_of_a_what_if_says_that_it_is_one(tmp_path):
    run("-", "--report", str(tmp_path / "page.html"), "--set", "max_rounds=0")
    assert "not what was agreed" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere.jsonl", "nowhere.jsonl: cannot be read"),
        ("- --agreements nowhere.jsonl", "nowhere.jsonl: cannot be read"),
        ("- --agreements -", "only one"),
        ("- --json --csv", "cannot go together"),
        ("- --party crew", "needs --report"),
        ("- --playbook crew", "needs an ="),
        ("- --set max_rounds=many", "not a number"),
    ],
)
def test_bad_input_has_status_2_and_a_cause(arguments, cause):
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_memory_stays_flat_at_ten_times_the_log(tmp_path):
    def peak(count):
        journals = [journal(f"hire-{number}") for number in range(count)]
        log = saved(tmp_path / "log", [line for lines in journals for line in lines])
        listed = saved(tmp_path / "watched", map(published, journals))
        tracemalloc.start()
        try:
            assert replay(log, agreements=listed, settings={"max_rounds": 1}).ok
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(5)  # loads what is loaded only once
    assert peak(600) < 1.5 * peak(60)


def test_a_log_may_be_any_open_text_file():
    with tempfile.NamedTemporaryFile("w+", encoding="utf-8") as wrapped:
        wrapped.write(TEXT)
        wrapped.seek(0)
        assert replay(wrapped).ok
