"""Every ask of a story, with what came of it."""

from typing import NamedTuple

from comity_engine import Reader
from comity_engine.negotiation.rounds import Round
from comity_engine.rules.concession import PointAsk


class Concession(NamedTuple):
    round: int
    ask: PointAsk
    after: tuple[int, int]
    answer: str


def concessions(story):
    """By round, clause and party."""
    rounds = [step.decision for step in story.steps if isinstance(step.decision, Round)]
    asks = {
        (each.number, ask.clause, party): ask
        for each in rounds
        for party, asked in each.asks.items()
        for ask in asked
    }
    moves = {
        (move.round, seen.index, move.party): move
        for seen in Reader().sight(story).clauses
        for move in seen.moves
    }
    return [
        Concession(key[0], asks[key], moves[key].offer, moves[key].answer) for key in sorted(asks)
    ]
