"""`comity broker`"""

import signal
from contextlib import suppress
from pathlib import Path

import click

from comity.cli.options import broker_options, data_folder


@click.command("broker")
@broker_options
def command(port: int, data: Path | None, temporary: bool) -> None:
    """Run a one-node Apache Kafka on loopback, for trying and testing."""
    from comity.local.broker import LocalBroker

    data = data_folder(data, temporary, f"broker-{port}")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), LocalBroker(port, data) as broker:
        click.echo(broker.whereabouts, err=True)
        click.echo(f"Kafka is ready on {broker.address}")
        raise broker.failure(f"exited with status {broker.process.wait()}")
