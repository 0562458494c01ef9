"""`comity up`"""

import os
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

from comity.cli.options import (
    broker_options,
    bus_options,
    data_folder,
    log_options,
    webhooks_option,
)

_SERVICES = "coordinator", "resolver", "gateway"


@click.command("up")
@bus_options
@broker_options
@click.option(
    "--gateway-port",
    type=int,
    metavar="N",
    help="The port of the gateway and the console.  [env: COMITY_GATEWAY_PORT; default: 8080]",
)
@webhooks_option
@log_options
def command(port: int, data: Path | None, temporary: bool, **options: Any) -> None:
    """Run all services together, with a broker of their own unless --kafka names one.

    It prints the console's address, and an operator's token that is revoked at exit.
    """
    import asyncio

    from comity.bus.connection import Bus
    from comity.bus.namespace import ensure_namespace, mend_namespace
    from comity.gateway.core.settings import GatewaySettings
    from comity.gateway.core.tokens import digest_of, revoke, temporary_operator_token, valid_grants
    from comity.gateway.webhooks.endpoints import load_endpoints
    from comity.local.broker import LocalBroker
    from comity.local.supervisor import supervise, until_ready, watch_broker
    from comity.local.watchdog import require_process_groups, watched_group
    from comity.runtime.network import address
    from comity.runtime.tasks import first_to_finish, run_until_signalled

    require_process_groups()
    settings = GatewaySettings.given(**options).start_logging(libraries=False)
    has_own_broker = "kafka" not in settings.model_fields_set
    if (data or temporary) and not has_own_broker:
        raise click.UsageError(
            "--data and --temporary are for its own broker; --kafka or COMITY_KAFKA names another"
        )
    data = data_folder(data, temporary, "up")
    # A faulty file, or a port that is taken, shows before a broker is started.
    if settings.webhooks:
        load_endpoints(settings.webhooks)
    with settings.listen() as trial:
        host, gateway_port = trial.getsockname()[:2]
    url = f"http://{address(host, gateway_port)}"

    async def greet(kafka: str, token: str) -> None:
        await until_ready(url)
        connection = f"--kafka {kafka} --namespace {settings.namespace}"
        click.echo(
            f"comity is up: {connection}\n"
            + (f"{broker.whereabouts}\n" if broker else "")
            + f"The console and the HTTP API are at {url}/\n"
            f"Sign in as the operator with this token, which holds until comity stops:\n"
            f"  {token}\n"
            f"To take part as a party, sign in with a token of its own:\n"
            f"  comity token NAME {connection}"
        )
        await asyncio.Event().wait()

    async def revoke_the_last_token(bus: Bus, folder: Path, token: str) -> None:
        """A run that was killed could not revoke its own."""
        note = folder / f"comity-up.{settings.namespace}.token-digest"
        last = note.read_text() if note.exists() else None
        await revoke(bus, [grant for grant in await valid_grants(bus) if grant.digest == last])
        note.write_text(digest_of(token))

    async def run(stop: asyncio.Event) -> None:
        with stack:  # here, so that a second Ctrl-C does not cut the broker's shutdown short
            kafka = broker.address if broker else settings.kafka
            bus = Bus(settings.model_copy(update={"kafka": kafka}))
            async with bus.client() as client:
                await (mend_namespace if broker else ensure_namespace)(bus, client, settings)
            environment = os.environ | {
                "COMITY_KAFKA": kafka,
                "COMITY_NAMESPACE": settings.namespace,
                "COMITY_LOG_LEVEL": settings.log_level,
                "COMITY_METRICS_PORT": "0",
                "COMITY_GATEWAY_PORT": str(gateway_port),
                "COMITY_WEBHOOKS": str(settings.webhooks or ""),
            }
            async with temporary_operator_token(bus) as token:
                if broker:
                    await revoke_the_last_token(bus, broker.data, token)
                group = stack.enter_context(watched_group())
                services = [supervise([name], environment, group) for name in _SERVICES]
                services += [watch_broker(broker)] if broker else []
                await first_to_finish(stop.wait(), greet(kafka, token), *services)

    # A terminal that closes stops everything in good order.
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        broker = stack.enter_context(LocalBroker(port, data)) if has_own_broker else None
        run_until_signalled(run)
