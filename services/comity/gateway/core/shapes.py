"""What callers send and get. In a response, a field that has no value is left out."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from comity.gateway.core.index import ListedStatus
from comity_contracts.commands import ProposedOffers, StrategyKind
from comity_contracts.deal import Deal
from comity_contracts.limits import MAX_PARTIES, MAX_ROUNDS
from comity_contracts.model import Model
from comity_contracts.names import AgentName, Metadata
from comity_contracts.numbers import Exact
from comity_contracts.outcome import Phase, Reason, Result
from comity_contracts.playbook import Playbook
from comity_contracts.query import Milliseconds, Query

EventType = Literal["opened", "joined", "round", "query", "proposed", "closed"]


class Opening(Model):
    """A party left out of `agents` is played by the agent of its own name."""

    deal: Deal
    agents: dict[str, AgentName] = Field({}, max_length=MAX_PARTIES)
    metadata: Metadata = {}


class Joining(Model):
    playbook: Playbook
    strategy: StrategyKind = "built_in"


class Proposal(Model):
    round: Annotated[int, Exact(1, MAX_ROUNDS, whole=True)]
    offers: ProposedOffers


class Caller(BaseModel):
    agent: str | None = None
    operator: bool
    opener: bool = Field(description="Whether it may open negotiations.")


class Summary(BaseModel):
    id: str
    title: str | None = Field(None, description="Cut to 200 characters.")
    status: ListedStatus
    phase: Phase
    reason: Reason | None = None
    round: int
    opened_at: Milliseconds
    deadline: Milliseconds | None = None
    agents: dict[str, str]
    metadata: dict[str, str]
    party: str | None = Field(None, description="The party that the caller plays.")
    owes: Literal["join", "proposal"] | None = Field(None, description="What it is waited for.")


class Page(BaseModel):
    negotiations: list[Summary]
    next: str | None = Field(None, description="Pass it as `after` to get the next page.")


class Ending(Result):
    """The public result, with the figures of the caller's party. The operator gets everyone's."""

    journal_hash: str
    satisfaction: dict[str, float] = Field(description="By party.")
    stakes: dict[str, dict[str, float]] = Field(description="By clause, then party.")


class Detail(Summary):
    deal: Deal
    playbook: Playbook | None = Field(None, description="The caller's own, once it has joined.")
    strategy: StrategyKind | None = Field(None, description="Set if it joined through a gateway.")
    query: Query | None = Field(None, description="What the caller has yet to answer.")
    result: Ending | None = None
    waiting_for: list[str] | None = Field(None, description="For the operator: who owes a move.")


class PartyEvent(BaseModel):
    """The data of a server-sent event, for a party."""

    type: EventType
    negotiation: str
    metadata: dict[str, str]
    party: str
    at: Milliseconds
    round: int
    deadline: Milliseconds | None = None
    deal: Deal | None = None
    agents: dict[str, str] | None = None
    query: Query | None = None
    offers: dict[str, tuple[str, str]] | None = None
    result: Ending | None = None
