"""What an agent needs of Kafka, a gateway or the bus in memory. The rest of it knows no more."""

from collections.abc import Callable
from typing import Protocol

from comity.agent.session import Session
from comity.mandates.places import Places


class Transport(Protocol):
    """Each run of an agent calls `prepare`, and then `read`, beside which it may call the rest."""

    async def prepare(self) -> str:
        """Gives the agent's name. Raises if the transport cannot be reached or used."""

    async def named_places(self, mandate: str) -> Places:
        """Those of a count that outlasts the run."""

    async def read(self, session: Session, ready: Callable[[], object]) -> str | None:
        """Hands the session each message until it is done, and rides out faults that pass.

        It runs the session's counting, once that knows what earlier starts have left. It returns
        only if the transport keeps the count itself, with the reason why the mandate is used.
        """

    async def until_handled(self, *, closings_only: bool = False) -> None:
        """Until the messages that have come so far are done."""

    async def withdraw(self, negotiation: str) -> bool:
        """False if it knows of no such open negotiation."""
