"""`comity up`"""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from comity.cli.options import bus_options, log_options


@click.command("up")
@bus_options
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=9092,
    show_default=True,
    metavar="N",
    help="The port of its own broker, on 127.0.0.1.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where its own broker keeps the records. Without it, they are deleted at exit.",
)
@log_options
def command(port: int, data: Path | None, **options: Any) -> None:
    """Run all services together, with a broker of their own unless --kafka names one."""
    import asyncio

    from comity.broker import LocalBroker
    from comity.bus.connection import Bus
    from comity.bus.namespace import ensure_namespace
    from comity.bus.settings import NamespaceSettings
    from comity.supervisor import supervise
    from comity.tasks import first_to_finish, run_until_signalled

    settings = NamespaceSettings.given(**options)
    settings.start_logging(libraries=False)

    async def run(stop: asyncio.Event) -> None:
        with ExitStack() as stack:
            kafka = settings.kafka
            if "kafka" not in settings.model_fields_set:
                kafka = stack.enter_context(LocalBroker(port, data)).address
            bus = Bus(settings.model_copy(update={"kafka": kafka}))
            async with bus.client() as client:
                await ensure_namespace(bus, client, settings)
            environment = os.environ | {
                "COMITY_KAFKA": kafka,
                "COMITY_NAMESPACE": settings.namespace,
                "COMITY_LOG_LEVEL": settings.log_level,
                "COMITY_METRICS_PORT": "0",
            }
            click.echo(f"comity is up: --kafka {kafka} --namespace {settings.namespace}")
            services = [supervise([name], environment) for name in ("coordinator", "resolver")]
            await first_to_finish(stop.wait(), *services)

    run_until_signalled(run)
