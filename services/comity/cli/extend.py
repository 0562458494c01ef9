"""`comity extend`"""

from datetime import UTC, datetime
from typing import Any

import click

from comity.cli.durations import DURATION
from comity.cli.options import connection, connection_options
from comity_contracts.limits import MAX_WAIT_SECONDS


@click.command("extend")
@click.argument("id")
@click.argument("duration", type=DURATION)
@connection_options
def command(id: str, duration: int, **options: Any) -> None:
    """Put off the deadline of ID by DURATION, such as 90m, 12h or 3d.

    It is the deadline that the parties are now held to: for joining, a round or a draft.
    """
    import asyncio

    from comity.client.client import Client
    from comity_contracts.names import require_negotiation_id

    settings = connection(options)
    require_negotiation_id(id, "ID")
    if duration > MAX_WAIT_SECONDS:
        cause = f"a wait may last {MAX_WAIT_SECONDS // 86_400} days in all"
        raise click.BadParameter(cause, param_hint="'DURATION'")

    async def run() -> int:
        async with Client(**dict(settings)) as client:
            return await client.extend(id, duration)

    deadline = datetime.fromtimestamp(asyncio.run(run()) / 1000, UTC)
    click.echo(f"The deadline of {id} is now {deadline:%Y-%m-%d %H:%M:%S} UTC.")
