"""A negotiation as it stood after a given round."""

from collections import Counter
from dataclasses import dataclass

from comity_contracts.query import AskReason
from comity_engine import Reader, Story


@dataclass(frozen=True, slots=True)
class Offer:
    """One party's public offer on one clause."""

    clause: str
    party: str
    low: str
    high: str
    concessions: int
    final: bool
    asked: AskReason | None
    """Why the party was asked to concede in this round, if it was."""


@dataclass(frozen=True, slots=True)
class State:
    round: int
    """The round asked for, or the last one if there were fewer. Round 0 has the preferences."""
    ended: bool
    """Whether the rounds were over by then."""
    waiting_for: list[str]
    """Who has yet to join or answer, if the log stops before the round or the draft is over."""
    offers: list[Offer]
    """By clause and party. Empty until all have joined."""
    draft: int | None = None
    """The one that waits for answers where the log stops, if the last round is asked for."""


def state_after(story: Story, round: int) -> State:
    sight, machine, offers = Reader().sight(story), story.machine, []
    is_latest, round = round >= sight.rounds, min(round, sight.rounds)
    for seen in sight.clauses if machine.playbooks else ():
        spans, moves = seen.offers(round), [move for move in seen.moves if move.round <= round]
        answers = Counter((move.party, move.answer) for move in moves)
        asked = {move.party: move.reason for move in moves if move.round == round}
        for party in sight.listed:
            low, high = map(seen.line.value, spans[party])
            final = bool(answers[party, "held"] or answers[party, "silent"])
            names, concessions = (seen.clause.id, sight.names[party]), answers[party, "widened"]
            offers.append(Offer(*names, low, high, concessions, final, asked.get(party)))
    waiting = machine.waiting_seats() if is_latest else []
    waiting.sort(key=lambda seat: sight.listed.index(seat[0]))
    waiting_for = [candidate or sight.names[party] for party, candidate in waiting]
    ended = is_latest and (machine.had_all_rounds or machine.end is not None)
    draft = machine.draft_number() if is_latest and machine.phase == "approving" else None
    return State(round, ended, waiting_for, offers, draft)
