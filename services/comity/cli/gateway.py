"""`comity gateway`"""

from functools import partial
from typing import Any

import click

from comity.cli.options import bus_options, log_options, webhooks_option


@click.command("gateway")
@click.option(
    "--port",
    "gateway_port",
    type=int,
    metavar="N",
    help="[env: COMITY_GATEWAY_PORT; default: 8080]",
)
@click.option(
    "--host",
    "gateway_host",
    metavar="ADDRESS",
    help="Beyond loopback, put TLS in front.  [env: COMITY_GATEWAY_HOST; default: 127.0.0.1]",
)
@webhooks_option
@bus_options
@log_options
def command(**options: Any) -> None:
    """Run one HTTP gateway. Start more to share the work.

    Every caller needs a token from `comity token`.
    """
    from comity.gateway.core.settings import GatewaySettings
    from comity.gateway.server import run_gateway
    from comity.runtime.tasks import run_until_signalled

    settings = GatewaySettings.given(**options).start_logging()
    run_until_signalled(partial(run_gateway, settings))
