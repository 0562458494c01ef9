"""`comity check`"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from comity.cli.status import ExitStatus
from comity.coordinator.timeouts import require_timeouts_within_bounds
from comity.files.load import load_any, load_deal, load_playbook, read_scenarios
from comity.files.read import is_batch, read_document
from comity.files.scenario import Scenario
from comity.report import terminal
from comity.report.requirements import conflict_sentences
from comity.report.sentences import counted
from comity_contracts.deal import Deal
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, visible
from comity_engine import PointDeal, PointPlaybook, conflict_among, point_deal, point_playbook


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
    """Check a deal, a playbook, a scenario or a batch, without negotiating.

    The exit status is 2 for bad input, and otherwise 3 if requirements leave no deal possible.
    """
    deal = load_deal(deal_file) if deal_file else None
    statuses = []
    for file in files:
        try:
            if deal is not None:
                statuses.append(_check_playbook(file, deal, f"a valid playbook for {deal_file}"))
            else:
                statuses.append(_check_batch(file) if is_batch(file) else _check(file))
        except BadInput as error:
            click.echo(str(error), err=True)
            statuses.append(ExitStatus.BAD_INPUT)
    sys.exit(ExitStatus.BAD_INPUT if ExitStatus.BAD_INPUT in statuses else max(statuses))


def _check(file: Path) -> ExitStatus:
    content = load_any(file)
    if isinstance(content, Playbook):
        advice = "add --deal DEAL to check it against its deal"
        return _tell(str(file), f"a playbook of the right shape; {advice}")
    try:
        require_timeouts_within_bounds(content.settings)
    except BadInput as error:
        if file.is_file():  # a pipe cannot be read a second time, for the line
            raise read_document(file).refusal(error.problems) from None
        raise _placed(error, str(file)) from None
    kind = "scenario" if isinstance(content, Scenario) else "deal"
    size = counted(len(content.parties), "party")
    if isinstance(content, Scenario) and content.candidates:
        kind, size = "tender", counted(len(content.in_points().candidates), "candidate")
    verdict = f"a valid {kind}, with {size} and {counted(len(content.clauses), 'clause')}"
    return _tell(str(file), verdict, _conflict_in(content))


def _check_playbook(file: Path, deal: Deal, verdict: str) -> ExitStatus:
    playbook, points = load_playbook(file, deal), point_deal(deal)
    # A playbook does not say whose it is, and any party's place will do.
    playbooks = {0: point_playbook(points, playbook)}
    return _tell(str(file), verdict, _conflict(deal, points, playbooks, ["the playbook"]))


def _check_batch(file: Path) -> ExitStatus:
    count = refused = conflicts = 0
    for line, scenario in read_scenarios(file):
        count, place = count + 1, f"{file}:{line}"
        if isinstance(scenario, Scenario):
            try:
                require_timeouts_within_bounds(scenario.settings)
            except BadInput as error:
                scenario = _placed(error, place)
        if isinstance(scenario, BadInput):
            refused += 1
            click.echo(str(scenario), err=True)
        elif conflict := _conflict_in(scenario):
            conflicts += 1
            _tell(place, "a valid scenario", conflict)
    if refused:
        raise BadInput.at((), visible(f"{file}: refused {refused:,} of {counted(count, 'line')}"))
    but = f", but no deal is possible in {conflicts:,}" if conflicts else ""
    _tell(str(file), f"a valid batch of {counted(count, 'scenario')}{but}")
    return ExitStatus.NO_DEAL if conflicts else ExitStatus.DONE


def _placed(error: BadInput, place: str) -> BadInput:
    return BadInput([problem._replace(source=visible(place)) for problem in error.problems])


def _conflict_in(deal: Deal) -> list[str]:
    """A tender has one only if it has one with every candidate."""
    if not isinstance(deal, Scenario):
        return _conflict(deal, points := point_deal(deal), {}, points.parties.names)
    scenario = deal.in_points()
    points, playbooks = (
        scenario.deal,
        dict(zip(sorted(scenario.sources), scenario.playbooks, strict=True)),
    )
    if sentences := _conflict(deal, points, playbooks, points.parties.names):
        return sentences
    for name, playbook in scenario.candidates.items():
        names = list(points.parties.names)
        names[party := 1 - min(playbooks)] = name
        if not (own := _conflict(deal, points, playbooks | {party: playbook}, names)):
            return []
        sentences += own
    return sentences


def _conflict(
    deal: Deal, points: PointDeal, playbooks: Mapping[int, PointPlaybook], names: Sequence[str]
) -> list[str]:
    conflict = conflict_among(points, playbooks)
    return conflict_sentences(conflict, deal, points, playbooks, names) if conflict else []


def _tell(place: str, verdict: str, conflict: Sequence[str] = ()) -> ExitStatus:
    verdict += ", but no deal is possible" if conflict else ""
    click.echo("\n".join([visible(f"{place}: {verdict}"), *terminal.conflict(conflict)]))
    return ExitStatus.NO_DEAL if conflict else ExitStatus.DONE
