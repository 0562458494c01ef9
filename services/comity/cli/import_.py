"""`comity import`"""

from collections.abc import Mapping
from pathlib import Path

import click

from comity.cli.options import pairs


@click.group("import")
def command() -> None:
    """Print another program's files as a deal or scenario."""


def _note(note: str) -> None:
    click.echo(f"note: {note}", err=True)


def _print(imported: Mapping[str, object]) -> None:
    from comity.importers.yaml_text import yaml_text

    # As bytes, so that a redirected file is UTF-8 whatever the console's encoding.
    click.echo(yaml_text(imported).encode(), nl=False)


@command.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=Path)
def genius(files: tuple[Path, ...]) -> None:
    """Print a Genius domain and its profiles as a scenario.

    Give the files, or their folder, in any order. Each profile becomes a party, named after its
    file. GeniusWeb's JSON profiles need no domain file.
    """
    from comity.importers.genius import read_genius

    _print(read_genius(files, note=_note))


@command.command()
@click.argument("file", type=Path)
@click.option(
    "--parties",
    metavar="A,B",
    help="Names for Dealroom's party A and party B.  [default: as in --playbook, or "
    "party-a,party-b]",
)
@click.option(
    "--playbook",
    "playbooks",
    multiple=True,
    metavar="PARTY=FILE",
    help="A party's agent playbook. Without --parties, give party A's first.",
)
@click.option("--blank-playbooks", is_flag=True, help="Add playbooks to fill in.")
@click.option("--language", metavar="CODE", help="The language of the texts.  [default: en]")
@click.option(
    "--law",
    metavar="NAME",
    help="Leave out the options that this governing law rules out.  [default: the playbooks']",
)
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="ID=MIN..MAX[/STEP]",
    help="Negotiate this parameter, from the parameters.json beside FILE, as a number or a date.",
)
def dealroom(
    file: Path,
    parties: str | None,
    playbooks: tuple[str, ...],
    blank_playbooks: bool,
    language: str | None,
    law: str | None,
    ranges: tuple[str, ...],
) -> None:
    """Print a Dealroom clauses.json as a deal, or with playbooks as a scenario."""
    from comity.importers.dealroom import read_dealroom

    _print(
        read_dealroom(
            file,
            playbooks=pairs("--playbook", playbooks, first=True),
            parties=None if parties is None else parties.split(","),
            language=language,
            law=law,
            ranges=pairs("--range", ranges),
            blank_playbooks=blank_playbooks,
            note=_note,
        )
    )
