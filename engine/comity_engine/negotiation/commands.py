"""Commands as the state machine takes them: parties and clauses by index, values as points."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from comity_contracts.commands import (
    AcceptDraft,
    Cancel,
    Decline,
    Extend,
    HoldDraft,
    RejectDraft,
    SetStrategy,
    Withdrawal,
)
from comity_contracts.journal import Command, Deadline, Fail
from comity_contracts.outcome import Outcome, ResolverFailure
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, inside
from comity_engine.negotiation.resolution import RecordedResult, Resolution
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook, point_playbook


class Late(BadInput):
    """A repeat, or a command that was overtaken. Senders cause these in good faith."""


class Repeated(Late):
    """The very same command was taken before."""


@dataclass(slots=True)
class PointJoin:
    party: int
    playbook: PointPlaybook
    delegates: bool = False
    approval: bool | None = None
    candidate: str | None = None
    secret_digest: str | None = None
    nonce: str | None = None


@dataclass(slots=True)
class PointProposal:
    party: int
    round: int
    offers: dict[int, tuple[int, int]]
    """By clause."""
    delegated: bool = False
    """Whether the coordinator gave it."""


@dataclass(slots=True, repr=False)
class PointCounter:
    party: str
    draft: int
    playbook: PointPlaybook
    written: Playbook
    reopen: list[int] | None
    candidate: str | None = None
    nonce: str | None = None

    type: ClassVar[Literal["counter"]] = "counter"


@dataclass(slots=True, repr=False)
class PointDrafted:
    outcome: Outcome
    failure: ResolverFailure | None = None
    resolution: Resolution | None = None
    """Set if it was worked out here."""

    type = "draft"


@dataclass(slots=True)
class PointResolve:
    failure: ResolverFailure | None = None
    recorded: RecordedResult | None = None
    """Set if it is read from a journal."""

    type = "resolve"


PlainCommand = (
    SetStrategy
    | Decline
    | Withdrawal
    | AcceptDraft
    | RejectDraft
    | HoldDraft
    | Cancel
    | Extend
    | Deadline
    | Fail
)
"""These hold no value of a clause, and so have only one form."""

PointDraftAnswer = AcceptDraft | RejectDraft | HoldDraft | PointCounter
PointCommand = PointJoin | PointProposal | PointCounter | PointDrafted | PointResolve | PlainCommand


def point_command(deal: PointDeal, command: Command) -> PointCommand:
    """Raises `BadInput` for an id or a value that the deal does not have."""
    # Types are told by their words, as `isinstance` is slow on a model.
    if command.type == "resolve":
        return PointResolve(command.failure)
    if command.type == "draft":
        return PointDrafted(command.outcome, command.failure)
    if command.type == "deadline" or command.type == "fail":
        return command
    if command.type == "cancel" or command.type == "extend":
        return command
    party = deal.parties.index(command.party, ("party",))
    if command.type == "propose":
        return PointProposal(party, command.round, deal.offers(command.offers))
    if command.type != "join" and command.type != "counter":
        return command.model_copy(update={"party": deal.parties.names[party]})
    with inside("playbook"):
        playbook = point_playbook(deal, command.playbook)
    if command.type == "join":
        return PointJoin(
            *(party, playbook, command.strategy == "built_in", command.approval),
            *(command.candidate, command.secret_digest, command.nonce),
        )
    reopen = None
    if command.reopen is not None:
        ids = enumerate(command.reopen)
        reopen = sorted({deal.clause_ids.index(id, ("reopen", place)) for place, id in ids})
    return PointCounter(
        deal.parties.names[party],
        command.draft,
        playbook,
        command.playbook,
        reopen,
        command.candidate,
        command.nonce,
    )
