from decimal import Decimal

import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import comity
from comity.importers.yaml_text import yaml_text
from comity_contracts.ids import fold

AWKWARD = ["no", "1.10", "null", "~", "<<", "2027-01-01", "1,5", "a: b", "Tier #2", "a - b", "'"]
pieces = st.sampled_from([*AWKWARD, " ", "\n", "\n- ", "\t", "\r", "\x85", "\xa0", "word " * 20])
texts = st.lists(pieces | st.text(max_size=3), max_size=6).map("".join)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(ids=st.lists(texts.filter(str.strip), min_size=2, max_size=3, unique_by=fold), text=texts)
@example(
    ids=["a", "-\xa0a", "a:\xa0b"], text="Either:\n  (i) " + "an indented line " * 20 + "ends."
)
def test_any_id_and_text_reads_back_the_same(tmp_path, ids, text):
    position = {"priority": Decimal("1E-20"), "scores": dict.fromkeys(ids, Decimal("12.5"))}
    scenario = {
        "title": text,
        "parties": ids,
        "clauses": [{"id": ids[0], "text": text, "ordered": False, "options": ids}],
        "playbooks": {party: {"positions": {ids[0]: position}} for party in ids},
    }
    path = tmp_path / "scenario.yaml"
    path.write_bytes(yaml_text(scenario).encode())
    assert comity.load(path) == comity.load(scenario)
    assert yaml.safe_load(path.read_bytes())["clauses"] == scenario["clauses"]


def test_legal_text_is_written_as_a_block():
    lines = yaml_text({"text": "The hirer pays: all of it. " * 8 + "Always.", "note": "a\nb"})
    assert lines.startswith("text: >-\n  The hirer pays: all of it.")
    assert lines.endswith("note: |-\n  a\n  b\n")
    assert max(map(len, lines.splitlines())) < 110


def test_a_control_character_does_not_reach_the_terminal():
    assert yaml_text({"title": "\x1b[2J"}) == 'title: "\\e[2J"\n'


def test_text_too_large_to_read_back_is_refused():
    with pytest.raises(comity.BadInput, match="8 MiB"):
        yaml_text({"text": "é" * 2**22})
