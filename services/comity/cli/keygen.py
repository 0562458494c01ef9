"""`comity keygen`"""

from os.path import basename
from pathlib import Path

import click

from comity_contracts.problems import visible


@click.command("keygen")
@click.argument("name")
def command(name: str) -> None:
    """Write a key pair for signing drafts: NAME.key, which is secret, and NAME.pub."""
    from comity.consent.keys import new_key, write_key_pair
    from comity_engine import thumbprint

    if basename(name) in ("", ".", ".."):  # noqa: PTH119, as `Path` would drop a last slash
        raise click.UsageError("NAME needs a file's name, such as buyer or keys/buyer")
    key = new_key()
    write_key_pair(key, Path(f"{name}.key"), Path(f"{name}.pub"))
    click.echo(f"Wrote {visible(name)}.key. Keep it secret: whoever has it can sign as you.")
    click.echo(f"Wrote {visible(name)}.pub. Give it to your counterparts yourself.")
    click.echo(f"Thumbprint: {thumbprint(key)}")
