"""`comity playground`"""

from functools import partial

import click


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
    from comity.gateway.console.standalone import run_playground
    from comity.runtime.network import listen
    from comity.runtime.tasks import run_until_signalled

    with listen("127.0.0.1", port, "--port") as listener:
        click.echo(f"The playground is at http://127.0.0.1:{listener.getsockname()[1]}/")
        run_until_signalled(partial(run_playground, listener))
