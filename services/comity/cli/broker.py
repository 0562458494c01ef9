"""`comity broker`"""

import signal
from contextlib import suppress
from pathlib import Path

import click


@click.command("broker")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=9092,
    show_default=True,
    metavar="N",
    help="The port on 127.0.0.1.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the records here. Without it, they are deleted at exit.",
)
def command(port: int, data: Path | None) -> None:
    """Run a one-node Apache Kafka on loopback, for trying and testing."""
    from comity.broker import LocalBroker

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), LocalBroker(port, data) as broker:
        click.echo(f"Kafka is ready on {broker.address}")
        raise broker.failure(f"exited with status {broker.process.wait()}")
