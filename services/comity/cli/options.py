"""Options that several subcommands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from comity_contracts.problems import BadInput, quoted

if TYPE_CHECKING:
    from comity.bus.settings import BusSettings
    from comity.gateway_client.settings import GatewayAccess

F = TypeVar("F", bound=Callable[..., object])

_kafka = click.option(
    "--kafka",
    metavar="HOST:PORT[,…]",
    help="Where Kafka is.  [env: COMITY_KAFKA; default: localhost:9092]",
)
_namespace = click.option(
    "--namespace",
    metavar="NAME",
    help="The prefix of every topic.  [env: COMITY_NAMESPACE; default: comity]",
)
_gateway = click.option(
    "--gateway",
    metavar="URL",
    help="Use this gateway in place of Kafka, with the token in COMITY_TOKEN.  "
    "[env: COMITY_GATEWAY]",
)
_metrics_port = click.option(
    "--metrics-port",
    type=int,
    metavar="N",
    help="For /healthz, /readyz and /metrics.  [env: COMITY_METRICS_PORT; default: any]",
)
_broker_port = click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=9092,
    show_default=True,
    metavar="N",
    help="The broker's port on 127.0.0.1.",
)
_broker_data = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the broker keeps its records.  [default: in your data folder]",
)
_broker_temporary = click.option(
    "--temporary", is_flag=True, help="Keep no records: delete them all at exit."
)
log_options = click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    help="[env: COMITY_LOG_LEVEL; default: info]",
)
webhooks_option = click.option(
    "--webhooks",
    metavar="FILE",
    help="The endpoints that agreements and waits are delivered to.  [env: COMITY_WEBHOOKS]",
)


def bus_options(function: F) -> F:
    """Left unset, each comes from its variable, as do the TLS and SASL settings."""
    return _kafka(_namespace(function))


def connection_options(function: F) -> F:
    """For a command that can also go through a gateway. Hand them to `connection`."""
    return bus_options(_gateway(function))


def connection(options: dict[str, Any]) -> "BusSettings | GatewayAccess":
    """It starts the log too. As a `dict`, the result is the keywords of an agent or a client."""
    from comity.gateway_client.settings import connection_settings

    return connection_settings(options).start_logging(libraries=False)


def service_options(function: F) -> F:
    return bus_options(log_options(_metrics_port(function)))


def broker_options(function: F) -> F:
    return _broker_port(_broker_data(_broker_temporary(function)))


def data_folder(data: Path | None, temporary: bool, name: str) -> Path | None:
    """Where a broker's records stay, by its options. `name` tells the default folders apart."""
    from platformdirs import user_data_path

    if data and temporary:
        raise click.UsageError("--data keeps records and --temporary deletes them; choose one")
    return None if temporary else data or user_data_path("comity") / name


def pairs(option: str, assignments: tuple[str, ...], *, first: bool = False) -> dict[str, str]:
    """`KEY=VALUE` arguments, split at the last `=`, since an id may hold one, or at the `first`."""
    found: dict[str, str] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=") if first else assignment.rpartition("=")
        if not equals:
            raise BadInput.at((option,), f"{quoted(assignment)} needs an = between its two parts")
        if key in found:
            raise BadInput.at((option,), f"{quoted(key)} is given twice")
        found[key] = value
    return found
