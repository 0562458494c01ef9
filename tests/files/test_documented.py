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
    text = first_block("rules.md", "yaml")

    def outcome(claim):
        return comity.negotiate(saved(tmp_path, changed("prefer: 600", claim, text=text)))

    assert outcome("prefer: 600").satisfaction == {"client": 33.33, "agency": 33.33}
    claims = "prefer: 600", "prefer: 0", "prefer: 600, firmness: 5"
    assert [outcome(claim).terms["rate"] for claim in claims] == ["800", "800", "820"]


def test_the_example_of_requirements(tmp_path):
    terms = comity.negotiate(saved(tmp_path, first_block("requirements.md", "yaml"))).terms
    shown = ", ".join(f"{clause} {term}" for clause, term in terms.items())
    assert shown in (Path(__file__).parents[2] / "docs/requirements.md").read_text("utf-8")


def test_the_example_file_and_its_errors(tmp_path):
    text = first_block("files.md", "yaml")
    assert comity.negotiate(saved(tmp_path, text)).status == "agreed"
    spoiled = changed(
        "330, max: 400, firmness", "331, max: 400, firmnes", ": Kia", ": Kai", text=text
    )
    assert (
        errors(saved(tmp_path, spoiled, "lease.yaml")) == first_block("files.md", "").splitlines()
    )
