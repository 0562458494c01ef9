"""The examples in the manual give what the manual says."""

import re
from pathlib import Path

import comity
from tests.files.samples import changed, errors, saved


def first_block(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", text)
    return next(block for kind, block in blocks if kind == language)


def test_the_worked_example_of_the_rules(tmp_path):
    outcome = comity.negotiate(saved(tmp_path, first_block("rules.md", "yaml")))
    assert (outcome.rounds, outcome.terms) == (5, {"rate": "840", "copyright": "client-owns"})
    assert outcome.satisfaction == {"client": 77.5, "agency": 63.75}


def test_the_example_file_and_its_errors(tmp_path):
    text = first_block("files.md", "yaml")
    assert comity.negotiate(saved(tmp_path, text)).status == "agreed"
    spoiled = changed(
        "330, max: 400, firmness", "331, max: 400, firmnes", ": Kia", ": Kai", text=text
    )
    assert (
        errors(saved(tmp_path, spoiled, "lease.yaml")) == first_block("files.md", "").splitlines()
    )
