"""`comity contract`"""

import sys
from pathlib import Path

import click

from comity.cli.status import ExitStatus
from comity_contracts.problems import visible

_PATH = click.Path(path_type=Path)


@click.command("contract")
@click.argument("file", type=_PATH)
@click.option("--out", type=_PATH, required=True, metavar="X.docx|X.html", help="Where to write.")
def command(file: Path, out: Path) -> None:
    """Write the neutral contract from the certificate in FILE, for Word or as a page."""
    from comity.consent.verification import verify
    from comity.report.contract_file import require_contract_path, write_contract

    require_contract_path(out, apart_from=file)
    found = verify(file)
    for problem in found.problems:
        click.echo(f"{visible(str(file))}: {problem.describe(private=True)}", err=True)
    if found.problems or not found.certificate:
        click.echo("No contract was written.", err=True)
        sys.exit(ExitStatus.UNVERIFIED if found.certificate else ExitStatus.BAD_INPUT)
    write_contract(found.certificate, out)
