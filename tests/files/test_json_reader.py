import json

import pytest

import comity
from comity.files.json_reader import read_json
from comity.files.yaml_reader import read_yaml
from tests.files.samples import SCENARIO, changed, errors, saved

JSON = json.dumps(read_yaml(SCENARIO, "").data, indent="\t")


def line_with(text, part):
    return text[: text.index(part)].count("\n") + 1


def test_numbers_and_booleans_are_kept_as_typed():
    document = read_json('{"a": [1.10, 1e3, 0.1234567890123456789012, true, null]}', "")
    assert document.data == {"a": ["1.10", "1e3", "0.1234567890123456789012", "true", None]}


@pytest.mark.parametrize("name", ["s.json", "s.yaml", "s"])
def test_json_with_tabs_and_a_schema_is_read_under_any_name(tmp_path, name):
    text = JSON.replace("{", '{"$schema": "scenario.schema.json",', 1)
    assert comity.load(saved(tmp_path, text, name)) == comity.load(saved(tmp_path, SCENARIO))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_each_problem_has_its_line(tmp_path, line_end):
    text = changed('"step"', '"min": 80,\n"stpe"', '"Spain"\n\t\t\t]', '"Spain",\n[1]]', text=JSON)
    assert errors(saved(tmp_path, text.replace("\n", line_end), "s.json"))[:3] == [
        f"s.json:{line_with(text, 'stpe') - 1}: clauses.0.min: is repeated",
        f"s.json:{line_with(text, 'stpe')}: clauses.0.stpe: is not a known field; "
        "the nearest is 'step'",
        f"s.json:{line_with(text, '[1]')}: clauses.1.options.2.id: must be text",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [1,\n]}', "remove the comma"),
        ('{\n// note\n"a": 1}', "JSON has no comments"),
        ('{"a": 1}\n{"a": 2}', "in a file named .jsonl"),
        pytest.param('{"a":' * 100_000, "nested deeper", id="deep"),
        pytest.param(changed("Spain", "\\ud800", text=JSON), "not valid Unicode", id="surrogate"),
        pytest.param(changed('"80"', "NaN", text=JSON), "'NaN' is not a number", id="nan"),
    ],
)
def test_a_fault_is_refused_with_its_cause(tmp_path, text, cause):
    assert cause in errors(saved(tmp_path, text, "s.json"))[0]
