import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from comity.gateway.app import gateway_app
from comity.gateway.http.openapi import complete_openapi
from comity_contracts.commands import Extend
from tests.engine.drafts import answer
from tests.gateway.in_memory import InMemory, drafted, lines_of, next_event, until_closed
from tests.rig.callers import Caller

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"

# Most generated ids would name nothing, and get no further than a 404.
CONFIG = """
[dictionaries.ids]
values = {}

[parameters]
"path.id" = {{ dictionary = "ids", probability = 0.7 }}
"""


@pytest.mark.parametrize("who", ["operator", "vendor"])
def test_schemathesis_finds_no_server_error_and_no_undocumented_response(who, table, tmp_path):
    running, closed, draft = table.joined(strategy="manual"), table.joined(), table.drafted()
    table.buyer.result(closed)
    candidates = {"vendor": [table.vendor.name, "guest:ann"]}
    tender = table.open(agents={"buyer": table.buyer.name}, candidates=candidates)
    ids = json.dumps([running, closed, draft, tender])
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(ids))
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run"),
        f"{table.gateway.url}/openapi.json",
        *("--header", f"Authorization: Bearer {getattr(table, who).token}"),
        *("--checks", f"{CHECKS},response_schema_conformance"),
        *(
            "--exclude-path-regex",
            "/events$|^/v1/(inbox|agreements)$",
        ),  # they never end; test_reading.py has their faults
        *("--phases", os.environ.get("COMITY_TEST_FUZZ_PHASES", "fuzzing"), "--seed", "1"),
        *("--max-examples", os.environ.get("COMITY_TEST_FUZZ_EXAMPLES", "10")),
        *("--suppress-health-check", "all"),
    ]

    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
    assert "Tested: 25" in result.stdout
    assert table.gateway.events("request failed") == []


def test_every_operation_needs_a_token_and_every_reference_resolves(gateway):
    response = Caller(gateway).get("/openapi.json")
    document = response.json()

    for operations in document["paths"].values():
        assert all(each["security"] == [{"HTTPBearer": []}] for each in operations.values())
    named = {part.partition('"')[0] for part in response.text.split("#/components/schemas/")[1:]}
    assert named <= set(document["components"]["schemas"])
    assert "HTTPValidationError" not in named


@pytest.fixture(scope="module")
def document():
    return complete_openapi(gateway_app(InMemory()))


def check(document, schema, value):
    Draft202012Validator(schema | {"components": document["components"]}).validate(value)


def test_the_document_accepts_the_manuals_own_bodies_and_problem(document):
    manual = (Path(__file__).parents[2] / "docs/gateway.md").read_text()
    texts = re.findall(r"""(?:'|`|```json\n)(\{\s*"(?!pointer).*?\})\n?['`]""", manual, re.DOTALL)
    kinds = {"deal": "OpeningInput", "playbook": "JoiningInput", "round": "ProposalInput"}
    kinds |= {"draft": "AcceptanceInput", "seconds": "ExtendingInput", "guest": "GuestInput"}

    for body in map(json.loads, texts):
        name = kinds.get(next(iter(body)), "ProblemDocument")
        name = "CounteringInput" if "reopen" in body else name
        check(document, {"$ref": f"#/components/schemas/{name}"}, body)

    assert len(texts) == 13


def test_no_field_that_a_body_may_leave_out_has_a_default_that_makes_clients_require_it(document):
    schemas = document["components"]["schemas"]
    inputs = json.dumps([each for name, each in schemas.items() if name.endswith("Input")])

    assert '"default":' not in inputs
    assert schemas["JoiningInput"]["properties"]["strategy"]["x-default"] == "built_in"


async def test_every_event_fits_the_schema_of_its_stream(document):
    story = drafted()
    story.take(Extend(seconds=1, id="more"))
    for party in "buyer", "vendor":
        answer(story, party, "accept")
    gateway = InMemory().read(lines := lines_of(story))
    entries = gateway.stream("0", reader="")
    events = await until_closed(gateway.stream("0"))
    events += [await next_event(entries) for _ in range(1 + len(lines))]
    content = document["paths"]["/v1/events"]["get"]["responses"]["200"]["content"]

    assert {each.type for each in events} >= {"query", "draft", "extended", "answered"}
    for event in events:
        check(document, content["text/event-stream"]["schema"], event.data)
