import pytest
from click.testing import CliRunner

import comity
from comity.cli.main import main
from tests.importers import dealroom_files, genius_files
from tests.importers.dealroom_files import entry


def run(*arguments):
    return CliRunner().invoke(main, ["import", *map(str, arguments)])


def negotiated(result, folder):
    assert result.exit_code == 0
    (folder / "imported.yaml").write_bytes(result.stdout_bytes)
    return comity.negotiate(folder / "imported.yaml")


@pytest.fixture
def clauses(tmp_path):
    return dealroom_files.write(tmp_path / "clauses.json", dealroom_files.studio())


def test_a_genius_import_runs_to_the_fairest_deal(tmp_path):
    outcome = negotiated(run("genius", genius_files.write(tmp_path, genius_files.PICNIC)), tmp_path)
    assert outcome.terms == {"Place": "Beach", "Hours": "3"}
    assert outcome.satisfaction == {"guest": 75, "host": 65}


def test_a_dealroom_import_runs_and_its_notes_go_to_standard_error(tmp_path, clauses):
    options = ["--parties", "owner,hirer", "--language", "es", "--law", "WALES"]
    for party, option in ("hirer", "no"), ("owner", "two"):
        book = dealroom_files.write(tmp_path / party, {"entries": [entry("deposit", option)]})
        options += ["--playbook", f"{party}={book}"]
    result = run("dealroom", clauses, *options)
    assert negotiated(result, tmp_path).terms == {"deposit": "1.10", "keys": "desk"}
    assert "Sin depósito." in result.stdout
    assert "note: left out, as optional" in result.stderr


def test_printed_blank_playbooks_do_not_run(tmp_path, clauses):
    with pytest.raises(comity.BadInput, match="prefer: is missing"):
        negotiated(run("dealroom", clauses, "--blank-playbooks"), tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--playbook", "ours.json"], "needs an ="),
        (["--playbook", "a=x", "--playbook", "a=y"], "given twice"),
        (["--playbook", "a=absent.json"], "absent.json: cannot be read"),
    ],
)
def test_bad_input_prints_no_yaml_and_exits_with_2(clauses, options, message):
    result = run("dealroom", clauses, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
