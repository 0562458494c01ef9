"""`comity certificate`"""

import sys
from typing import Any, NoReturn

import click

from comity.cli.options import bus_options
from comity.cli.status import ExitStatus
from comity_contracts.problems import quoted


@click.command("certificate")
@click.argument("id")
@bus_options
def command(id: str, **options: Any) -> None:
    """Print an agreement's certificate as JSON. It holds nothing sealed."""
    import asyncio

    from comity.audit.damage import Damaged
    from comity.bus.connection import Bus
    from comity.bus.settings import BusSettings
    from comity.client.certificate import journaled_story
    from comity.report.sentences import no_deal_in_brief
    from comity_contracts.names import require_negotiation_id

    def refuse(cause: str, status: ExitStatus) -> NoReturn:
        click.echo(f"{quoted(id)} has no certificate: {cause}", err=True)
        sys.exit(status)

    bus = Bus(BusSettings.given(**options).start_logging(libraries=False))
    try:
        story = asyncio.run(journaled_story(bus, require_negotiation_id(id)))
    except Damaged as error:
        entry = f"the journal's entry at offset {error.damage.line}"
        refuse(f"{entry} does not verify: {error.damage.cause}", ExitStatus.UNVERIFIED)
    if not story.outcome:
        refuse(f"it is still open, in the phase `{story.machine.phase}`", ExitStatus.FAILURE)
    if not (certificate := story.certificate()):
        reason = no_deal_in_brief(story.outcome.reason or "")
        refuse(f"it ended with no deal ({reason})", ExitStatus.NO_DEAL)
    click.echo(certificate.model_dump_json(indent=2, ensure_ascii=True))
