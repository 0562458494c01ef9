"""The certificate: what was agreed, and how each party consented. It holds nothing sealed."""

from typing import Any, Literal

from pydantic import Field

from comity_contracts.model import Model, Tolerant, is_unset
from comity_contracts.query import Milliseconds
from comity_contracts.versions import CERTIFICATE_VERSION, CertificateVersion


class Document(Model):
    """What a party signs, in its RFC 8785 form. A signer refuses a field that it does not know."""

    type: Literal["comity.document"] = "comity.document"
    negotiation: str
    opening: str = Field(description="Tells this negotiation from any other with the same id.")
    metadata: dict[str, str] = Field(description="The opener's own notes.")
    deal: dict[str, Any] = Field(description="With its wording, as the opening has it.")
    agents: dict[str, str] = Field(description="Who played each party. Empty for a run in process.")
    draft: int | None = Field(description="Its number. Null if no party asked for a draft.")
    terms: dict[str, str]


class Consent(Tolerant):
    """How one party came to be bound. Only a signature can be checked by an outsider."""

    how: Literal["signed", "accepted", "joined"]
    at: Milliseconds
    credential: str | None = Field(
        None,
        description="What the acceptance came with: `ticket`, or `token:` or `link:` and its id.",
        exclude_if=is_unset,
    )
    signature: str | None = Field(
        None,
        description="A compact JWS over the document, with the payload left out.",
        exclude_if=is_unset,
    )


class Certificate(Tolerant):
    type: Literal["certificate"] = "certificate"
    version: CertificateVersion = CERTIFICATE_VERSION
    document: dict[str, Any] = Field(description="A `Document`, exactly as it was signed.")
    consent: dict[str, Consent] = Field(description="By party.")
