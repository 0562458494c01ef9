"""The part of a story that one reader may see. What a party is never shown stops in this file."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from comity.report.wording import Wording
from comity_contracts.query import AskReason
from comity_engine.journal.story import Story
from comity_engine.negotiation.phases import PointJoin
from comity_engine.points.playbook import PointPlaybook


@dataclass(slots=True)
class Move:
    """What became of an offer in one round."""

    round: int
    party: int
    offer: tuple[int, int]
    widened: bool
    answered: bool
    reason: AskReason | None


@dataclass(slots=True, repr=False)
class ClauseSight:
    """Each mapping is by party, and lacks the parties whose entry is sealed from the reader."""

    index: int
    wording: Wording
    term: int | None
    blocked: bool
    preferences: dict[int, int]
    moves: list[Move]
    stakes: dict[int, float]
    satisfaction: dict[int, float]


@dataclass(slots=True, repr=False)
class Sight:
    names: list[str]
    listed: list[int]
    open_round: int | None
    """The round that was still waiting for answers when the story broke off."""
    playbooks: dict[int, PointPlaybook]
    satisfaction: dict[int, float]
    clauses: list[ClauseSight]


def sight_of(story: Story, unsealed: Collection[int]) -> Sight:
    """What is public, and what is known to the `unsealed` parties."""
    points, outcome = story.negotiation.deal, story.outcome
    commands = (step.command for step in story.steps)
    joined = {join.party: join.playbook for join in commands if isinstance(join, PointJoin)}
    playbooks = {party: joined[party] for party in unsealed if party in joined}
    resolution = story.resolution if outcome and outcome.status == "agreed" else None
    blocked = set(outcome.blocked if outcome else ())
    open_round = _open_round(story)
    clauses = []
    for index, (clause, moves) in enumerate(zip(points.clauses, _moves(story), strict=True)):
        # Offers reach the parties in queries, so they are public only where there were rounds.
        offering = joined if moves else playbooks
        seen = ClauseSight(
            index,
            Wording(story.deal.clauses[index], clause),
            term=resolution.combination.points[index] if resolution else None,
            blocked=clause.id in blocked,
            preferences={party: book.positions[index].prefer for party, book in offering.items()},
            moves=[
                move if move.party in unsealed else replace(move, reason=None)
                for move in moves
                # Answers are blind until their round is over, even if somebody withdraws.
                if move.party in unsealed or (move.widened and move.round != open_round)
            ],
            stakes={},
            satisfaction={},
        )
        if resolution:
            for party in unsealed:
                seen.stakes[party] = resolution.contests[index].stakes[party] / 10_000
                seen.satisfaction[party] = resolution.combination.by_clause[index][party] / 100
        clauses.append(seen)
    overall = {p: resolution.combination.overall[p] / 100 for p in unsealed} if resolution else {}
    names = list(points.parties.names)
    return Sight(names, points.listed_parties, open_round, playbooks, overall, clauses)


def _moves(story: Story) -> list[list[Move]]:
    by_clause: list[list[Move]] = [[] for _ in story.deal.clauses]
    for told in story.concessions():
        ask, widened = told.ask, told.after != told.before
        move = Move(told.round, ask.party, told.after, widened, told.answered, ask.reason)
        by_clause[ask.clause].append(move)
    return by_clause


def _open_round(story: Story) -> int | None:
    end = story.negotiation.end
    return story.negotiation.round if end is None or end.reason else None
