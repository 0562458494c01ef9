"""`comity check`"""

import sys
from pathlib import Path

import click

from comity.cli.status import ExitStatus
from comity.files.load import load_any, load_deal, load_playbook, read_scenarios
from comity.files.read import is_batch
from comity.files.scenario import Scenario
from comity.report.sentences import counted
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, visible


@click.command("check")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--deal",
    "deal_file",
    type=click.Path(path_type=Path),
    metavar="DEAL",
    help="The deal that FILE, a playbook, must fit.",
)
def command(files: tuple[Path, ...], deal_file: Path | None) -> None:
    """Check a deal, a playbook, a scenario or a batch, without negotiating."""
    deal = load_deal(deal_file) if deal_file else None
    status = ExitStatus.DONE
    for file in files:
        try:
            if deal is not None:
                load_playbook(file, deal)
                verdict = f"a valid playbook for {deal_file}"
            else:
                verdict = _check_batch(file) if is_batch(file) else _check(file)
        except BadInput as error:
            click.echo(str(error), err=True)
            status = ExitStatus.BAD_INPUT
        else:
            click.echo(visible(f"{file}: {verdict}"))
    sys.exit(status)


def _check(file: Path) -> str:
    content = load_any(file)
    if isinstance(content, Playbook):
        return "a playbook of the right shape; add --deal DEAL to check it against its deal"
    kind = "scenario" if isinstance(content, Scenario) else "deal"
    size = f"{counted(len(content.parties), 'party')} and {counted(len(content.clauses), 'clause')}"
    return f"a valid {kind}, with {size}"


def _check_batch(file: Path) -> str:
    count = refused = 0
    for _, scenario in read_scenarios(file):
        count += 1
        if isinstance(scenario, BadInput):
            refused += 1
            click.echo(str(scenario), err=True)
    if refused:
        raise BadInput.at((), visible(f"{file}: refused {refused:,} of {counted(count, 'line')}"))
    return f"a valid batch of {counted(count, 'scenario')}"
