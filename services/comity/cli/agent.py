"""`comity agent`"""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from comity.cli.options import bus_options, log_options
from comity_contracts.problems import BadInput, quoted

if TYPE_CHECKING:
    from comity_contracts.deal import Deal
    from comity_contracts.playbook import Playbook
    from comity_contracts.strategy import Strategy


@click.command("agent")
@click.argument("deal", type=click.Path(path_type=Path))
@click.option("--party", required=True, metavar="P", help="The party to play.")
@click.option("--playbook", required=True, type=click.Path(path_type=Path), metavar="FILE")
@click.option("--name", metavar="NAME", help="The agent's name.  [default: the party's id]")
@click.option(
    "--with",
    "counterparts",
    multiple=True,
    metavar="NAME",
    help="An agent to negotiate with, or '*' for anyone.  [default: those named like the parties]",
)
@click.option("--strategy", metavar="MODULE:FUNC", help="In place of the built-in strategy.")
@bus_options
@log_options
def command(
    deal: Path,
    party: str,
    playbook: Path,
    name: str | None,
    counterparts: tuple[str, ...],
    strategy: str | None,
    **options: Any,
) -> None:
    """Negotiate for one party of DEAL, in any number of negotiations at once."""
    import asyncio

    from comity.agent.agent import Agent
    from comity.bus.settings import BusSettings
    from comity.files.load import load_deal
    from comity.runtime.tasks import run_until_signalled

    settings = BusSettings.given(**options).start_logging(libraries=False)
    shared = load_deal(deal)
    agent = Agent(
        shared,
        party=party,
        playbook=_playbook(playbook, shared),
        name=name,
        counterparts=counterparts or None,
        strategy=_strategy(strategy) if strategy else None,
        **dict(settings),
    )

    async def serve(stop: asyncio.Event) -> None:
        stopper = asyncio.ensure_future(stop.wait())
        stopper.add_done_callback(lambda _: agent.stop())
        await agent.run()

    run_until_signalled(serve)


def _playbook(path: Path, deal: "Deal") -> "Playbook":
    """Anywhere but on a terminal, standard error is this agent's log."""
    from comity.agent.redaction import without_values
    from comity.files.load import load_playbook

    try:
        return load_playbook(path, deal)
    except BadInput as error:
        raise (error if sys.stderr.isatty() else without_values(error, deal)) from None


def _strategy(reference: str) -> "Strategy":
    sys.path.insert(0, str(Path.cwd()))
    try:
        strategy: Strategy = resolve_name(reference)
    except Exception as error:
        raise BadInput.at(("--strategy",), f"cannot load {quoted(reference)}: {error}") from None
    if not callable(strategy):
        raise BadInput.at(("--strategy",), f"{quoted(reference)} is not a function")
    return strategy
