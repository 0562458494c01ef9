"""What an operator can set for a gateway."""

from pathlib import Path
from socket import socket
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from comity.bus.settings import NamespaceSettings
from comity.runtime.network import address, is_protected, listen


class GatewaySettings(NamespaceSettings):
    webhooks: Path | None = None
    """The file of endpoints that agreements are delivered to."""
    gateway_host: str = "127.0.0.1"
    gateway_port: int = Field(8080, ge=0, le=65535)
    """0 takes any free port, and logs it."""
    gateway_max_body_bytes: int = Field(4 * 2**20, ge=1024)
    gateway_rate: float = Field(200, gt=0)
    """Requests a second for each token, and for each address that shows no valid token."""
    gateway_max_streams: int = Field(2000, ge=1)
    gateway_max_streams_per_token: int = Field(100, ge=1)
    gateway_write_timeout: float = Field(30, gt=0)
    """Seconds that a write waits for the coordinator's verdict."""
    public_url: str = Field("", pattern=r"^(https?://[^\s/?#]+[^\s?#]*)?$")
    """Where people reach the gateway. Read it as `links_url`, which has the default."""
    operator_name: str = ""
    """Who runs the mediator. Read it as `operator`, which has the default."""
    oidc_issuer: str = Field("", max_length=128, pattern=r"^[!-~]*$")
    """Whose JWTs are accepted. The bound leaves room for a subject in a certificate."""
    oidc_audience: str = ""
    oidc_roles_claim: str = "roles"
    oidc_agent_claim: str = ""
    """A claim that names the agent where no role does."""

    @field_validator("oidc_issuer")
    @classmethod
    def _issuer_is_protected(cls, url: str) -> str:
        if url and not is_protected(url):
            raise ValueError("must be the issuer's https:// URL; http:// is for loopback only")
        return url

    @model_validator(mode="after")
    def _issuer_has_audience(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_audience):
            raise ValueError("set both COMITY_OIDC_ISSUER and COMITY_OIDC_AUDIENCE, or neither")
        return self

    @property
    def links_url(self) -> str:
        own = f"http://{address(self.gateway_host, self.gateway_port)}"
        return self.public_url.rstrip("/") or own

    @property
    def operator(self) -> str:
        return self.operator_name or urlsplit(self.links_url).hostname or ""

    def listen(self) -> socket:
        names = "COMITY_GATEWAY_HOST or COMITY_GATEWAY_PORT"
        return listen(self.gateway_host, self.gateway_port, names)
