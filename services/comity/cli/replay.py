"""`comity replay`"""

import csv
import io
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING

import click

from comity.audit import rows, terminal
from comity.audit.api import replay
from comity.audit.lines import LineSource, source_name
from comity.audit.results import Replayed
from comity.cli.options import pairs
from comity.cli.status import ExitStatus
from comity.report.closed_pipe import carrying_on

if TYPE_CHECKING:
    from comity.report import Report


@click.command("replay")
@click.argument("log")
@click.option(
    "--agreements",
    metavar="FILE",
    help="Check each end against what `comity watch --json` printed.",
)
@click.option("--allow-open", is_flag=True, help="Let unfinished negotiations pass.")
@click.option("--id", "ids", multiple=True, metavar="ID", help="Replay this negotiation alone.")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="What if a setting differed?"
)
@click.option(
    "--playbook", "playbooks", multiple=True, metavar="PARTY=FILE", help="What if a playbook did?"
)
@click.option(
    "--until", type=click.IntRange(0), metavar="ROUND", help="Show the offers after this round."
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each negotiation.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a row of CSV for each figure.")
@click.option("--report", metavar="OUT.html", help="Write a page, if the log verifies.")
@click.option(
    "--party", metavar="P", help="Put in the report what this party or candidate may see."
)
def command(
    log: str,
    agreements: str | None,
    allow_open: bool,
    ids: Sequence[str],
    assignments: Sequence[str],
    playbooks: tuple[str, ...],
    until: int | None,
    as_json: bool,
    as_csv: bool,
    report: str | None,
    party: str | None,
) -> None:
    """Verify a log by deciding everything again, or ask what would have happened.

    LOG comes from `comity run --log` or `comity export`; - is standard input. The exit status is 4
    unless every negotiation in it is verified.
    """
    clashes = {
        "--json and --csv cannot go together": as_json and as_csv,
        "--until cannot go with --csv or --report": until is not None and (as_csv or report),
        "--party chooses the view of a report, and needs --report": party and not report,
        "only one of LOG and --agreements can be standard input": log == agreements == "-",
    }
    if clash := next(filter(clashes.get, clashes), None):
        raise click.UsageError(clash)
    if as_csv and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    files = pairs("--playbook", playbooks, first=True)
    for_programs = as_json or as_csv
    source, published = _source(log), None if agreements is None else _source(agreements)
    printing = carrying_on if report else nullcontext
    with ExitStack() as stack:
        page = stack.enter_context(_report(report, party, assignments, files)) if report else None
        show = _csv_printer() if as_csv else _print_json if as_json else _print_state

        def each(replayed: Replayed) -> None:
            with printing():
                show(replayed)
            if page and (story := replayed.shown_story):
                page.add(story)

        result = replay(
            source,
            agreements=published,
            allow_open=allow_open,
            ids=ids,
            settings=assignments,
            playbooks=files,
            until=until,
            each=each,
            progress=not (sys.stdout.isatty() and (for_programs or until is not None)),
        )
        names = source_name(source), None if published is None else source_name(published)
        with printing():
            if not for_programs and until is None:
                _echo(terminal.account(result))
            _echo(terminal.verdict(result, *names), err=for_programs)
            sys.stdout.flush()
        if not result.ok:
            if page:
                click.echo("No report is written for a log that does not verify.", err=True)
            sys.exit(ExitStatus.UNVERIFIED)


def _source(name: str) -> LineSource:
    return sys.stdin.buffer if name == "-" else name


def _report(
    path: str, party: str | None, assignments: Sequence[str], replaced: Iterable[str]
) -> "Report":
    from comity.report import Report

    changes = ", ".join([*assignments, *(f"another playbook for {name}" for name in replaced)])
    note = f"This is not what was agreed, but what would have happened with {changes}."
    return Report(path, party=party, note=note if changes else None)


def _csv_printer() -> Callable[[Replayed], None]:
    writer = csv.writer(sys.stdout)
    header = [rows.CSV_HEADER]

    def print_rows(replayed: Replayed) -> None:
        writer.writerows([*header, *rows.csv_rows(replayed)])
        header.clear()

    return print_rows


def _print_json(replayed: Replayed) -> None:
    click.echo(rows.json_line(replayed))


def _print_state(replayed: Replayed) -> None:
    _echo(terminal.offers_after_round(replayed))


def _echo(lines: Iterable[str], *, err: bool = False) -> None:
    for line in lines:
        click.echo(line, err=err)
