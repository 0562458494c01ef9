"""What openers and agents tell the coordinator.

A party's command exists in two forms: bare, as the journal keeps it, and signed with the party's
ticket, as it travels.
"""

from typing import Annotated, Literal

from pydantic import Field

from comity_contracts.deal import Deal
from comity_contracts.limits import MAX_CLAUSES, MAX_PARTIES
from comity_contracts.model import VERSION, Model, Version
from comity_contracts.names import AgentName, Metadata, NegotiationId
from comity_contracts.numbers import Exact
from comity_contracts.playbook import Playbook


class Open(Model):
    """Opens a negotiation. A party left out of `agents` is played by the agent of its own name."""

    type: Literal["open"] = "open"
    version: Version = VERSION
    negotiation: NegotiationId
    deal: Deal
    agents: dict[str, AgentName] = Field({}, max_length=MAX_PARTIES, description="By party.")
    metadata: Metadata = {}


class Join(Model):
    type: Literal["join"] = "join"
    party: str
    playbook: Playbook


class Decline(Model):
    type: Literal["decline"] = "decline"
    party: str


class Propose(Model):
    type: Literal["propose"] = "propose"
    party: str
    round: Annotated[int, Exact(whole=True)] = Field(description="The query's round.")
    offers: dict[str, tuple[str, str]] = Field(
        max_length=MAX_CLAUSES,
        description="By clause: the lowest and highest point. One left out becomes final.",
    )


class Withdraw(Model):
    type: Literal["withdraw"] = "withdraw"
    party: str


class Tick(Model):
    """The coordinator's note to itself: the broker's timestamp on it shows a deadline is past."""

    type: Literal["tick"] = "tick"
    version: Version = VERSION


class Signature(Model):
    """Shows that a command comes from the agent that was invited to play its party."""

    version: Version = VERSION
    negotiation: NegotiationId
    agent: AgentName = Field(description="Whose inbox gets a refusal.")
    ticket: str = Field(repr=False, description="From the invitation, or any query.")


class TicketedJoin(Join, Signature):
    """Accepts an invitation, and hands the mediator the party's sealed playbook."""


class TicketedDecline(Decline, Signature):
    """Turns an invitation down, which ends the negotiation."""


class TicketedPropose(Propose, Signature):
    """Answers a query."""


class TicketedWithdraw(Withdraw, Signature):
    """Leaves before the rounds are over, which ends the negotiation."""


TicketedCommand = TicketedJoin | TicketedDecline | TicketedPropose | TicketedWithdraw

TICKETED_COMMANDS: dict[str, type[TicketedCommand]] = {
    "join": TicketedJoin,
    "decline": TicketedDecline,
    "propose": TicketedPropose,
    "withdraw": TicketedWithdraw,
}
