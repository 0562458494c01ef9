"""What the coordinator and the resolver announce. Readers pass over fields they do not know."""

from operator import not_
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from comity_contracts.approval import Draft
from comity_contracts.certificate import Certificate
from comity_contracts.deal import Deal
from comity_contracts.limits import MAX_FILE_BYTES
from comity_contracts.model import OPEN_ENDED, Model, Tolerant, by_type, is_unset
from comity_contracts.outcome import Outcome, Reason, ResolverFailure, Result
from comity_contracts.playbook import Playbook
from comity_contracts.query import Milliseconds, Query
from comity_contracts.versions import HANDOVER_VERSION, WIRE_VERSION, HandoverVersion, WireVersion

OpeningId = Annotated[
    str, Field(description="Tells this negotiation from any other that ever has the same id.")
]

RefusalCode = Literal[
    "invalid",  # the command's shape or content is wrong
    "misrouted",  # it is not on its negotiation's partition, or not under its key
    "unknown",  # no such negotiation
    "forbidden",  # not the party's ticket
    "late",  # a repeat, or overtaken by a deadline or the end
    "conflict",  # the id is taken by another opening
    "too_large",
    "no_inbox",
    "busy",  # too many negotiations are open, or they fill the coordinator's memory
]


class Event(Tolerant):
    version: WireVersion = WIRE_VERSION
    negotiation: str
    metadata: dict[str, str] = Field({}, description="The opening's own notes.")


class Receipt(Event):
    """The answer to an opener's command. It is accepted unless there is a `code`."""

    type: Literal["receipt"] = "receipt"
    command: str | None = Field(None, description="The command's CloudEvents id.")
    opening: OpeningId | None = None
    state: Literal["new", "open", "ended"] | None = Field(
        None, description="Other than `new` if the same opening had been accepted before."
    )
    deadline: Milliseconds | None = Field(
        None, description="After an extension, the new one.", exclude_if=is_unset
    )
    code: Annotated[RefusalCode, OPEN_ENDED] | None = None
    cause: str | None = Field(None, description="Why it was refused, for people.")


class Seat(Event):
    """What an agent needs to answer, so that it has nothing to remember."""

    party: str
    ticket: str = Field(repr=False, description="The secret that this party's commands carry.")
    partition: int = Field(description="Where on the `proposals` topic the answer goes.")
    deadline: Milliseconds
    timeout_ms: int = Field(description="The time from this message to its deadline.")


def _known_fields(deal: object) -> Deal:
    """A later field that changes what is agreed comes with a later version, which is refused."""
    return Deal.model_validate(deal, extra="ignore")


class ApprovalSettings(Tolerant):
    """Two of the deal's settings. They travel beside it, as agents of 0.1.0 would refuse them."""

    approval_timeout: str
    max_drafts: int


class Invitation(Seat):
    """Asks an agent to play a party."""

    type: Literal["invitation"] = "invitation"
    deal: Annotated[Deal, BeforeValidator(_known_fields)]
    agents: dict[str, str] = Field(
        description="Who plays each party. For one in `candidates` it is `(tender)`, "
        "so that an agent which knows nothing of tenders takes it for a stranger."
    )
    tender: bool = Field(False, description="Whether it is one. It then has no rounds.")
    candidates: dict[str, list[str]] = Field(
        {}, description="For the party that awards: the other party, with its candidates' agents."
    )
    playbook_budget_bytes: int = Field(description="The most that the playbook may take as JSON.")
    can_delegate: bool = Field(False, description="Whether a join may say `strategy: built_in`.")
    approval: ApprovalSettings | None = Field(
        None, description="Set if a join may say `approval`, and a decline may give a `reason`."
    )

    def players(self) -> list[tuple[str, str]]:
        """Each party with its agent, and once with each candidate's that this party may know."""
        named = [each for each in self.agents.items() if each[0] not in self.candidates]
        return named + [(p, agent) for p, agents in self.candidates.items() for agent in agents]

    @model_validator(mode="before")
    @classmethod
    def _with_whole_deal(cls, data: Any) -> Any:
        match data:
            case {"deal": {"settings": dict(settings)} as deal, "approval": dict(approval)}:
                return {**data, "deal": {**deal, "settings": settings | approval}}
        return data


class QueryEvent(Query, Seat):
    """Asks a party to concede."""

    type: Literal["query"] = "query"


class DraftEvent(Draft, Seat):
    """Asks a party to accept, reject, hold or counter."""

    type: Literal["draft"] = "draft"

    def invitation(self) -> Invitation:
        """The one that the draft's document claims to follow from."""
        seat = {name: getattr(self, name) for name in Seat.model_fields}
        return Invitation(
            **seat,
            tender=self.tender,
            deal=self.deal,
            agents=self.agents,
            playbook_budget_bytes=MAX_FILE_BYTES,
        )


class Refusal(Event):
    """Tells an agent that its command changed nothing, and why."""

    type: Literal["refusal"] = "refusal"
    command: str | None = Field(None, description="The refused command's CloudEvents id.")
    code: Annotated[RefusalCode, OPEN_ENDED]
    cause: str = Field(description="For people. Its wording may change.")


class Agreement(Result, Event):
    """The one public closing event of a negotiation, agreed or not."""

    type: Literal["agreement"] = "agreement"
    opening: OpeningId
    agents: dict[str, str] = Field(description="Who played each party.")
    candidates: dict[str, dict[str, str]] = Field(
        {},
        description="In a tender, by party and name, the agent. No closing has it.",
        exclude_if=not_,
    )
    at: Milliseconds
    journal_hash: str = Field(description="SHA-256 of the journal's last entry.")
    all_joined: bool | None = Field(None, description="Whether every party had joined, if known.")


class Figures(Tolerant):
    """What a deal means for one party."""

    satisfaction: float | None = Field(None, description="Overall, 0 to 100, if there is a deal.")
    clause_satisfaction: dict[str, float] = Field({}, description="By clause, 0 to 100.")
    stakes: dict[str, float] = Field({}, description="By clause, 0 to 1.")


class Closing(Figures, Agreement):
    """The agreement as one party gets it, with that party's own figures."""

    type: Literal["closing"] = "closing"  # type: ignore[assignment]
    party: str
    bids: int | None = Field(
        None, description="For a tender's awarding party, how many there were."
    )
    certificate: Certificate | None = Field(
        None, description="Sent with a deal that was a draft first.", repr=False
    )


class Counters(Tolerant):
    """What a draft after the first must keep to. Terms are in points, by clause."""

    first_terms: list[int]
    bound: list[str] = Field(description="The parties that may get no less than the first terms.")
    kept_terms: list[int | None] = Field(description="Null where a counter reopened the clause.")


class Bidder(Tolerant):
    candidate: str
    playbook: Playbook
    is_bound: bool


class Bidding(Tolerant):
    """What decides an award: the playbooks of the joins, which no counter changes."""

    awarding: Playbook
    bidders: list[Bidder] = Field(description="Those that are still in, the first to join first.")


class Handover(Event):
    """A finished bargaining, from the coordinator to the resolver.

    With a `reason` or an `outcome` there is nothing left to decide, and no deal, playbooks or
    offers. With a `draft`, the resolver publishes nothing, and hands the terms back.
    """

    type: Literal["handover"] = "handover"
    version: HandoverVersion = HANDOVER_VERSION
    opening: OpeningId
    rules: int = Field(1, description="The version of the rules that decide this negotiation.")
    agents: dict[str, str]
    opened_at: Milliseconds
    at: Milliseconds
    journal_version: int = 1
    journal_length: int = Field(description="How many entries the journal has so far.")
    journal_hash: str
    rounds: int
    reason: Reason | None = None
    blocked: list[str] = []
    by: list[str] = []
    deal: Deal | None = None
    playbooks: dict[str, Playbook] = {}
    common_offers: list[tuple[int, int]] = Field(
        [], description="By clause, in points: the highest low end and the lowest high end."
    )
    decline_reason: str | None = None
    all_joined: bool | None = None
    on_first_reasons: list[str] = Field(
        [], description="The parties whose agents know only the reasons for no deal of 0.1.0."
    )
    draft: int | None = Field(None, description="The number of the draft that is wanted.")
    counters: Counters | None = None
    candidates: dict[str, dict[str, str]] = Field({}, description="By party and name, the agent.")
    joined_candidates: dict[str, bool] = Field(
        {}, description="By name, whether its agent knows the reasons that came after 0.1.0."
    )
    bidding: Bidding | None = None
    outcome: Outcome | None = Field(None, description="What an earlier handback had, now final.")
    figures: dict[str, Figures] = Field({}, description="By party, with that outcome.")
    certificate: Certificate | None = None


class Handback(Event):
    """The resolver's word to the coordinator that it is done with a handover."""

    type: Literal["handback"] = "handback"
    version: HandoverVersion = HANDOVER_VERSION
    opening: OpeningId
    draft: int | None = Field(None, description="Set if the handover wanted one.")
    outcome: Outcome | None = Field(None, description="That draft's terms, or why there are none.")
    failure: ResolverFailure | None = None


class DeadLetter(Model):
    """A record that could not be read or delivered, and why."""

    type: Literal["dead_letter"] = "dead_letter"
    version: WireVersion = WIRE_VERSION
    topic: str
    partition: int | None
    offset: int | None = Field(description="Unset for an event that could not be delivered.")
    cause: str
    key_base64: str | None
    headers_base64: list[tuple[str, str | None]]
    value_base64: str | None = Field(description="Unset for an opening that may hold a playbook.")
    value_bytes: int = Field(description="The whole size. A value that does not fit is cut short.")


class Layout(Tolerant):
    """What is fixed when a namespace is made: the first record of its `layout` topic."""

    type: Literal["layout"] = "layout"
    version: WireVersion = WIRE_VERSION
    partitions: int = Field(description="A negotiation lives on partition murmur2(id) mod this.")
    max_record_bytes: int = Field(description="The most that one record may take.")


InboxEvent = Invitation | QueryEvent | DraftEvent | Refusal | Closing
INBOX_EVENTS: dict[str, type[InboxEvent]] = by_type(InboxEvent)
