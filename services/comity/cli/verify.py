"""`comity verify`"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from comity.cli.status import ExitStatus
from comity_contracts.problems import quoted, visible

if TYPE_CHECKING:
    from comity.consent.verification import Verification
    from comity_contracts.certificate import Certificate


def _by_party(context: click.Context, option: click.Option, given: Sequence[str]) -> dict[str, str]:
    keys: dict[str, str] = {}
    for party, _, file in (each.partition("=") for each in given):
        if not (party and file):
            raise click.BadParameter("write it as PARTY=FILE, such as buyer=buyer.pub")
        if party in keys:
            raise click.BadParameter(f"{quoted(party)} is named twice")
        keys[party] = file
    return keys


@click.command("verify")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--key",
    "keys",
    multiple=True,
    metavar="PARTY=FILE",
    callback=_by_party,
    help="The public key that this party gave you. Repeat it for each party.",
)
def command(file: Path, keys: Mapping[str, str]) -> None:
    """Check a certificate's signatures, offline.

    The status is 0 only if each named party's signature holds under the key given. Otherwise,
    and without --key, it is 4.
    """
    from comity.consent.verification import verify

    found = verify(file, {party: Path(key).expanduser() for party, key in keys.items()})
    if found.certificate:
        click.echo("\n".join(_claims(found.certificate, found)))
    for problem in found.problems:
        click.echo(f"{visible(str(file))}: {problem.describe(private=True)}", err=True)
    click.echo(_verdict(found))
    sys.exit(ExitStatus.DONE if found.ok else ExitStatus.UNVERIFIED)


def _claims(certificate: "Certificate", found: "Verification") -> Iterator[str]:
    from comity.report.contract_content import REHEARSAL
    from comity.report.terminal import paragraph, section, table
    from comity.report.wording import Wording
    from comity_contracts.certificate import Document
    from comity_contracts.deal import Deal
    from comity_engine import point_deal

    document = Document(**certificate.document)
    deal = Deal(**document.deal)
    points = point_deal(deal)
    terms = zip(Wording.by_id(deal, points).values(), points.points(document.terms), strict=True)
    draft = f", draft {document.draft}" if document.draft else ""
    yield visible(deal.title or "Agreement")
    yield f"Negotiation {quoted(document.negotiation)}, opening {quoted(document.opening)}{draft}"
    yield from section("Terms", table((each.label, each.with_unit(term)) for each, term in terms))
    if not document.agents:
        yield from section("Consent", paragraph(REHEARSAL))
    for party in deal.parties if document.agents else ():
        heading = f"{quoted(party)}, played by {quoted(document.agents[party])}"
        yield from section(heading, (f"  {line}" for line in _consent(certificate, party, found)))
    yield ""


def _consent(certificate: "Certificate", party: str, found: "Verification") -> Iterator[str]:
    from comity.report.contract_content import moment, unsigned_consent

    consent, key = certificate.consent[party], found.signers.get(party)
    if party in found.proven:
        yield f"Proven: signed with the key that you gave, {key}"
    elif any(problem.path[:2] == ("consent", party) for problem in found.problems):
        yield "Failed: see the cause below"
    elif key:
        yield f"Not checked: signed with a key that anybody could have made, {key}"
    else:
        yield f"The mediator says: {unsigned_consent(consent)}"
    yield f"The mediator says: at {moment(consent)}"


def _verdict(found: "Verification") -> str:
    if found.problems or not found.certificate:
        return "Not verified. Do not rely on this certificate."
    if not found.proven:
        return "Not verified: none of these claims is proven. Give keys with --key PARTY=FILE."
    others = [quoted(party) for party in found.certificate.consent if party not in found.proven]
    signed = f"Verified: {', '.join(map(quoted, found.proven))} signed this document."
    return f"{signed} Not checked: {', '.join(others)}." if others else signed
