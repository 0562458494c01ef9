"""The tools of `comity mcp`. They take text and no path, so a model reads none of the user's files.

Each runs one of comity's commands in a folder of its own. So it says what the command says, and a
long search ends when its call is cancelled.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Annotated

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

_INSTRUCTIONS = """\
comity works out fair terms for a deal from each party's playbook. Call `describe_format`, write a \
scenario, mend it until `check` passes, and then `negotiate`, `compare` or `explain` it. Ask the \
user for red lines, and do not invent them. Nothing is saved or sent, and nobody is bound."""

_FORMAT = """\
A deal has `parties` and `clauses`, and is public. A playbook is one party's sealed position on \
every clause. A scenario is a deal with every party's playbook under `playbooks`. Each is YAML or \
JSON. Write numbers with no thousands separators, and quote text that has a `#`, a comma or a colon.

`require` ties clauses together, in the deal or sealed in a playbook:
  require:
    - price * seats <= 6000
    - {if: "payment == 'upfront'", then: price <= 46}
"""

_DONE_OR_NO_DEAL = 0, 3

Scenario = Annotated[str, Field(description="A deal with every party's playbook, as YAML or JSON.")]
Settings = Annotated[
    dict[str, str | int | float | bool] | None,
    Field(description='In place of the scenario\'s own, such as {"policy": "pareto"}.'),
]

server: MCPServer[None] = MCPServer(
    "comity",
    instructions=_INSTRUCTIONS,
    version=version("comity"),
    log_level="WARNING",  # below this, it logs each error's text, which may quote a playbook
)
_tool = server.tool(
    annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False
)


@_tool
async def describe_format() -> str:
    """How to write a deal, a playbook and a scenario: an example, and the schema of every field."""
    with _folder() as folder:
        await _comity(folder, ["init"])
        _, example = (folder / "scenario.yaml").read_text("utf-8").split("\n", 1)
        schema = json.loads((folder / ".schemas/scenario.schema.json").read_bytes())
    return f"{_FORMAT}\nAn example:\n\n{example}\nThe JSON Schema:\n\n{json.dumps(schema)}"


@_tool
async def check(
    text: Annotated[str, Field(description="A deal, a playbook or a scenario, as YAML or JSON.")],
    deal: Annotated[str, Field(description="For a playbook: the deal that it must fit.")] = "",
) -> str:
    """Lists every fault with its line and cause, and says if requirements rule out any deal."""
    with _folder(text=text, deal=deal) as folder:
        return await _comity(folder, ["check", "text", *(["--deal=deal"] if deal else [])])


@_tool
async def negotiate(scenario: Scenario, settings: Settings = None) -> str:
    """The outcome as JSON: the terms or why there is no deal, and each party's satisfaction."""
    return await _run(scenario, settings, "--json")


@_tool
async def compare(scenario: Scenario, settings: Settings = None) -> str:
    """The outcome as JSON, with what the policies stake, pareto and maxmin each give."""
    return await _run(scenario, settings, "--json", "--compare")


@_tool
async def explain(scenario: Scenario, settings: Settings = None) -> str:
    """For people: who conceded when, and why each clause fell as it did or there is no deal."""
    return await _run(scenario, settings)


async def _run(scenario: str, settings: Settings, *options: str) -> str:
    assignments = [f"--set={key}={value}" for key, value in (settings or {}).items()]
    with _folder(scenario=scenario) as folder:
        return await _comity(folder, ["run", "scenario", *options, *assignments])


@contextmanager
def _folder(**texts: str) -> Iterator[Path]:
    """Each file is named as its argument is, so that is what an error names."""
    with TemporaryDirectory(prefix="comity-") as name:
        for file, text in texts.items():
            Path(name, file).write_text(text, "utf-8", newline="")
        yield Path(name)


async def _comity(folder: Path, arguments: Sequence[str]) -> str:
    command = [sys.executable, "-X", "utf8", "-m", "comity", *arguments]
    ended = await anyio.run_process(command, stdin=DEVNULL, cwd=folder, check=False)
    if ended.returncode not in _DONE_OR_NO_DEAL:
        raise ToolError(ended.stderr.decode(errors="replace").strip())
    return ended.stdout.decode(errors="replace").strip()
