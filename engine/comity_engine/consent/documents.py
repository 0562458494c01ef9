"""The document that a party signs, and the certificate that is made of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from comity_contracts.certificate import Certificate, Consent, Document
from comity_contracts.commands import AcceptDraft
from comity_contracts.deal import Deal
from comity_contracts.model import validate
from comity_contracts.problems import BadInput, inside
from comity_engine.consent.signatures import canonical, signer
from comity_engine.negotiation.phases import StateMachine
from comity_engine.points.deal import PointDeal, point_deal


@dataclass(frozen=True, slots=True, repr=False)
class Preamble:
    """The part of a document that is fixed at the opening."""

    negotiation: str
    opening: str
    metadata: Mapping[str, str]
    deal: Mapping[str, Any]
    """With its wording, ready for JSON."""
    agents: Mapping[str, str]
    candidates: Mapping[str, Mapping[str, str]]

    def document(self, machine: StateMachine, terms: Mapping[str, str]) -> dict[str, Any]:
        """Signatures cover every byte of it, so it is spelled out here, and never changes."""
        agents = dict(self.agents)
        if agents and machine.tender and (winner := machine.tender.winner):
            agents |= {party: by_name[winner] for party, by_name in self.candidates.items()}
        return {
            "type": "comity.document",
            "negotiation": self.negotiation,
            "opening": self.opening,
            "metadata": dict(self.metadata),
            "deal": dict(self.deal),
            "agents": agents,
            "draft": len(machine.drafts) or None,
            "terms": dict(terms),
        }


class CheckedDocument(NamedTuple):
    document: Document
    deal: Deal
    points: PointDeal
    terms: list[int]


def checked_document(data: Mapping[str, Any]) -> CheckedDocument:
    """Raises `BadInput` unless it has a sound deal, terms on its grids, and no unknown field."""
    with inside("document"):
        document = validate(Document, data)
        with inside("deal"):
            deal = validate(Deal, document.deal)
            points = point_deal(deal)
        return CheckedDocument(document, deal, points, points.points(document.terms))


def check_signature(preamble: Preamble, machine: StateMachine, accept: AcceptDraft) -> None:
    """Raises `BadInput`. An acceptance of another draft is left for the state machine to refuse."""
    parties, tender = machine.deal.parties, machine.tender
    party = parties.index(accept.party, ("party",))
    has_no_draft = tender and party == tender.party and not tender.is_asked(accept.candidate)
    if has_no_draft or not machine.drafts or accept.draft != machine.draft_number(party):
        return
    if accept.signature is not None:
        document = preamble.document(machine, machine.drafts[-1].outcome.terms)
        signer(accept.signature, canonical(document), parties.names[party])
    elif machine.deal.settings.signatures:
        raise BadInput.at(("signature",), "is missing, and this deal has `signatures: true`")


def certificate_of(
    preamble: Preamble, machine: StateMachine, terms: Mapping[str, str]
) -> Certificate:
    """For a negotiation that has come to those terms."""
    answers, consent = machine.drafts[-1].answers if machine.drafts else {}, {}
    for party in machine.deal.listed_parties:
        own = Consent(how="joined", at=machine.consented_at[party])
        if isinstance(accept := answers.get(party), AcceptDraft):
            own = Consent(
                how="signed" if accept.signature else "accepted",
                at=own.at,
                credential=accept.credential or ("ticket" if preamble.agents else None),
                signature=accept.signature,
            )
        consent[machine.deal.parties.names[party]] = own
    document = preamble.document(machine, terms)
    return Certificate(document=document, consent=consent)
