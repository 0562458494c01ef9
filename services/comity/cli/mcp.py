"""`comity mcp`"""

import click

from comity.runtime.extras import import_with_extra


@click.command("mcp")
def command() -> None:
    """Let an assistant draft, check, negotiate and explain scenarios.

    It serves the Model Context Protocol on standard input and output, and needs no broker.
    """
    import_with_extra("comity.gateway.mcp.scenarios", "mcp").server.run("stdio")
