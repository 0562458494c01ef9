"""`comity campaign`"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from comity.cli.options import bus_options
from comity.errors import BadInput
from comity_contracts.problems import quoted

if TYPE_CHECKING:
    from tqdm import tqdm

_FILE = click.Path(path_type=Path)


@click.group("campaign")
def command() -> None:
    """Negotiate one deal with each row of a spreadsheet."""


@command.command("open")
@click.argument("deal_file", metavar="DEAL", type=_FILE)
@click.option(
    "--sheet", "sheet_file", required=True, metavar="FILE", type=_FILE, help="CSV or XLSX."
)
@click.option("--party", required=True, metavar="PARTY", help="The party that you play.")
@click.option(
    "--playbook",
    "playbook_file",
    required=True,
    metavar="FILE",
    type=_FILE,
    help="It binds you in every negotiation.",
)
@click.option(
    "--id", required=True, metavar="NAME", help="The campaign's name. Counterparts see it."
)
@click.option("--as", "inviter", metavar="TEXT", help="Who invites.  [default: the party's id]")
@bus_options
def open_(
    deal_file: Path,
    sheet_file: Path,
    party: str,
    playbook_file: Path,
    id: str,
    inviter: str | None,
    **options: Any,
) -> None:
    """Open DEAL with each row of a sheet, and print a CSV of their links. Safe to run again."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.client.client import Client
    from comity.files.load import load_deal, load_playbook
    from comity.gateway.campaigns import OpenedRow, Progress, open_campaign, read_sheet
    from comity.gateway.campaigns.opening import require_campaign_names
    from comity.gateway.campaigns.writing import csv_line
    from comity.gateway.core.settings import GatewaySettings

    settings = GatewaySettings.given(**options).start_logging(libraries=False)
    require_campaign_names(id, inviter)
    deal = load_deal(deal_file)
    playbook = load_playbook(playbook_file, deal)
    with _bar("checking") as bar:

        def checked(done: int, total: int) -> None:
            bar.total = total
            bar.update()

        sheet = read_sheet(sheet_file, str(sheet_file), deal, party, playbook, checked)
    for note in sheet.notes:
        click.echo(note, err=True)
    if not settings.public_url:
        way_out = "For links that others can open, set COMITY_PUBLIC_URL."
        click.echo(f"The links lead to {settings.links_url}. {way_out}", err=True)
    new = revoked = 0

    def show(progress: Progress) -> None:
        nonlocal new
        new = progress.new
        bar.update(progress.done - bar.n)
        if progress.note:
            bar.write(progress.note, sys.stderr)

    async def run(output: IO[bytes]) -> None:
        nonlocal revoked
        heading = csv_line(OpenedRow._fields)
        async with Client(settings.kafka, namespace=settings.namespace) as client:
            async for row in open_campaign(
                Bus(settings),
                client,
                id,
                sheet,
                inviter=inviter,
                public_url=settings.links_url,
                progress=show,
            ):
                output.write(heading + csv_line(row))
                output.flush()
                heading, revoked = b"", revoked + (not row.link)

    with _bar("opening", len(sheet)) as bar:
        asyncio.run(run(_private_output()))
    told = f"Opened {new:,} of {len(sheet):,} rows"
    click.echo(f"{told}." if new == len(sheet) else f"{told}; the rest were open before.", err=True)
    if revoked:
        click.echo(f"Links that were revoked or replaced are left empty: {revoked:,}.", err=True)


@command.command("results")
@click.argument("name")
@click.option(
    "--out", metavar="FILE", type=_FILE, help="A .csv or .xlsx.  [default: print the CSV]"
)
@bus_options
def results(name: str, out: Path | None, **options: Any) -> None:
    """Write each row of the campaign NAME with its result, and sum them up."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.bus.settings import BusSettings
    from comity.files.document import writing
    from comity.gateway.campaigns import campaign_results, write_results
    from comity.gateway.campaigns.writing import FORMATS

    format = out.suffix.lower().removeprefix(".") if out else "csv"
    if format not in FORMATS:
        raise BadInput.at(("--out",), f"{quoted(out)} must end in .csv or .xlsx")
    bus = Bus(BusSettings.given(**options).start_logging(libraries=False))
    with _private_file(out) as file:
        with _bar("reading", unit=" records") as bar:
            found = asyncio.run(campaign_results(bus, name, bar.update))
        with (
            _bar("writing", found.summary.rows) as bar,
            writing(str(out)) if out else nullcontext(),
        ):
            write_results(found, format, file, bar.update)
            file.flush()
    click.echo(found.summary, err=True)
    if found.missing:
        click.echo(f"Left out, as `open` has not reached them: {found.missing:,} rows.", err=True)


@command.command("link")
@click.argument("name")
@click.argument("row")
@click.option("--revoke", is_flag=True, help="Only revoke it, and issue no new one.")
@bus_options
def link(name: str, row: str, revoke: bool, **options: Any) -> None:
    """Print a new link for the row named ROW of the campaign NAME. Its old link stops working."""
    import asyncio

    from comity.bus.connection import Bus
    from comity.gateway.campaigns import reissue_link, revoke_link
    from comity.gateway.core.settings import GatewaySettings

    settings = GatewaySettings.given(**options).start_logging(libraries=False)
    if revoke:
        asyncio.run(revoke_link(Bus(settings), name, row))
    else:
        url = asyncio.run(reissue_link(Bus(settings), name, row, settings.public_url))
        click.echo(url.encode(), _private_output())
    click.echo(f"The earlier link of {quoted(row)} no longer works.", err=True)


def _bar(doing: str, total: int | None = None, unit: str = " rows") -> "tqdm[Any]":
    from tqdm import tqdm

    # Where nobody watches, as in a job's log, a sign of life now and then is enough.
    seconds = 0.2 if sys.stderr.isatty() else 5
    return tqdm(desc=doing, total=total, unit=unit, delay=seconds, mininterval=seconds, leave=False)


def _private_output() -> IO[bytes]:
    """Standard output. A shell makes the file of `> links.csv` readable by all."""
    with suppress(OSError):  # it is not a file, or not ours
        if stat.S_ISREG(os.fstat(descriptor := sys.stdout.fileno()).st_mode) and os.name == "posix":
            os.fchmod(descriptor, 0o600)
    return sys.stdout.buffer


@contextmanager
def _private_file(path: Path | None) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it replaces an earlier one only once it is whole."""
    from tempfile import mkstemp

    from comity.files.document import writing

    if path is None:
        yield _private_output()
        return
    with writing(str(path), is_first_try=True):
        descriptor, partial = mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
        with writing(str(path)):
            Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
