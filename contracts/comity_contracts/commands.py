"""What openers and agents tell the coordinator.

A party's command exists in two forms: bare, as the journal keeps it, and with the party's ticket,
as it travels.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from comity_contracts.deal import Deal
from comity_contracts.limits import (
    MAX_CANDIDATES,
    MAX_CLAUSES,
    MAX_DECLINE_REASON_CHARACTERS,
    MAX_PARTIES,
    MAX_SIGNATURE_CHARACTERS,
    MAX_WAIT_SECONDS,
)
from comity_contracts.model import Model, by_type, is_unset
from comity_contracts.names import GUEST, AgentName, Metadata, NegotiationId, PlayerName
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
Candidate = Annotated[
    str | None,
    Field(description="In a tender's journal, which of the party's candidates it came from."),
]
Nonce = Annotated[
    str | None,
    Field(pattern="^[0-9a-f]{32}$"),
    Field(description="From a gateway, for a caller who may not learn if two playbooks are equal."),
]


def _by_name(candidates: object) -> object:
    if not isinstance(candidates, list | tuple):
        return candidates
    if not all(isinstance(each, str) for each in candidates):
        raise ValueError("must be a list of agents' names")
    if len(by_name := {each.removeprefix(GUEST): each for each in candidates}) < len(candidates):
        raise ValueError("names a candidate twice")
    return by_name


_CandidateAgents = Annotated[dict[str, PlayerName], Field(min_length=1, max_length=MAX_CANDIDATES)]
Candidates = Annotated[
    dict[
        str,
        Annotated[
            _CandidateAgents,
            BeforeValidator(_by_name, json_schema_input_type=list[PlayerName] | _CandidateAgents),
        ],
    ],
    Field(max_length=1),
    Field(description="For a tender: one party, with its candidates' agents, or those by name."),
]
DraftNumber = Annotated[int, Exact(1, whole=True), Field(description="The draft's number.")]
Signature = Annotated[
    str,
    Field(max_length=MAX_SIGNATURE_CHARACTERS),
    Field(description="A compact JWS over the draft's document, with the payload left out."),
]
Reopened = Annotated[
    list[str] | None,
    Field(max_length=MAX_CLAUSES, description="The clauses that may change. By default, all."),
]
Extension = Annotated[
    int,
    Exact(1, MAX_WAIT_SECONDS, whole=True),
    Field(description="How many seconds to add to the deadline."),
]


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line of printable text")
    return text


DeclineReason = Annotated[
    str,
    Field(min_length=1, max_length=MAX_DECLINE_REASON_CHARACTERS),
    Field(description="A few words, which everybody sees."),
    AfterValidator(_printable),
]


class Open(Model):
    """Opens a negotiation. A party left out of `agents` is played by the agent of its own name."""

    type: Literal["open"] = "open"
    version: WireVersion = WIRE_VERSION
    negotiation: NegotiationId
    deal: Deal
    agents: dict[str, PlayerName] = Field({}, max_length=MAX_PARTIES, description="By party.")
    candidates: Candidates = {}
    joins: dict[str, Playbook] = Field(
        {},
        max_length=MAX_PARTIES,
        description="By party, a sealed playbook with which a guest is bound as it opens.",
    )
    metadata: Metadata = {}
    opener: AgentName | None = Field(
        None, description="The agent that may cancel or extend it through a gateway."
    )


class Join(Model):
    type: Literal["join"] = "join"
    party: str
    candidate: Candidate = None
    playbook: Playbook
    strategy: StrategyKind = "manual"
    approval: bool | None = Field(
        None,
        description="Whether the party is bound only by accepting a draft. "
        "An agent that leaves it out is told only the reasons for no deal that 0.1.0 has.",
    )
    secret_digest: str | None = Field(
        None,
        pattern="^[0-9a-f]{64}$",
        description="From a gateway: that of the secret which a link's holder joined with.",
    )
    nonce: Nonce = None


class SetStrategy(Model):
    type: Literal["set_strategy"] = "set_strategy"
    party: str
    strategy: StrategyKind


class Decline(Model):
    type: Literal["decline"] = "decline"
    party: str
    candidate: Candidate = None
    reason: DeclineReason | None = None


class Propose(Model):
    type: Literal["propose"] = "propose"
    party: str
    round: Annotated[int, Exact(whole=True)] = Field(description="The query's round.")
    offers: ProposedOffers


class Withdrawal(Model):
    type: Literal["withdraw"] = "withdraw"
    party: str
    candidate: Candidate = None


class AcceptDraft(Model):
    type: Literal["accept"] = "accept"
    party: str
    candidate: Candidate = None
    draft: DraftNumber
    signature: Signature | None = None
    credential: str | None = Field(
        None,
        pattern="^[a-z]{1,20}:[!-~]{1,200}$",
        description="What a gateway's caller signed in with, such as `token:` and a token's id.",
    )


class RejectDraft(Model):
    type: Literal["reject"] = "reject"
    party: str
    candidate: Candidate = None
    draft: DraftNumber


class HoldDraft(Model):
    type: Literal["hold"] = "hold"
    party: str
    candidate: Candidate = None
    draft: DraftNumber


class CounterDraft(Model):
    type: Literal["counter"] = "counter"
    party: str
    candidate: Candidate = None
    draft: DraftNumber
    playbook: Playbook
    reopen: Reopened = None
    nonce: Nonce = None


DraftAnswer = AcceptDraft | RejectDraft | HoldDraft | CounterDraft


class Cancel(Model):
    type: Literal["cancel"] = "cancel"


class Extend(Model):
    type: Literal["extend"] = "extend"
    seconds: Extension
    id: str = Field(max_length=100, description="Any text. A repeat of it extends nothing.")


class FromOpener(Model):
    """It goes on `openings`, which only openers can write to, and is answered by a receipt."""

    version: WireVersion = WIRE_VERSION
    negotiation: NegotiationId


class OpenersCancel(Cancel, FromOpener):
    """Ends a negotiation with no deal, unless its terms are settled already."""


class OpenersExtend(Extend, FromOpener):
    """Puts off the deadline that the parties are now held to."""


class Remind(Model):
    """Asks for whatever still waits for an agent's answer to be sent to its inbox again."""

    type: Literal["remind"] = "remind"
    version: WireVersion = WIRE_VERSION
    agent: PlayerName
    negotiation: NegotiationId | None = Field(
        None, description="Only this one. A guest must name it.", exclude_if=is_unset
    )


class Tick(Model):
    """The coordinator's note to itself: the broker's timestamp on it shows a deadline is past."""

    type: Literal["tick"] = "tick"
    version: WireVersion = WIRE_VERSION


class Ticketed(Model):
    """Shows that a command comes from the agent that was invited to play its party."""

    version: WireVersion = WIRE_VERSION
    negotiation: NegotiationId
    agent: PlayerName = Field(description="Whose inbox gets a refusal.")
    ticket: str = Field(repr=False, description="From the invitation, or any query or draft.")


class TicketedJoin(Join, Ticketed):
    """Accepts an invitation, and hands the mediator the party's sealed playbook."""


class TicketedSetStrategy(SetStrategy, Ticketed):
    """Hands a party's rounds to the coordinator, or takes them back from the next round on."""


class TicketedDecline(Decline, Ticketed):
    """Turns an invitation down, which ends the negotiation."""


class TicketedPropose(Propose, Ticketed):
    """Answers a query."""


class TicketedWithdraw(Withdrawal, Ticketed):
    """Leaves before the rounds are over, or in place of answering a draft, with no deal."""


class TicketedAccept(AcceptDraft, Ticketed):
    """Accepts a draft. It is the agreement once every party that was sent it has."""


class TicketedReject(RejectDraft, Ticketed):
    """Rejects a draft, which ends the negotiation."""


class TicketedHold(HoldDraft, Ticketed):
    """Asks for the draft before to be sent again."""


class TicketedCounter(CounterDraft, Ticketed):
    """Asks for a new draft, from a changed playbook."""


class KeepTime(Ticketed):
    """From a gateway: the party answers through it, so its deadlines wait for a `time_up`."""

    type: Literal["keep_time"] = "keep_time"
    party: str
    phase: Literal["joining", "rounds", "approving"]


class TimeUp(Ticketed):
    """From a gateway: the party has had its whole time, so its deadline may pass."""

    type: Literal["time_up"] = "time_up"
    party: str
    round: Annotated[int, Exact(whole=True)] = Field(description="0 for the join.")
    draft: Annotated[int, Exact(whole=True)] = Field(0, description="The latest, if any was sent.")


TicketedCommand = (
    TicketedJoin
    | TicketedSetStrategy
    | TicketedDecline
    | TicketedPropose
    | TicketedWithdraw
    | TicketedAccept
    | TicketedReject
    | TicketedHold
    | TicketedCounter
    | KeepTime
    | TimeUp
)
TICKETED_COMMANDS: dict[str, type[TicketedCommand]] = by_type(TicketedCommand)
OPENERS_COMMANDS: dict[str, type[OpenersCancel | OpenersExtend]] = by_type(
    OpenersCancel | OpenersExtend
)
