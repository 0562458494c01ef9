"""`comity token`"""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from comity.cli.durations import DURATION
from comity.cli.options import bus_options
from comity.errors import BadInput
from comity_contracts.problems import quoted

if TYPE_CHECKING:
    from comity.bus.connection import Bus
    from comity.gateway.core.mandate_file import StoredMandate
    from comity.gateway.core.tokens import Grant

_LONGEST_DAYS = 36_500


@click.command("token")
@click.argument("name", required=False)
@click.option("--opener", is_flag=True, help="Let the agent open negotiations that it plays in.")
@click.option("--operator", is_flag=True, help="Issue a token that opens, and sees everything.")
@click.option("--metrics", is_flag=True, help="Issue a token that reads /metrics, and no more.")
@click.option(
    "--mandate",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Tie it to a deal, a sealed playbook, counterparts and caps.",
)
@click.option(
    "--expires", metavar="TIME", help="How long it lasts, such as 12h, or `never`.  [default: 90d]"
)
@click.option("--list", "listing", is_flag=True, help="List the tokens but for links, or NAME's.")
@click.option("--revoke", metavar="ID", help="Revoke a token by its id, or `all` those of NAME.")
@bus_options
def command(
    name: str | None,
    opener: bool,
    operator: bool,
    metrics: bool,
    mandate: Path | None,
    expires: str | None,
    listing: bool,
    revoke: str | None,
    **options: Any,
) -> None:
    """Issue a gateway token for the agent NAME, and print it once. Or list or revoke tokens."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.bus.settings import BusSettings
    from comity.gateway.core.mandate_file import load_mandate
    from comity.gateway.core.tokens import SCRAPER, USUAL_LIFETIME_S
    from comity_contracts.names import is_guest, require_agent_name

    if name is not None and operator:
        raise click.UsageError("a token is for an agent's NAME or for the --operator, not both")
    if metrics and (name is not None or operator or opener or mandate):
        raise click.UsageError("a token for --metrics has no NAME and no other right")
    if opener + listing + (revoke is not None) > 1:
        raise click.UsageError("give only one of --opener, --list and --revoke")
    if name is None and not (operator or metrics) and not listing and revoke in (None, "all"):
        raise click.UsageError("name an agent, or give --operator or --metrics")
    if (mandate or expires is not None) and (listing or revoke is not None):
        raise click.UsageError("--mandate and --expires are for a new token")
    if mandate and (opener or operator):
        raise click.UsageError("a token with a --mandate may not open, or it could probe itself")
    lifetime_s = USUAL_LIFETIME_S if expires is None else _lifetime_s(expires)
    stored = load_mandate(mandate) if mandate else None
    is_about_links = name is not None and is_guest(name) and (listing or revoke is not None)
    if name is not None and not is_about_links:
        require_agent_name(name, "NAME")
    name = SCRAPER if metrics else name
    bus = Bus(BusSettings.given(**options).start_logging(libraries=False))
    if listing or revoke is not None:
        asyncio.run(_list_or_revoke(bus, name, operator, revoke))
    else:
        asyncio.run(_issue(bus, name, opener, lifetime_s, stored))


def _lifetime_s(expires: str) -> int | None:
    if expires == "never":
        return None
    seconds: int = DURATION.convert(expires, click.Option(["--expires"]), None)
    if seconds > _LONGEST_DAYS * 86_400:
        raise click.UsageError(f"--expires takes up to {_LONGEST_DAYS}d, or `never`")
    return seconds


async def _issue(
    bus: "Bus",
    name: str | None,
    opener: bool,
    lifetime_s: int | None,
    mandate: "StoredMandate | None",
) -> None:
    from comity.gateway.core.tokens import issue

    token, grant = await issue(bus, name, opener=opener, lifetime_s=lifetime_s, mandate=mandate)
    click.echo(token)
    click.echo(
        f"Issued to {_holder(grant)}, and not shown again. It {_expiry(grant, grant.issued_at)}. "
        f"To revoke it: comity token --revoke {grant.id}",
        err=True,
    )


async def _list_or_revoke(bus: "Bus", name: str | None, operator: bool, id: str | None) -> None:
    from comity.gateway.core.tokens import broker_time, digest_of, revoke, valid_grants

    grants = await valid_grants(bus)
    if name or operator:
        grants = [grant for grant in grants if grant.agent == name]
    elif id is None and (links := sum(grant.opening is not None for grant in grants)):
        grants = [grant for grant in grants if grant.opening is None]
        way_out = "to see a guest's: comity token guest:NAME --list"
        click.echo(f"Links are left out ({links:,} of them); {way_out}", err=True)
    if id is not None:
        # Whoever finds a token lying about has the token, and not its id.
        grants = [g for g in grants if id in ("all", g.id) or digest_of(id) == g.digest]
        if not grants:
            raise BadInput.at(("--revoke",), "there is no such token; see `comity token --list`")
        await revoke(bus, grants)
    now = await broker_time(bus)
    for grant in grants:
        line = f"{grant.id}  {_time(grant.issued_at)}  {_holder(grant)}  {_expiry(grant, now)}"
        click.echo(line if id is None else f"revoked  {line}")


def _holder(grant: "Grant") -> str:
    from comity.gateway.core.tokens import SCRAPER

    if grant.agent == SCRAPER:
        return "a scraper of metrics"
    if grant.agent is None:
        return "the operator"
    if grant.negotiation is not None:
        return f"the link of {quoted(grant.agent)} in {quoted(grant.negotiation)}"
    if mandate := grant.mandate:
        caps = f"deals: {mandate.caps.deals or 'any'}, attempts: {mandate.caps.attempts or 'any'}"
        rights = f"{caps}, may_accept: {'true' if mandate.may_accept else 'false'}"
        return f"the agent {grant.agent}, with a mandate as {quoted(mandate.party)} ({rights})"
    return f"the agent {grant.agent}" + (", as an opener" if grant.opener else "")


def _expiry(grant: "Grant", now: int) -> str:
    if grant.negotiation is not None:
        return "expires 90 days after the close"
    if grant.expires_at is None:
        return "never expires"
    return f"{'expired' if grant.has_expired(now) else 'expires'} {_time(grant.expires_at)}"


def _time(milliseconds: int) -> str:
    return f"{datetime.fromtimestamp(milliseconds / 1000, UTC):%Y-%m-%d %H:%M} UTC"
