"""Commands as the state machine takes them: parties and clauses by index, values as points."""

from dataclasses import dataclass

from comity_contracts.commands import Decline, Join, Propose, SetStrategy, Withdrawal
from comity_contracts.journal import Command, Deadline, Fail, Resolve, ResolverFailure
from comity_contracts.problems import inside
from comity_engine.negotiation.resolution import RecordedResult
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook, point_playbook


@dataclass(slots=True)
class PointJoin:
    party: int
    playbook: PointPlaybook
    delegates: bool = False


@dataclass(slots=True)
class PointProposal:
    party: int
    round: int
    offers: dict[int, tuple[int, int]]
    """By clause."""
    delegated: bool = False
    """Whether the coordinator gave it."""


@dataclass(slots=True)
class PointResolve:
    failure: ResolverFailure | None = None
    recorded: RecordedResult | None = None
    """Set if it is read from a journal."""

    type = "resolve"


PlainCommand = SetStrategy | Decline | Withdrawal | Deadline | Fail
"""These hold no value of a clause, and so have only one form."""

PointCommand = PointJoin | PointProposal | PointResolve | PlainCommand


def point_command(deal: PointDeal, command: Command) -> PointCommand:
    """Raises `BadInput` for an id or a value that the deal does not have."""
    if command.type == "deadline" or command.type == "fail":
        return command
    if isinstance(command, Resolve):
        return PointResolve(command.failure)
    party = deal.parties.index(command.party, ("party",))
    if isinstance(command, Propose):
        return PointProposal(party, command.round, deal.offers(command.offers))
    if isinstance(command, Join):
        with inside("playbook"):
            playbook = point_playbook(deal, command.playbook)
        return PointJoin(party, playbook, command.strategy == "built_in")
    return command.model_copy(update={"party": deal.parties.names[party]})
