import asyncio
import json
import subprocess
import sys
from importlib.metadata import requires

import pytest
from mcp import Client, StdioServerParameters

import comity
from comity.gateway.mcp.scenarios import server
from tests.rig.parties import DEAL, PLAYBOOKS


async def said(client, tool, *, is_error=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == is_error, result.content
    return result.content[0].text


async def test_an_assistant_learns_the_format_and_negotiates_compares_and_explains(tmp_path):
    program = StdioServerParameters(command=sys.executable, args=["-m", "comity", "mcp"])
    async with Client(program) as ai:
        guide = await said(ai, "describe_format")
        example = guide.partition("An example:")[2].partition("The JSON Schema:")[0]
        example = example.replace("Supply contract", "Lieferung für 東京")
        outcome, compared, explained = await asyncio.gather(
            said(ai, "negotiate", scenario=example, settings={"max_rounds": 0}),
            said(ai, "compare", scenario=example),
            said(ai, "explain", scenario=example),
        )

    (file := tmp_path / "example.yaml").write_text(example)
    expected = comity.negotiate(file, settings={"max_rounds": 0})
    assert json.loads(outcome) == expected.model_dump(mode="json")
    assert json.loads(compared)["comparison"].keys() == {"stake", "pareto", "maxmin"}
    assert explained.startswith("Lieferung für 東京\nAgreed")


async def test_a_fault_has_its_place_and_no_deal_is_no_error():
    apart = {party: {"positions": {"price": {"prefer": 90, "max": 90}}} for party in PLAYBOOKS}
    apart["vendor"] = {"positions": {"price": {"prefer": 110, "min": 100}}}
    off_grid = "positions:\n  price: {prefer: 84.3}\n"

    async with Client(server) as ai:
        syntax, grid, outcome = await asyncio.gather(
            said(ai, "check", text="parties: [a, b]\nclauses: a: b\n", is_error=True),
            said(ai, "check", text=off_grid, deal=json.dumps(DEAL), is_error=True),
            said(ai, "negotiate", scenario=json.dumps(DEAL | {"playbooks": apart})),
        )

    assert "text:2: is not valid YAML at column 11" in syntax
    assert "text:2: positions.price.prefer: 84.3" in grid
    assert json.loads(outcome)["reason"] == "limits"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--help"], 0, "Let an assistant"),
        (["run", "examples/saas-renewal.yaml"], 0, "Agreed"),
        (["mcp"], 2, 'pip install ".[mcp]"'),
    ],
)
def test_no_command_but_mcp_loads_an_extra_and_that_says_how_to_get_it(arguments, status, words):
    program = "import sys; sys.modules.update(mcp=None, a2a=None); import comity.cli.main as m"
    command = [sys.executable, "-c", f"{program}; m.main()", *arguments]

    ended = subprocess.run(command, capture_output=True, text=True)

    assert (ended.returncode, words in ended.stdout + ended.stderr) == (status, True)


def test_the_sdks_are_no_part_of_the_base_install():
    sdks = [each for each in requires("comity") if each.startswith(("mcp", "a2a"))]

    assert sorted(each.partition("; ")[2] for each in sdks) == ["extra == 'a2a'", "extra == 'mcp'"]
