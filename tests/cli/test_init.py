from click.testing import CliRunner

import comity
from comity.cli.main import main


def test_the_example_negotiates_and_its_separate_files_match_it(tmp_path):
    folder = tmp_path / "new" / "deal"
    result = CliRunner().invoke(main, ["init", str(folder)])
    assert "comity run scenario.yaml" in result.stdout
    scenario = comity.load(folder / "scenario.yaml")
    assert comity.negotiate(scenario).status == "agreed"
    assert comity.load_deal(folder / "deal.yaml") == scenario.deal
    for party, playbook in scenario.playbooks.items():
        assert comity.load_playbook(folder / f"{party}.yaml") == playbook
    for path in folder.glob("*.yaml"):
        assert (folder / path.read_text().splitlines()[0].partition("$schema=")[2]).is_file()


def test_nothing_is_written_if_one_file_exists(tmp_path):
    mine = tmp_path / "vendor.yaml"
    mine.write_text("mine")
    result = CliRunner().invoke(main, ["init", str(tmp_path)])
    assert result.exit_code == 2
    assert "vendor.yaml: exists already" in result.stderr
    assert (list(tmp_path.iterdir()), mine.read_text()) == ([mine], "mine")
