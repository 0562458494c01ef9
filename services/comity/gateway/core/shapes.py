"""What callers send and get. In a response, a field that has no value is left out."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from comity.gateway.core.index import ListedStatus
from comity_contracts.approval import Draft, OwnTerms
from comity_contracts.commands import (
    Candidates,
    DeclineReason,
    DraftNumber,
    Extension,
    ProposedOffers,
    Reopened,
    StrategyKind,
)
from comity_contracts.deal import Deal
from comity_contracts.events import OpeningId
from comity_contracts.history import DraftAnswerKind
from comity_contracts.limits import (
    MAX_GUEST_NAME_CHARACTERS,
    MAX_OWED_CLOSINGS,
    MAX_PARTIES,
    MAX_ROUNDS,
)
from comity_contracts.model import Model
from comity_contracts.names import GUEST, Metadata, NegotiationId, PlayerName
from comity_contracts.numbers import Exact
from comity_contracts.outcome import Phase, Reason, Result
from comity_contracts.playbook import Playbook
from comity_contracts.query import (
    ChoiceAsk,
    DateAsk,
    Milliseconds,
    NumberAsk,
    OwnPosition,
    Query,
)

EVENT_ID = r"[0-9]{1,16}(\.[0-9]{1,16})*|e([0-9a-f]{2})+"
"""On the streams of all of a caller's negotiations."""
_LONGEST_EVENT_ID = 16 * 2**10

EventType = Literal[
    "opened", "joined", "round", "query", "proposed", "draft", "answered", "extended", "closed"
]
_OwnSatisfaction = Annotated[
    float | None,
    Field(description="Overall, 0 to 100. Not for a mandate, nor a link that lacks its secret."),
    Field(repr=False),
]
_CandidateAgents = Annotated[
    dict[str, list[str]] | None,
    Field(description="A tender's party, with its candidates' agents. No candidate gets this."),
]
_Bids = Annotated[
    int | None, Field(description="How many a tender had, at its close. No candidate gets this.")
]


class Opening(Model):
    """A party left out of `agents` is played by the agent of its own name."""

    deal: Deal
    agents: dict[str, PlayerName] = Field(
        {}, max_length=MAX_PARTIES, description="By party: an agent, or `guest:` and any name."
    )
    candidates: Candidates = {}
    metadata: Metadata = {}


class Joining(Model):
    playbook: Playbook | None = Field(None, description="Only a mandate's holder leaves it out.")
    strategy: StrategyKind = "built_in"
    approval: bool = Field(
        False,
        description="Whether the party is bound only by accepting a draft. "
        "In a deal with `signatures: true`, it always is.",
    )


class Declining(Model):
    reason: DeclineReason | None = None


class Proposal(Model):
    round: Annotated[int, Exact(1, MAX_ROUNDS, whole=True)]
    offers: ProposedOffers


class DraftAnswer(Model):
    draft: DraftNumber


class Acceptance(DraftAnswer):
    signature: str | None = Field(
        None, description="A compact JWS over the draft's document, with or without its payload."
    )


class Countering(DraftAnswer):
    playbook: Playbook
    reopen: Reopened = None


class Extending(Model):
    seconds: Extension
    id: str | None = Field(
        None,
        max_length=64,
        description="Any text. It tells apart two extensions of one wait by the same `seconds`.",
    )


class Guest(Model):
    guest: str = Field(
        max_length=len(GUEST) + MAX_GUEST_NAME_CHARACTERS,
        description="As the opening names it, with or without `guest:`.",
    )


class IssuedLink(BaseModel):
    link: str = Field(description="It ends in `#token=` and a bearer token. It is shown once.")


class Bookmark(Model):
    last_event_id: str = Field(
        pattern=f"^({EVENT_ID})$",
        max_length=_LONGEST_EVENT_ID,
        description="Every closing up to this event has been handled, but for those in `owed`.",
    )
    owed: list[NegotiationId] = Field(max_length=MAX_OWED_CLOSINGS)


class MandateUse(BaseModel):
    used: str | None = Field(
        None, description="Why it can join nothing more, once all that it joined has ended."
    )


class Caller(BaseModel):
    agent: str | None = None
    operator: bool
    opener: bool = Field(description="Whether it may open negotiations.")
    mandate: Literal[True] | None = Field(None, description="Set if it is tied to a mandate.")
    negotiation: str | None = Field(None, description="For a link, the one that it is good for.")
    mediator: str = Field("", description="Who runs it.")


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
    owes: Literal["join", "proposal", "approval"] | None = Field(
        None, description="What it is waited for."
    )
    terms: dict[str, str] | None = Field(None, description="Once they are agreed.")
    tender: bool = False
    candidates: _CandidateAgents = None
    winner: str | None = Field(None, description="The candidate that has the deal.")
    bids: _Bids = None


class Counts(BaseModel):
    """Of the caller's negotiations that match `search`, whatever else narrows the list."""

    open: int
    agreed: int
    no_deal: int
    waiting: int = Field(description="Those of the open ones that wait for the caller.")


class Page(BaseModel):
    negotiations: list[Summary]
    counts: Counts
    next: str | None = Field(None, description="Pass it as `after` to get the next page.")


class Ending(Result):
    """The public result, with the figures of the caller's party. The operator gets everyone's."""

    journal_hash: str
    bids: _Bids = None
    satisfaction: dict[str, float] = Field(description="By party.")
    stakes: dict[str, dict[str, float]] = Field(description="By clause, then party.")


class ShownTerms(OwnTerms):
    """A draft's terms, measured by the playbook that the party has now."""

    satisfaction: _OwnSatisfaction = None  # type: ignore[assignment]


class ShownDraft(ShownTerms, Draft):
    """Terms that wait for the approval of the caller's party."""

    previous: ShownTerms | None = Field(None, description="The draft before.")


class ShownNumberAsk(NumberAsk):
    position: OwnPosition[Decimal] | None = None  # type: ignore[assignment]


class ShownDateAsk(DateAsk):
    position: OwnPosition[date] | None = None  # type: ignore[assignment]


class ShownChoiceAsk(ChoiceAsk):
    position: OwnPosition[str] | None = None  # type: ignore[assignment]


_ShownAsk = Annotated[ShownNumberAsk | ShownDateAsk | ShownChoiceAsk, Field(discriminator="kind")]


class ShownQuery(Query):
    """One round's request. A link that joined with no secret gets no `position` in an ask."""

    asks: list[_ShownAsk]  # type: ignore[assignment]


class PastDraft(BaseModel):
    number: int
    terms: dict[str, str]
    satisfaction: _OwnSatisfaction = None
    repeats: int | None = Field(None, description="The earlier draft that this one sends again.")
    answer: DraftAnswerKind | None = Field(None, description="The caller's own.")


class Detail(Summary):
    opening: OpeningId
    deal: Deal
    opener: str | None = Field(None, description="Who invites, as people are shown it.")
    playbook: Playbook | None = Field(None, description="The caller's own that counts now.")
    strategy: StrategyKind | None = Field(None, description="Set if it joined through a gateway.")
    query: ShownQuery | None = Field(None, description="What the caller has yet to answer.")
    approval: bool | None = Field(None, description="Whether it joined subject to approval.")
    draft: ShownDraft | None = Field(None, description="The open one, if the caller was sent it.")
    drafts: list[PastDraft] = Field([], description="All that it was sent, the open one included.")
    left: Literal["decline", "withdraw"] | None = Field(None, description="Set if the caller did.")
    may_manage: bool = Field(False, description="Whether the caller may cancel and extend.")
    links: dict[str, bool] | None = Field(
        None, description="For whoever may manage: by guest, whether it has a link that works."
    )
    result: Ending | None = None
    waiting_for: list[str] | None = Field(None, description="For the operator: who owes a move.")


class PartyEvent(BaseModel):
    """The data of a server-sent event, for a party."""

    type: EventType
    negotiation: str
    metadata: dict[str, str]
    party: str | None = Field(None, description="Unset for an opener that plays none.")
    at: Milliseconds
    round: int
    deadline: Milliseconds | None = None
    deal: Deal | None = None
    agents: dict[str, str] | None = None
    tender: bool | None = None
    candidates: _CandidateAgents = None
    query: ShownQuery | None = None
    offers: dict[str, tuple[str, str]] | None = None
    draft: ShownDraft | None = None
    answer: DraftAnswerKind | None = None
    answered_draft: int | None = Field(None, description="The number of the draft.")
    result: Ending | None = None
