"""`comity playground`"""

import os
import socket
from functools import partial

import click

from comity.errors import ComityError


@click.command("playground")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8070,
    show_default=True,
    metavar="N",
    help="The port on 127.0.0.1. With 0, any that is free.",
)
def command(port: int) -> None:
    """Try the rules in a browser, with no broker."""
    from comity.gateway.console.standalone import serve
    from comity.runtime.tasks import run_until_signalled

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        raise ComityError(f"{cause}; choose another with --port") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        click.echo(f"The playground is at http://127.0.0.1:{listener.getsockname()[1]}/")
        run_until_signalled(partial(serve, listener))
