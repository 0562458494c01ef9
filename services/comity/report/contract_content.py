"""What a contract says, whatever its format. It claims no more than its certificate proves."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from comity.report.wording import Wording, agreed_texts
from comity_contracts.certificate import Certificate, Consent, Document
from comity_contracts.deal import Deal
from comity_contracts.problems import BadInput, inside, quoted, visible
from comity_engine import canonical, checked_document, signer, thumbprint

REHEARSAL = (
    "This is a rehearsal. One program played every side, and no party has consented to these terms."
)
_SIGNATURES = (
    "Each signature above holds for this document under the key named. To know that the key "
    "is the party's, compare its thumbprint with one that the party itself gave you."
)
_CLAIMS = (
    "All times, and any consent without a signature, are only the mediator's claim. The "
    "certificate does not prove them."
)
_SOURCE = (
    "This contract was written from a certificate, and signatures cover the document in that "
    "certificate, not this copy. The SHA-256 at the foot of each page is that document's."
)
_EPOCH = datetime.fromtimestamp(0, UTC)

_line_break = re.compile(r"\r\n|[\r\v\f\x85\u2028\u2029]")
_blank_lines = re.compile(r"\n(?:[ \t]*+\n)+")
_unfit = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202d\u202e\ufffe\uffff]")
"""What XML forbids, and the overrides that would show 100 as 001."""


class Cell(NamedTuple):
    text: str
    code: str = ""
    """A line below the text, in a type that tells I from l."""


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[Cell]]
    widths: tuple[int, ...]
    """In percent."""


class AgreedClause(NamedTuple):
    label: str
    paragraphs: list[str]
    term: str


@dataclass(frozen=True, slots=True)
class Contract:
    """Its texts are fit for XML, and break lines with a line feed alone."""

    title: str
    date: str | None
    warning: str | None
    introduction: list[str]
    parties: Table
    clauses: list[AgreedClause]
    consent: Table | None
    consent_notes: list[str]
    record: Table
    record_note: str
    footer: str


def contract_of(certificate: Certificate, winner: str | None = None) -> Contract:
    """Raises `BadInput`, also for a signature that does not hold under its own key.

    A rehearsal's certificate names no players, so that of a tender needs its `winner` beside it.
    """
    document, deal, points, terms = checked_document(certificate.document)
    payload, is_real = canonical(certificate.document), bool(document.agents)
    wordings = list(Wording.by_id(deal, points).values())
    consent = _consent(certificate, deal, payload)
    award = [_fit(f"The tender is awarded to {winner}.")] if winner and not is_real else []
    digest = f"SHA-256 {sha256(payload).hexdigest()}"
    return Contract(
        title=_fit(deal.title or "Agreement"),
        date=_date(certificate) if is_real else None,
        warning=None if is_real else REHEARSAL,
        introduction=_paragraphs(deal.description or "") + award,
        parties=_parties(deal, document),
        clauses=[
            AgreedClause(
                _fit(wording.label), _paragraphs("\n\n".join(texts)), _fit(wording.with_unit(term))
            )
            for wording, term, texts in zip(
                wordings, terms, agreed_texts(wordings, terms), strict=True
            )
        ],
        consent=consent if is_real else None,
        consent_notes=_consent_notes(certificate) if is_real else [REHEARSAL],
        record=_record(document),
        record_note=_SOURCE if is_real else "The SHA-256 at the foot identifies this run.",
        footer=digest if is_real else f"Rehearsal · {digest}",
    )


def unsigned_consent(consent: Consent) -> str:
    """What the mediator says of a party that did not sign."""
    if consent.how == "joined":
        return "bound by joining the negotiation, with no approval of these terms"
    kind, _, id = (consent.credential or "").partition(":")
    if kind == "token":
        return f"accepted these terms with the gateway token {quoted(id)}"
    if kind == "link":
        return f"accepted these terms through the link {quoted(id)}"
    if kind == "oidc":
        return f"accepted these terms by single sign-on, as {id}"
    if consent.credential == "ticket":
        return "accepted these terms with the ticket from its invitation"
    return "accepted these terms"


def moment(consent: Consent) -> str:
    return f"{_time(consent):%Y-%m-%d %H:%M:%S} UTC"


def _time(consent: Consent) -> datetime:
    return _EPOCH + timedelta(milliseconds=consent.at)


def _date(certificate: Certificate) -> str:
    last = max(map(_time, certificate.consent.values()))
    return f"Dated {last.day} {last:%B %Y}"


def _parties(deal: Deal, document: Document) -> Table:
    if not document.agents:
        return Table(["Party"], [_row(party) for party in deal.parties], (100,))
    rows = [_row(party, document.agents.get(party, "")) for party in deal.parties]
    return Table(["Party", "Played by"], rows, (24, 76))


def _consent(certificate: Certificate, deal: Deal, payload: bytes) -> Table:
    rows = []
    for party in deal.parties:
        with inside("consent", party):
            if not (consent := certificate.consent.get(party)):
                raise BadInput.at((), "is missing")
            if consent.how == "signed":
                key = signer(consent.signature or "", payload, party)
                how = Cell("Signed, with the key whose thumbprint is", thumbprint(key))
            else:
                claim = unsigned_consent(consent)
                how = Cell(f"{claim[0].upper()}{claim[1:]}. No signature.")
        rows.append([Cell(_fit(party)), how, Cell(moment(consent).replace(" ", "\n", 1))])
    return Table(["Party", "How it consented", "When"], rows, (24, 58, 18))


def _consent_notes(certificate: Certificate) -> list[str]:
    is_signed = any(each.how == "signed" for each in certificate.consent.values())
    return [_SIGNATURES, _CLAIMS] if is_signed else [_CLAIMS]


def _record(document: Document) -> Table:
    rows = [("Negotiation", document.negotiation), ("Opening", document.opening)]
    if document.draft:
        rows.append(("Draft", str(document.draft)))
    rows += [("Opener's note", f"{name}: {note}") for name, note in document.metadata.items()]
    return Table([], [_row(*row) for row in rows], (24, 76))


def _row(*texts: str) -> list[Cell]:
    return [Cell(_fit(text)) for text in texts]


def _paragraphs(text: str) -> list[str]:
    return [each for each in _blank_lines.split(_fit(text).strip()) if each]


def _fit(text: str) -> str:
    return _unfit.sub(lambda found: visible(found[0]), _line_break.sub("\n", text))
