"""`comity agent`"""

import signal
import sys
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from comity.cli.options import connection, connection_options, log_options
from comity_contracts.problems import BadInput, ComityError, quoted, visible

if TYPE_CHECKING:
    from comity.mandates.count import Cap
    from comity_contracts.approval import Approval, Draft
    from comity_contracts.deal import Deal
    from comity_contracts.events import Closing
    from comity_contracts.playbook import Playbook
    from comity_contracts.strategy import Strategy

_MOST_RESULTS = 1000


def _cap(text: str) -> "Cap":
    try:
        return "any" if text == "any" else int(text)
    except ValueError:
        raise click.BadParameter(f"{quoted(text)} is neither a whole number nor 'any'") from None


@click.command("agent")
@click.argument("deal", required=False, type=click.Path(path_type=Path))
@click.option("--party", metavar="P", help="The party to play.")
@click.option("--playbook", type=click.Path(path_type=Path), metavar="FILE")
@click.option(
    "--name", metavar="NAME", help="The agent's name.  [default: the party's id, or the token's]"
)
@click.option(
    "--with",
    "counterparts",
    multiple=True,
    metavar="NAME",
    help="An agent to negotiate with, or '*' for anyone.  [default: those named like the parties]",
)
@click.option("--deals", type=_cap, metavar="N|any", help="Agreements in all.  [default: 1]")
@click.option(
    "--attempts",
    type=_cap,
    metavar="N|any",
    help="No-deals with one counterpart, after both had joined.  [default: 1]",
)
@click.option(
    "--mandate",
    metavar="ID",
    help="Keep the count in Kafka, for all who use this id.  [default: this start's own count]",
)
@click.option("--strategy", metavar="MODULE:FUNC", help="In place of the built-in strategy.")
@click.option("--approve", is_flag=True, help="Show each draft, and ask before being bound by it.")
@click.option(
    "--key",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Check each draft against the playbook, and sign it with this key from `comity keygen`.",
)
@connection_options
@log_options
def command(
    deal: Path | None,
    party: str | None,
    playbook: Path | None,
    name: str | None,
    counterparts: tuple[str, ...],
    deals: "Cap | None",
    attempts: "Cap | None",
    mandate: str | None,
    strategy: str | None,
    approve: bool,
    key: Path | None,
    **options: Any,
) -> None:
    """Negotiate for one party of DEAL. By default it makes one deal, and exits.

    DEAL, --party and --playbook are needed, unless a gateway's token is tied to a mandate.
    """
    import asyncio

    from comity.agent.agent import Agent
    from comity.agent.asking import Terminal
    from comity.files.load import load_deal
    from comity.gateway_client.settings import GatewayAccess
    from comity.mandates.count import outcome_of
    from comity.runtime.tasks import run_until_signalled

    settings = connection(options)
    needed = {"argument 'DEAL'": deal, "option '--party'": party, "option '--playbook'": playbook}
    missing = [what for what, value in needed.items() if value is None]
    if missing and (len(missing) < len(needed) or not isinstance(settings, GatewayAccess)):
        raise click.UsageError(f"Missing {missing[0]}.")
    shared, terminal = load_deal(deal) if deal else None, Terminal(playbook or Path())
    results: deque[Closing] = deque(maxlen=_MOST_RESULTS)
    unanswered: list[str] = []

    async def keep(closing: "Closing") -> None:
        if outcome_of(closing) != "neither":
            results.append(closing)

    async def ask_or_stop(draft: "Draft") -> "Approval":
        try:
            approval = await terminal.ask(draft)
        except EOFError:
            unanswered.append(draft.negotiation)
            agent.stop()
            await asyncio.Future()  # the draft stays owed, for the next start
        return approval

    agent = Agent(
        shared,
        party=party,
        playbook=_playbook(playbook, shared) if playbook and shared else None,
        name=name,
        counterparts=counterparts or None,
        deals=deals,
        attempts=attempts,
        mandate=mandate,
        on_close=None if deals == attempts == "any" else keep,
        strategy=_strategy(strategy) if strategy else None,
        approve=ask_or_stop if approve else None,
        key=key,
        **dict(settings),
    )

    async def serve(stop: asyncio.Event) -> None:
        stopper = asyncio.ensure_future(stop.wait())
        stopper.add_done_callback(lambda _: agent.stop())
        await agent.run()

    run_until_signalled(serve)
    if unanswered:
        cause = f"the input ended, so the draft of {quoted(unanswered[0])} is not answered"
        raise ComityError(f"{cause}; start the agent again on a terminal")
    if agent.mandate_used:
        _print_results(results, shared)
        hint = " See --deals and --attempts." if playbook else ""
        click.echo(f"The mandate is used: {agent.mandate_used}.{hint}")
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # or one during the exit sets the status


def _print_results(results: Iterable["Closing"], deal: "Deal | None") -> None:
    from comity.report.sentences import counted
    from comity.report.terminal import paragraph, public_result
    from comity.report.wording import Wording
    from comity_engine import point_deal

    wordings = Wording.by_id(deal, point_deal(deal)) if deal else {}
    for closing in {each.opening: each for each in results}.values():
        try:
            is_ours = closing.terms.keys() == wordings.keys()
            lines = [public_result(closing, wordings if is_ours else None)]
        except BadInput:  # an earlier start of this name joined another deal
            lines = [public_result(closing)]
        others = [agent for party, agent in closing.agents.items() if party != closing.party]
        note = f"With {visible(', '.join(others))}." if others else ""
        if closing.bids:
            note += f" It had {counted(closing.bids, 'bid')}."
        if closing.satisfaction is not None:
            note += f" Your satisfaction is {closing.satisfaction:.2f} of 100."
        click.echo("\n".join(lines + paragraph(note.strip())))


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
