"""`comity init`"""

import os
import shlex
from importlib.resources import files
from pathlib import Path
from textwrap import indent

import click

from comity.files.document import writing
from comity_contracts.problems import BadInput, Problem, visible
from comity_contracts.schemas import file_schemas

_PARTIES = ("buyer", "vendor")

_NEXT = """\
Wrote an example:
  scenario.yaml            a deal with both playbooks, to negotiate in one process
  deal.yaml                the same deal, to share between the parties
  buyer.yaml, vendor.yaml  each party's sealed playbook
  .schemas/                what lets an editor complete and check them

Negotiate it:
  {cd}comity run scenario.yaml

Or on Kafka, with each of these in a terminal of its own:
  comity up
  comity agent deal.yaml --party buyer --playbook buyer.yaml
  comity agent deal.yaml --party vendor --playbook vendor.yaml
  comity open deal.yaml --wait"""


@click.command("init")
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path)
)
def command(folder: Path) -> None:
    """Write an example to start from. Nothing is overwritten."""
    texts = {folder / name: text for name, text in _example().items()}
    if taken := [path for path in texts if os.path.lexists(path) and path.suffix == ".yaml"]:
        cause = "exists already, so nothing was written; name another folder"
        raise BadInput([Problem((), cause, source=visible(str(path))) for path in taken])
    with writing(str(folder)):
        (folder / ".schemas").mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            if not os.path.lexists(path):
                with path.open("x", encoding="utf-8") as file:
                    file.write(text)
    cd = "" if folder == Path() else f"cd {visible(shlex.quote(str(folder)))}\n  "
    click.echo(_NEXT.format(cd=cd))


def _example() -> dict[str, str]:
    deal = _starter("deal")
    playbooks = "".join(f"  {party}:\n{indent(_starter(party), '    ')}" for party in _PARTIES)
    return {
        "scenario.yaml": _with_schema("scenario", f"{deal}\nplaybooks:\n{playbooks}"),
        "deal.yaml": _with_schema("deal", deal),
        **{f"{party}.yaml": _with_schema("playbook", _starter(party)) for party in _PARTIES},
        **{f".schemas/{name}": text for name, text in file_schemas().items()},
    }


def _starter(name: str) -> str:
    return (files("comity.files") / "starter" / f"{name}.yaml").read_text(encoding="utf-8")


def _with_schema(kind: str, text: str) -> str:
    return f"# yaml-language-server: $schema=.schemas/{kind}.schema.json\n{text}"
