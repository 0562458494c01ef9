"""What an operator can set for a coordinator or a resolver."""

from pydantic import Field

from comity.bus.settings import NamespaceSettings


class ServiceSettings(NamespaceSettings):
    max_open: int = Field(100_000, ge=1)
    """Open negotiations on one partition."""
    max_open_bytes: int = Field(640 * 2**20, ge=2**20)
    """The memory for open negotiations, on all of a coordinator's partitions together."""
    session_timeout: float = Field(8, ge=1, le=300)
    """Seconds until a silent instance's partitions go to the others."""
    search_processes: int = Field(1, ge=1, le=64)
    metrics_host: str = "127.0.0.1"
    metrics_port: int = Field(0, ge=0, le=65535)
    """0 takes any free port, and logs it."""
