"""`comity cancel`"""

from typing import Any

import click

from comity.cli.options import connection, connection_options


@click.command("cancel")
@click.argument("id")
@connection_options
def command(id: str, **options: Any) -> None:
    """End the open negotiation ID with no deal."""
    import asyncio

    from comity.client.client import Client
    from comity_contracts.names import require_negotiation_id

    settings = connection(options)
    require_negotiation_id(id, "ID")

    async def run() -> None:
        async with Client(**dict(settings)) as client:
            await client.cancel(id)

    asyncio.run(run())
    click.echo(f"Cancelled {id}.")
