"""`comity run`"""

import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from comity.cli.status import Status
from comity.embedded import play
from comity.explain.terminal import explanation, summary
from comity.files.load import load, read_scenarios
from comity.files.overrides import with_settings
from comity.files.read import is_batch
from comity_contracts.deal import Settings
from comity_contracts.problems import BadInput


@click.command("run")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each scenario.")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Override one of the settings."
)
def command(file: Path, as_json: bool, assignments: Sequence[str]) -> None:
    """Negotiate a scenario, and explain the result.

    FILE is YAML or JSON. A .jsonl file is a batch, with one scenario a line.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with_settings(Settings(), assignments)
    if not is_batch(file):
        story = play(with_settings(load(file), assignments))
        outcome = story.outcome
        assert outcome is not None
        click.echo(
            outcome.model_dump_json(ensure_ascii=True) if as_json else "\n".join(explanation(story))
        )
        sys.exit(Status.DONE if outcome.status == "agreed" else Status.NO_DEAL)
    status = Status.DONE
    for line, scenario in read_scenarios(file):
        if isinstance(scenario, BadInput):
            status = Status.BAD_INPUT
            click.echo(str(scenario), err=True)
            if as_json:
                click.echo(
                    json.dumps(
                        {"line": line, "status": "error", "errors": str(scenario).splitlines()}
                    )
                )
            continue
        outcome = play(with_settings(scenario, assignments), id=f"line-{line}").outcome
        assert outcome is not None
        click.echo(
            outcome.model_dump_json(ensure_ascii=True)
            if as_json
            else f"line {line}: {summary(outcome)}"
        )
    sys.exit(status)
