"""`comity watch`"""

from contextlib import aclosing
from typing import Any

import click

from comity.cli.options import bus_options


@click.command("watch")
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each agreement.")
@click.option("--from-start", is_flag=True, help="Begin with every agreement made so far.")
@click.option("--no-follow", is_flag=True, help="Print every agreement made so far, and stop.")
@bus_options
def command(as_json: bool, from_start: bool, no_follow: bool, **options: Any) -> None:
    """Follow agreements as they come."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.bus.settings import BusSettings
    from comity.client.feeds import everything, follow
    from comity.client.replies import read_published
    from comity.report.terminal import public_result
    from comity.runtime.tasks import first_to_finish, run_until_signalled
    from comity_contracts.events import Agreement

    settings = BusSettings.given(**options).start_logging(libraries=False)
    bus = Bus(settings)
    topic = bus.topics.agreements

    def listening() -> None:
        click.echo(f"Watching {topic} on {settings.kafka}.", err=True)

    async def watch() -> None:
        feed = follow(bus, topic, from_start=from_start, listening=listening)
        async with aclosing(everything(bus, topic) if no_follow else feed) as batches:
            async for records in batches:
                agreements = filter(None, [read_published(Agreement, each) for each in records])
                if lines := [
                    a.model_dump_json() if as_json else public_result(a) for a in agreements
                ]:
                    click.echo("\n".join(lines))

    if no_follow:  # a list that Ctrl-C cuts short must not pass for a whole one
        asyncio.run(watch())
    else:
        run_until_signalled(lambda stop: first_to_finish(watch(), stop.wait()))
