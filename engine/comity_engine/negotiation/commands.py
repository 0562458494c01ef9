"""Commands between the deal's own values and points, in both directions."""

from typing import Any

from comity_contracts.commands import Decline, Join, Propose, Withdraw
from comity_contracts.journal import BargainingCommand, Deadline, Fail
from comity_contracts.problems import BadInput, Problem
from comity_engine.negotiation.phases import (
    Negotiation,
    PointCommand,
    PointDecline,
    PointJoin,
    PointProposal,
    PointWithdrawal,
)
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import point_playbook
from comity_engine.rules.concession import PointAsk, built_in_offer


def point_command(deal: PointDeal, command: BargainingCommand) -> PointCommand:
    """Raises `BadInput` for an id or a value that the deal does not have."""
    if command.type == "deadline" or command.type == "fail":
        return command
    party = deal.parties.index(command.party, ("party",))
    match command:
        case Propose():
            return PointProposal(party, command.round, _point_offers(deal, command))
        case Join():
            try:
                return PointJoin(party, point_playbook(deal, command.playbook), command.playbook)
            except BadInput as error:
                raise BadInput(error.under("playbook")) from None
        case Decline():
            return PointDecline(party)
        case Withdraw():
            return PointWithdrawal(party)


def _point_offers(deal: PointDeal, proposal: Propose) -> dict[int, tuple[int, int]]:
    problems: list[Problem] = []
    ranges = deal.clause_ids.indexed(proposal.offers, ("offers",), problems)
    if problems:
        raise BadInput(problems)
    offers = {}
    for index, (low, high) in ranges.items():
        clause = deal.clauses[index]
        path = "offers", clause.id
        try:
            offers[index] = clause.point(low, path), clause.point(high, path)
        except BadInput as error:
            # An offer is public, so its sender may be told the value that was wrong.
            raise BadInput.at(path, error.problems[0].private_cause) from None
    return offers


def built_in_proposal(negotiation: Negotiation, party: int, asks: list[PointAsk]) -> PointProposal:
    offers, positions = negotiation.offers, negotiation.playbooks[party].positions
    return PointProposal(
        party,
        negotiation.round,
        {
            ask.clause: built_in_offer(ask, offers[ask.clause], positions[ask.clause])
            for ask in asks
        },
    )


def command_data(deal: PointDeal, command: PointCommand) -> dict[str, Any]:
    """A `BargainingCommand`, ready for JSON and spelled as the deal does."""
    names = deal.parties.names
    match command:
        case PointProposal():
            offers = {}
            for index, (low, high) in command.offers.items():
                clause = deal.clauses[index]
                offers[clause.id] = clause.value(low), clause.value(high)
            party = names[command.party]
            return {"type": "propose", "party": party, "round": command.round, "offers": offers}
        case PointJoin():
            playbook = command.source.as_data()
            return {"type": "join", "party": names[command.party], "playbook": playbook}
        case PointDecline():
            return {"type": "decline", "party": names[command.party]}
        case PointWithdrawal():
            return {"type": "withdraw", "party": names[command.party]}
        case Deadline() | Fail():
            return command.model_dump()
