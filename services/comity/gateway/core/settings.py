"""What an operator can set for a gateway."""

from pathlib import Path
from socket import socket

from pydantic import Field

from comity.bus.settings import NamespaceSettings
from comity.runtime.network import listen


class GatewaySettings(NamespaceSettings):
    webhooks: Path | None = None
    """The file of endpoints that agreements are delivered to."""
    gateway_host: str = "127.0.0.1"
    gateway_port: int = Field(8080, ge=0, le=65535)
    """0 takes any free port, and logs it."""
    gateway_metrics_port: int | None = Field(None, ge=1, le=65535)
    """A second port, which serves only the metrics and asks for no token."""
    gateway_max_body_bytes: int = Field(4 * 2**20, ge=1024)
    gateway_rate: float = Field(200, gt=0)
    """Requests a second for each token, and for each address that shows no valid token."""
    gateway_max_streams: int = Field(2000, ge=1)
    gateway_max_streams_per_token: int = Field(100, ge=1)
    gateway_write_timeout: float = Field(30, gt=0)
    """Seconds that a write waits for the coordinator's verdict."""

    def listen(self) -> socket:
        names = "COMITY_GATEWAY_HOST or COMITY_GATEWAY_PORT"
        return listen(self.gateway_host, self.gateway_port, names)
