"""`comity run`"""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from itertools import chain, combinations
from os.path import realpath
from pathlib import Path

import click

from comity.cli.batch import play_here, play_remotely, read_scenario_lines
from comity.cli.status import ExitStatus
from comity.embedded import DEFAULT_ID
from comity.files.document import refusal
from comity.files.overrides import with_settings
from comity.files.read import is_batch
from comity.files.scenario import Scenario
from comity.report.closed_pipe import carrying_on
from comity.report.sentences import counted
from comity.report.terminal import comparison, explanation, summary
from comity_contracts.deal import Settings
from comity_contracts.problems import BadInput, visible
from comity_engine import Alternatives, Reader, StateMachine, Story, Tender

_PATH = click.Path(path_type=Path)


@click.command("run")
@click.argument("file", type=_PATH)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each scenario.")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Override one of the settings."
)
@click.option("--compare", is_flag=True, help="Also show what each of the three policies gives.")
@click.option("--log", type=_PATH, metavar="OUT.jsonl", help="Write a log, for `comity replay`.")
@click.option("--overwrite", is_flag=True, help="Let --log replace a file.")
@click.option("--report", type=_PATH, metavar="OUT.html", help="Write the explanation as a page.")
@click.option(
    "--party", metavar="P", help="Keep the report to what this party or candidate may see."
)
@click.option(
    "--contract", type=_PATH, metavar="OUT.docx|OUT.html", help="Write the terms as a contract."
)
@click.option(
    "--kafka",
    metavar="HOST:PORT[,…]",
    help="Play through the services on this Kafka. COMITY_KAFKA does not select it.",
)
@click.option(
    "--namespace",
    metavar="NAME",
    help="With --kafka, the prefix of every topic.  [env: COMITY_NAMESPACE; default: comity]",
)
def command(
    file: Path,
    as_json: bool,
    assignments: Sequence[str],
    compare: bool,
    log: Path | None,
    overwrite: bool,
    report: Path | None,
    party: str | None,
    contract: Path | None,
    kafka: str | None,
    namespace: str | None,
) -> None:
    """Negotiate a scenario, and explain the result.

    FILE is YAML or JSON. A .jsonl file is a batch, with one scenario a line.
    """
    if party is not None and report is None:
        raise click.UsageError("--party chooses whose view --report shows; give both")
    if namespace is not None and kafka is None:
        raise click.UsageError("--namespace has no effect without --kafka")
    if contract is not None and is_batch(file):
        raise click.UsageError("--contract is for one scenario, and FILE is a batch")
    _require_distinct(file, log, report, contract)
    with_settings(Settings(), assignments)  # a faulty --set is refused once, not for every line
    scenarios = read_scenario_lines(file, assignments)
    first = next(scenarios)  # input that cannot be read leaves no log or report behind
    if party is not None and not is_batch(file) and isinstance(first[1], Scenario):
        _require_reader(first[1], party)
    note = (
        f"Run with other settings than the file's: {' '.join(assignments)}" if assignments else None
    )
    progress = _Progress()
    scenarios = chain([first], scenarios)
    played = (
        play_here(scenarios) if kafka is None else play_remotely(scenarios, file, kafka, namespace)
    )
    printing = carrying_on if log or report or contract else nullcontext
    write_contract = _contract_writer(contract, file) if contract else None
    with _recording(log, overwrite, report, party, note) as record, closing(played):
        for line, story in played:
            if isinstance(story, Story):
                if write_contract:
                    write_contract(story)  # first, so that the log has the opening that it names
                record(story)
            elif not line:
                raise story
            with printing():
                if isinstance(story, Story):
                    _show(line, story, as_json, compare)
                else:
                    _show_refusal(line, story, as_json)
            with printing():
                progress.add(story)
    if is_batch(file):
        with printing():
            progress.finish(quietly=as_json)
        sys.exit(ExitStatus.BAD_INPUT if progress.counts["refused"] else ExitStatus.DONE)
    sys.exit(ExitStatus.NO_DEAL if progress.counts["no_deal"] else ExitStatus.DONE)


def _require_reader(scenario: Scenario, name: str) -> None:
    deal = scenario.in_points().deal
    machine = StateMachine(DEFAULT_ID, deal, 0, None, Tender.of(deal, scenario.candidates))
    Reader.required(machine, name, ("--party",))


def _require_distinct(*paths: Path | None) -> None:
    given = [path for path in paths if path is not None]
    for first, second in combinations(given, 2):
        if realpath(first) == realpath(second):
            cause = "the input, the log, the report and the contract each need a file of their own"
            raise refusal(visible(str(second)), None, f"is named twice; {cause}")


def _contract_writer(path: Path, file: Path) -> Callable[[Story], None]:
    from comity.report.contract_file import require_contract_path, write_contract

    def write(story: Story) -> None:
        story.fix_opening(os.urandom(16).hex())
        if certificate := story.certificate():
            write_contract(certificate, path, story.outcome.winner if story.outcome else None)
        else:
            click.echo(f"{visible(str(path))}: not written, as there is no deal", err=True)

    require_contract_path(path, apart_from=file)
    return write


@contextmanager
def _recording(
    log: Path | None, overwrite: bool, report: Path | None, party: str | None, note: str | None
) -> Iterator[Callable[[Story], None]]:
    """Gives the function that adds a story to the log and the report, where those are wanted."""
    writers: list[Callable[[Story], None]] = []

    def record(story: Story) -> None:
        for write in reversed(writers):
            write(story)

    with ExitStack() as stack:
        # The report comes first, as it leaves nothing behind if the log is then refused.
        if report:
            from comity.report import Report

            writers.append(stack.enter_context(Report(report, party=party, note=note)).add)
        if log:
            from comity.audit.log_writer import LogWriter

            writers.append(stack.enter_context(LogWriter(log, overwrite=overwrite)).write)
        yield record


def _show(line: int, story: Story, as_json: bool, compare: bool) -> None:
    outcome = story.outcome
    assert outcome is not None
    if as_json and compare:
        _show_json({**outcome.model_dump(mode="json"), "comparison": _by_policy(story)})
    elif as_json:
        click.echo(outcome.model_dump_json(ensure_ascii=True))
    else:
        lines = [f"line {line}: {summary(story)}"] if line else _explanation(story)
        click.echo("\n".join([*lines, *(comparison(story) if compare else ())]))


def _explanation(story: Story) -> Iterator[str]:
    sight = Reader().sight(story)
    if not sight.drafts:  # this program joined for every party, so that is nobody's consent
        sight.consents = {}
    return explanation(sight)


def _by_policy(story: Story) -> dict[str, object]:
    shown = {"status", "reason", "terms", "satisfaction", "proven"}
    outcomes = Alternatives(story).by_policy()
    return {
        policy: each.model_dump(mode="json", include=shown) for policy, each in outcomes.items()
    }


def _show_json(data: object) -> None:
    click.echo(json.dumps(data, separators=(",", ":")))


def _show_refusal(line: int, error: BadInput, as_json: bool) -> None:
    click.echo(str(error), err=True)
    if as_json:  # holds the place, so that results still pair with their input
        _show_json({"status": "error", "line": line, "errors": str(error).splitlines()})


class _Progress:
    """Counts results, and tells of progress after 1, 2, 4… seconds, then once a minute."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._started = time.monotonic()
        self._next_seconds = 1.0

    def add(self, story: Story | BadInput) -> None:
        outcome = None if isinstance(story, BadInput) else story.outcome
        self.counts[outcome.status if outcome else "refused"] += 1
        seconds = time.monotonic() - self._started
        if seconds >= self._next_seconds and self.counts.total() > 1:
            self._next_seconds = seconds + min(seconds, 60)
            click.echo(f"{self._so_far()} so far, in {seconds:.0f} s", err=True)

    def finish(self, *, quietly: bool) -> None:
        counts = self.counts
        if not quietly or counts["refused"] or self._next_seconds > 1:
            ends = f"{counts['agreed']:,} agreed, {counts['no_deal']:,} no deal"
            click.echo(f"{self._so_far()}: {ends}, {counts['refused']:,} refused", err=True)

    def _so_far(self) -> str:
        return counted(self.counts.total(), "scenario")
