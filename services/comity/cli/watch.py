"""`comity watch`"""

from contextlib import aclosing
from typing import Any

import click

from comity.cli.options import connection, connection_options


@click.command("watch")
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each agreement.")
@click.option("--from-start", is_flag=True, help="Begin with every agreement made so far.")
@click.option("--no-follow", is_flag=True, help="Print every agreement made so far, and stop.")
@connection_options
def command(as_json: bool, from_start: bool, no_follow: bool, **options: Any) -> None:
    """Follow agreements as they come."""
    import asyncio

    from comity.client.watching import watched
    from comity.report.terminal import public_result
    from comity.runtime.tasks import first_to_finish, run_until_signalled

    def listening(where: str) -> None:
        click.echo(f"Watching {where}.", err=True)

    feed = watched(connection(options), listening, from_start=from_start, follows=not no_follow)

    async def watch() -> None:
        async with aclosing(feed) as batches:
            async for agreements in batches:
                if lines := [
                    a.model_dump_json() if as_json else public_result(a) for a in agreements
                ]:
                    click.echo("\n".join(lines))

    if no_follow:  # a list that Ctrl-C cuts short must not pass for a whole one
        asyncio.run(watch())
    else:
        run_until_signalled(lambda stop: first_to_finish(watch(), stop.wait()))
