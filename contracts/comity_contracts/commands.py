"""What openers and agents tell the coordinator.

A party's command exists in two forms: bare, as the journal keeps it, and with the party's ticket,
as it travels.
"""

from typing import Annotated, Literal

from pydantic import Field

from comity_contracts.deal import Deal
from comity_contracts.limits import MAX_CLAUSES, MAX_PARTIES
from comity_contracts.model import Model, by_type
from comity_contracts.names import AgentName, Metadata, NegotiationId
from comity_contracts.numbers import Exact
from comity_contracts.playbook import Playbook
from comity_contracts.versions import WIRE_VERSION, WireVersion

StrategyKind = Annotated[
    Literal["built_in", "manual"],
    Field(description="Who answers the rounds: the coordinator, or the party itself."),
]
ProposedOffers = Annotated[
    dict[str, tuple[str, str]],
    Field(max_length=MAX_CLAUSES),
    Field(description="By clause: the lowest and highest point. One left out becomes final."),
]


class Open(Model):
    """Opens a negotiation. A party left out of `agents` is played by the agent of its own name."""

    type: Literal["open"] = "open"
    version: WireVersion = WIRE_VERSION
    negotiation: NegotiationId
    deal: Deal
    agents: dict[str, AgentName] = Field({}, max_length=MAX_PARTIES, description="By party.")
    metadata: Metadata = {}


class Join(Model):
    type: Literal["join"] = "join"
    party: str
    playbook: Playbook
    strategy: StrategyKind = "manual"


class SetStrategy(Model):
    type: Literal["set_strategy"] = "set_strategy"
    party: str
    strategy: StrategyKind


class Decline(Model):
    type: Literal["decline"] = "decline"
    party: str


class Propose(Model):
    type: Literal["propose"] = "propose"
    party: str
    round: Annotated[int, Exact(whole=True)] = Field(description="The query's round.")
    offers: ProposedOffers


class Withdrawal(Model):
    type: Literal["withdraw"] = "withdraw"
    party: str


class Tick(Model):
    """The coordinator's note to itself: the broker's timestamp on it shows a deadline is past."""

    type: Literal["tick"] = "tick"
    version: WireVersion = WIRE_VERSION


class Ticketed(Model):
    """Shows that a command comes from the agent that was invited to play its party."""

    version: WireVersion = WIRE_VERSION
    negotiation: NegotiationId
    agent: AgentName = Field(description="Whose inbox gets a refusal.")
    ticket: str = Field(repr=False, description="From the invitation, or any query.")


class TicketedJoin(Join, Ticketed):
    """Accepts an invitation, and hands the mediator the party's sealed playbook."""


class TicketedSetStrategy(SetStrategy, Ticketed):
    """Hands a party's rounds to the coordinator, or takes them back from the next round on."""


class TicketedDecline(Decline, Ticketed):
    """Turns an invitation down, which ends the negotiation."""


class TicketedPropose(Propose, Ticketed):
    """Answers a query."""


class TicketedWithdraw(Withdrawal, Ticketed):
    """Leaves before the rounds are over, which ends the negotiation."""


class Hold(Ticketed):
    """From a gateway: the party answers through it, so its deadlines wait for a `release`."""

    type: Literal["hold"] = "hold"
    party: str
    phase: Literal["joining", "rounds"]


class Release(Ticketed):
    """From a gateway: the party has had its whole time, so a held deadline may pass."""

    type: Literal["release"] = "release"
    party: str
    round: Annotated[int, Exact(whole=True)] = Field(description="0 for the join.")


TicketedCommand = (
    TicketedJoin
    | TicketedSetStrategy
    | TicketedDecline
    | TicketedPropose
    | TicketedWithdraw
    | Hold
    | Release
)
TICKETED_COMMANDS: dict[str, type[TicketedCommand]] = by_type(TicketedCommand)
