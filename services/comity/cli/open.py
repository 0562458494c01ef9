"""`comity open`"""

import sys
from pathlib import Path
from typing import Any

import click

from comity.cli.options import connection, connection_options, pairs
from comity.cli.status import ExitStatus

_QUIET_S = 5


@click.command("open")
@click.argument("deal", type=click.Path(path_type=Path))
@click.option("--id", metavar="ID", help="Makes it safe to repeat the command.  [default: random]")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="PARTY=NAME[,…]",
    help="Who plays a party. With commas, they are the candidates of a tender.  "
    "[default: the agent of the party's name]",
)
@click.option(
    "--metadata", multiple=True, metavar="KEY=VALUE", help="A note that every later event carries."
)
@click.option("--wait", is_flag=True, help="Wait for the result, and print it.")
@click.option("--json", "as_json", is_flag=True, help="Print the receipt or the result as JSON.")
@connection_options
def command(
    deal: Path,
    id: str | None,
    agents: tuple[str, ...],
    metadata: tuple[str, ...],
    wait: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Open a negotiation of DEAL, and print its id once it is accepted."""
    import asyncio

    from comity.client.client import Client, checked_opening
    from comity.gateway_client.settings import GatewayAccess
    from comity.report.terminal import public_result
    from comity.report.wording import Wording
    from comity_engine import point_deal

    settings = connection(options)
    players = pairs("--agent", agents)
    candidates = {
        party: [name.strip() for name in players.pop(party).split(",") if name.strip()]
        for party in list(players)
        if "," in players[party]
    }
    notes = pairs("--metadata", metadata, first=True)
    opening = checked_opening(deal, id, players, notes, candidates)

    def explain_the_wait() -> None:
        if isinstance(settings, GatewayAccess):
            click.echo(f"Still waiting for the gateway at {settings.gateway}.", err=True)
            return
        where = f"the namespace '{settings.namespace}' on {settings.kafka}"
        click.echo(f"Still waiting for a coordinator of {where}; `comity up` starts one.", err=True)

    async def run() -> ExitStatus:
        async with Client(**dict(settings)) as client:
            notice = asyncio.get_running_loop().call_later(_QUIET_S, explain_the_wait)
            negotiation = await client.open(
                opening.deal,
                id=opening.negotiation,
                agents=opening.agents,
                candidates=opening.candidates,
                metadata=opening.metadata,
            )
            notice.cancel()
            if not wait:
                click.echo(negotiation.receipt.model_dump_json() if as_json else negotiation.id)
                return ExitStatus.DONE
            click.echo(f"Opened {negotiation.id}; waiting for the result.", err=True)
            agreement = await negotiation.result()
            wordings = Wording.by_id(opening.deal, point_deal(opening.deal))
            click.echo(
                agreement.model_dump_json() if as_json else public_result(agreement, wordings)
            )
            return ExitStatus.DONE if agreement.status == "agreed" else ExitStatus.NO_DEAL

    sys.exit(asyncio.run(run()))
