"""What a client needs of Kafka, a gateway or the bus in memory. The rest of it knows no more."""

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple, Protocol

from comity_contracts.events import Receipt


class Command(NamedTuple):
    fields: dict[str, Any]
    """An opener's command as on the wire, with its `type` and `negotiation`."""
    traceparent: str | None = None
    agents: Collection[str] = ()
    """Those that it invites, and that need an inbox."""


class Transport(Protocol):
    """It puts each agreement that comes into the client's `Results`."""

    def connected(self) -> AbstractAsyncContextManager[object]:
        """No agreement that is made inside the block is missed, as long as `run` is running."""

    async def run(self) -> None: ...

    async def send(self, command: Command) -> Receipt:
        """It waits for as long as it takes. A refusal is a receipt with a `code`."""

    def look_for(self, id: str) -> None:
        """Starts a search for an agreement that may have been made before."""

    def silence(self, seconds: float) -> str:
        """For people, who has not answered in that time."""

    def explained(self, error: BaseException | None) -> Exception | None:
        """What to raise in place of an error that has ended `run`, if it knows better."""
