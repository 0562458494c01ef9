"""`comity export`"""

import sys
from contextlib import aclosing
from datetime import UTC, datetime
from typing import Any

import click

from comity.cli.options import bus_options
from comity_contracts.problems import BadInput, Problem, quoted


def _milliseconds(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("write it like 2027-03-01 or 2027-03-01T09:30+01:00") from None
    return round(1000 * (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())


@click.command("export")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--since",
    metavar="TIME",
    callback=_milliseconds,
    help="Only negotiations opened from this ISO 8601 time on, which is UTC unless it says.",
)
@click.option("--until", metavar="TIME", callback=_milliseconds, help="Only those opened before.")
@bus_options
def command(ids: tuple[str, ...], since: int | None, until: int | None, **options: Any) -> None:
    """Print journals from Kafka as a log. It holds every party's sealed playbook."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.bus.settings import BusSettings
    from comity.client.export import Selection, journal_lines
    from comity_contracts.names import require_negotiation_id

    settings = BusSettings.given(**options).start_logging(libraries=False)
    selection = Selection([require_negotiation_id(id) for id in ids], since, until)

    async def export() -> None:
        async with aclosing(journal_lines(Bus(settings), selection)) as batches:
            async for lines in batches:
                sys.stdout.buffer.write(b"".join([line + b"\n" for line in lines]))
        sys.stdout.buffer.flush()

    asyncio.run(export())
    if missing := [id for id in ids if id not in selection.found]:
        raise BadInput(
            [Problem((), f"the journal has no negotiation {quoted(id)}") for id in missing]
        )
