"""What a certificate proves to somebody who has the parties' public keys, and trusts nobody."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from comity.consent.certificates import CertificateSource, NoCertificate, read_certificate
from comity.consent.keys import KeySource, read_public_key
from comity.errors import BadInput
from comity_contracts.certificate import Certificate, Consent, Document
from comity_contracts.deal import Deal
from comity_contracts.problems import Problem, Problems, inside, nearest_name, quoted
from comity_engine import Jwk, canonical, checked_document, signer, thumbprint

_YEAR_10000_MS = 253_402_300_800_000


@dataclass(slots=True)
class Verification:
    """It is true if it is `ok`."""

    certificate: Certificate | None = field(default=None, repr=False)
    """None if it is too broken to say what was agreed."""
    proven: list[str] = field(default_factory=list)
    """The parties whose signature holds under the key that was given."""
    signers: dict[str, str] = field(default_factory=dict)
    """By party, the thumbprint of the key that signed. Whose it is, only `proven` tells."""
    problems: list[Problem] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether keys were given, each of those parties signed, and nothing else is wrong."""
        return bool(self.proven) and not self.problems

    def __bool__(self) -> bool:
        return self.ok


def verify(
    certificate: CertificateSource, keys: Mapping[str, KeySource] | None = None
) -> Verification:
    """Checks a certificate, offline, against public keys by party.

    One that does not verify raises nothing: the result is not `ok`, and lists its `problems`.
    A bad key, or a file that cannot be opened, raises `BadInput`.
    """
    public = {party: read_public_key(source) for party, source in (keys or {}).items()}
    try:
        read = read_certificate(certificate)
    except NoCertificate as error:
        return Verification(problems=list(error.problems))
    try:
        return _verified(read, public)
    except BadInput as error:
        return Verification(problems=list(error.problems))


def _verified(certificate: Certificate, keys: Mapping[str, Jwk]) -> Verification:
    """Raises `BadInput` unless it has a deal, terms on that deal's grids, and its parties."""
    document, deal, _, _ = checked_document(certificate.document)
    with inside("document", "agents"):
        _require_parties(document.agents or dict.fromkeys(deal.parties), deal)
    with inside("consent"):
        _require_parties(certificate.consent, deal)
        for party, consent in certificate.consent.items():
            if not 0 <= consent.at < _YEAR_10000_MS:
                raise BadInput.at((party, "at"), "is not a time in milliseconds since 1970")

    payload, found = canonical(certificate.document), Verification(certificate)
    problems = _key_problems(keys, deal)
    for party in deal.parties:
        consent, key = certificate.consent[party], keys.get(party)
        with problems.caught("consent", party):
            _require_possible(consent, document, deal)
            if consent.signature is not None:
                found.signers[party] = thumbprint(signer(consent.signature, payload, party, key))
                found.proven += [party] if key else []
            elif key:
                raise BadInput.at((), "has no signature to check under the key given")
    found.problems = list(problems)
    return found


def _require_parties(named: Mapping[str, object], deal: Deal) -> None:
    problems = [Problem((each,), "is missing") for each in deal.parties if each not in named]
    problems += [
        Problem((each,), "is not a party of the deal") for each in named if each not in deal.parties
    ]
    if problems:
        raise BadInput(problems)


def _key_problems(keys: Mapping[str, Jwk], deal: Deal) -> Problems:
    problems, owners = Problems(), dict[str, str]()
    for party, key in keys.items():
        if party not in deal.parties:
            hint = nearest_name(party, deal.parties)
            problems.add((), f"has no party {quoted(party)}, for which a key was given; {hint}")
        elif (owner := owners.setdefault(key["x"], party)) != party:
            both = f"{quoted(owner)} and {quoted(party)}"
            problems.add((), f"cannot prove both {both} with one key, which is one signer")
    return problems


def _require_possible(consent: Consent, document: Document, deal: Deal) -> None:
    """No signature covers a consent, so anybody could have rewritten it."""
    if (consent.how == "signed") != (consent.signature is not None):
        has = "no" if consent.signature is None else "a"
        raise BadInput.at((), f"says `{consent.how}`, but has {has} signature")
    if deal.settings.signatures and consent.how != "signed":
        raise BadInput.at((), "has no signature, though the deal has `signatures: true`")
    if document.draft is None and consent.how != "joined":
        raise BadInput.at((), f"says `{consent.how}`, though there was no draft")
