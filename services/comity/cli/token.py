"""`comity token`"""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from comity.cli.options import bus_options
from comity.errors import BadInput

if TYPE_CHECKING:
    from comity.bus.connection import Bus
    from comity.gateway.core.tokens import Grant


@click.command("token")
@click.argument("name", required=False)
@click.option("--opener", is_flag=True, help="Let the agent open negotiations that it plays in.")
@click.option("--operator", is_flag=True, help="Issue a token that opens, and sees everything.")
@click.option("--list", "listing", is_flag=True, help="List the tokens, or those of NAME.")
@click.option("--revoke", metavar="ID", help="Revoke a token by its id, or `all` those of NAME.")
@bus_options
def command(
    name: str | None,
    opener: bool,
    operator: bool,
    listing: bool,
    revoke: str | None,
    **options: Any,
) -> None:
    """Issue a gateway token for the agent NAME, and print it once. Or list or revoke tokens."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.bus.settings import BusSettings
    from comity_contracts.names import require_agent_name

    if name is not None and operator:
        raise click.UsageError("a token is for an agent's NAME or for the --operator, not both")
    if opener + listing + (revoke is not None) > 1:
        raise click.UsageError("give only one of --opener, --list and --revoke")
    if name is None and not operator and not listing and revoke in (None, "all"):
        raise click.UsageError("name an agent, or give --operator")
    if name is not None:
        require_agent_name(name, "NAME")
    bus = Bus(BusSettings.given(**options).start_logging(libraries=False))
    if listing or revoke is not None:
        asyncio.run(_list_or_revoke(bus, name, operator, revoke))
    else:
        asyncio.run(_issue(bus, name, opener))


async def _issue(bus: "Bus", name: str | None, opener: bool) -> None:
    from comity.gateway.core.tokens import issue

    token, grant = await issue(bus, name, opener=opener)
    click.echo(token)
    click.echo(
        f"Issued to {_holder(grant)}, and not shown again. "
        f"To revoke it: comity token --revoke {grant.id}",
        err=True,
    )


async def _list_or_revoke(bus: "Bus", name: str | None, operator: bool, id: str | None) -> None:
    from comity.gateway.core.tokens import digest_of, revoke, valid_grants

    grants = await valid_grants(bus)
    if name or operator:
        grants = [grant for grant in grants if grant.agent == name]
    if id is not None:
        # Whoever finds a token lying about has the token, and not its id.
        grants = [g for g in grants if id in ("all", g.id) or digest_of(id) == g.digest]
        if not grants:
            raise BadInput.at(("--revoke",), "there is no such token; see `comity token --list`")
        await revoke(bus, grants)
    for grant in grants:
        issued = datetime.fromtimestamp(grant.issued_at / 1000, UTC)
        line = f"{grant.id}  {issued:%Y-%m-%d %H:%M} UTC  {_holder(grant)}"
        click.echo(line if id is None else f"revoked  {line}")


def _holder(grant: "Grant") -> str:
    if grant.agent is None:
        return "the operator"
    return f"the agent {grant.agent}" + (", as an opener" if grant.opener else "")
