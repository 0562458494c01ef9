import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import comity
from tests.rig.callers import fresh
from tests.rig.jose import install_packages
from tests.rig.outsider import read_values
from tests.rig.parties import DEAL, PLAYBOOKS

EXAMPLE = Path(__file__).parents[3] / "examples" / "typescript-agent"


@pytest.fixture(scope="module")
def agent(table, tmp_path_factory):
    """Built as its users build it, in a copy of its folder."""
    install_packages(EXAMPLE)
    folder = tmp_path_factory.mktemp("typescript")
    for name in "agent.ts", "package.json", "tsconfig.json":
        shutil.copy(EXAMPLE / name, folder)
    (folder / "node_modules").symlink_to(EXAMPLE / "node_modules")
    own = {"COMITY_GATEWAY": table.gateway.url, "COMITY_TOKEN": table.vendor.token}
    options = {"cwd": folder, "env": os.environ | own, "stdout": subprocess.PIPE, "text": True}
    built = subprocess.run(["npm", "run", "--no-update-notifier", "build"], **options)
    assert built.returncode == 0, built.stdout
    with subprocess.Popen(["node", "agent.js", table.buyer.name], **options) as process:
        yield process
        process.kill()


def test_it_goes_through_rounds_and_a_draft_to_the_deal_that_a_python_agent_gets(table, agent):
    playbooks = PLAYBOOKS | {"vendor": {"positions": {"price": {"prefer": 116, "min": 90}}}}
    expected = comity.negotiate(DEAL | {"playbooks": playbooks})
    id = table.open(id=fresh("Bestellung/Zürich"))

    table.buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()

    assert json.loads(agent.stdout.readline()) == {
        "id": id,
        "answer": "accept",
        "terms": expected.terms,
    }
    result = table.buyer.result(id)
    assert (result["terms"], result["rounds"]) == (expected.terms, expected.rounds)
    commands = read_values(table.deployment.kafka, table.deployment.topic("proposals"), id)
    assert {"type": "propose", "party": "vendor"} in [
        {name: each.get(name) for name in ("type", "party")} for each in commands
    ]
    assert table.buyer.read(id, "/certificate")["consent"]["vendor"]["how"] == "accepted"


@pytest.mark.parametrize("clause", [{"id": "rent", "max": 120}, {"id": "price", "max": 85}])
def test_it_declines_a_deal_that_its_playbook_is_not_for(table, agent, clause):
    result = table.buyer.result(table.open(DEAL | {"clauses": [clause | {"min": 80}]}))

    assert (result["reason"], result["by"]) == ("declined", ["vendor"])


def test_it_has_no_way_around_the_generated_types():
    code = re.sub(r"//.*|/\*.*|^import .*", "", (EXAMPLE / "agent.ts").read_text(), flags=re.M)

    assert not re.findall(r"\b(?:any|as|unknown)\b|\w!\W", code)
    assert "@ts-" not in (EXAMPLE / "agent.ts").read_text()


def test_no_field_has_a_default_for_which_a_generator_would_promise_that_it_is_there(table):
    schemas = table.buyer.get("/openapi.json").json()["components"]["schemas"]

    assert "signatures" not in table.buyer.read(table.open())["deal"]["settings"]
    for name, schema in schemas.items():
        assert not any("default" in each for each in schema.get("properties", {}).values()), name
