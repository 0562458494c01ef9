"""`comity import`"""

from pathlib import Path

import click


@click.group("import")
def command() -> None:
    """Print another program's files as a deal or scenario."""


def _note(note: str) -> None:
    click.echo(f"note: {note}", err=True)


@command.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=Path)
def genius(files: tuple[Path, ...]) -> None:
    """Print a Genius domain and its profiles as a scenario.

    Give the files, or their folder, in any order. Each profile becomes a party, named after its
    file.
    """
    from comity.importers.genius import read_genius
    from comity.importers.yaml_text import yaml_text

    # As bytes, so that a redirected file is UTF-8 whatever the console's encoding.
    click.echo(yaml_text(read_genius(files, note=_note)).encode(), nl=False)
