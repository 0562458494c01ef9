import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from comity_contracts.schemas import file_schemas, published
from tests.vectors import VECTORS

ROOT = Path(__file__).parents[2]


def validator(kind):
    schema = json.loads(file_schemas()[f"{kind}.schema.json"])
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_published_contracts_are_not_stale():
    folder = ROOT / "contracts"
    committed = {
        path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8")
        for path in folder.rglob("*.json")
    }
    assert committed == published(), "run: python -m comity_contracts.schemas"


@pytest.mark.parametrize(
    "name",
    ["saas-renewal", "red-lines", "consortium", "consortium/deal", "consortium/startup"],
)
def test_an_example_fits_the_schema_that_it_names(name):
    path = ROOT / "examples" / f"{name}.yaml"
    text = path.read_text(encoding="utf-8")
    named = path.parent / text.splitlines()[0].partition("$schema=")[2]
    Draft202012Validator(json.loads(named.read_bytes())).validate(yaml.safe_load(text))


def test_the_vectors_fit_the_scenario_schema():
    scenarios = validator("scenario")
    for vector in VECTORS[:60]:
        scenarios.validate(vector["scenario"])


@pytest.mark.parametrize("position", [{"prefr": 1}, {"prefer": 1, "firmness": 6}, [1]])
def test_a_faulty_position_does_not_fit(position):
    assert not validator("playbook").is_valid({"positions": {"price": position}})


def test_every_field_has_a_description_for_editors():
    for schema in map(json.loads, file_schemas().values()):
        for model in schema, *schema["$defs"].values():
            assert [
                name for name, field in model["properties"].items() if "description" not in field
            ] == []
