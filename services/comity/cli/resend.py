"""`comity resend`"""

from typing import Any

import click

from comity.cli.options import bus_options, webhooks_option
from comity.errors import BadInput, ComityError
from comity_contracts.problems import nearest_name, quoted


@click.command("resend")
@click.argument("endpoint")
@webhooks_option
@bus_options
def command(endpoint: str, **options: Any) -> None:
    """Post the messages that were given up to the webhook ENDPOINT again."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.gateway.core.settings import GatewaySettings
    from comity.gateway.webhooks.endpoints import load_endpoints
    from comity.gateway.webhooks.resend import resend
    from comity.runtime import tracing

    settings = GatewaySettings.given(**options).start_logging(libraries=False)
    if settings.webhooks is None:
        raise click.UsageError("give the file of endpoints, as --webhooks or COMITY_WEBHOOKS")
    endpoints = {each.name: each for each in load_endpoints(settings.webhooks)}
    if endpoint not in endpoints:
        cause = f"{quoted(endpoint)} is not in the file; {nearest_name(endpoint, endpoints)}"
        raise BadInput.at(("ENDPOINT",), cause)
    delivered = failed = 0

    def report(id: str, cause: str | None) -> None:
        nonlocal delivered, failed
        delivered, failed = delivered + (cause is None), failed + (cause is not None)
        click.echo(f"failed     {id}  {cause}" if cause else f"delivered  {id}")

    tracing.start("gateway")
    asyncio.run(resend(Bus(settings), endpoints[endpoint], report))
    if failed:
        raise ComityError(f"{failed} of {delivered + failed} could not be delivered")
    click.echo(f"Delivered {delivered}. No dead letter is left for {endpoint}.", err=True)
