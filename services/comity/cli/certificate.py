"""`comity certificate`"""

import sys
from typing import Any, NoReturn

import click

from comity.cli.options import connection, connection_options
from comity.cli.status import ExitStatus
from comity_contracts.problems import quoted


@click.command("certificate")
@click.argument("id")
@connection_options
def command(id: str, **options: Any) -> None:
    """Print an agreement's certificate as JSON. It holds nothing sealed."""
    import asyncio

    from comity.audit.damage import Damaged
    from comity.client.certificate import ending_of
    from comity.report.sentences import no_deal_in_brief
    from comity_contracts.names import require_negotiation_id

    def refuse(cause: str, status: ExitStatus) -> NoReturn:
        click.echo(f"{quoted(id)} has no certificate: {cause}", err=True)
        sys.exit(status)

    settings = connection(options)
    try:
        phase, reason, certificate = asyncio.run(ending_of(settings, require_negotiation_id(id)))
    except Damaged as error:
        entry = f"the journal's entry at offset {error.damage.line}"
        refuse(f"{entry} does not verify: {error.damage.cause}", ExitStatus.UNVERIFIED)
    if phase != "closed":
        refuse(f"it is still open, in the phase `{phase}`", ExitStatus.FAILURE)
    if certificate is None:
        refuse(f"it ended with no deal ({no_deal_in_brief(reason or '')})", ExitStatus.NO_DEAL)
    click.echo(certificate.model_dump_json(indent=2, ensure_ascii=True))
