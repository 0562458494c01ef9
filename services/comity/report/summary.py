"""Any number of negotiations, counted as they pass, in memory that does not grow with them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from heapq import nlargest
from math import inf

from comity.report.tenders import reader_name
from comity.report.views import Span
from comity_engine import ClauseSight, Sight

MAX_NAMES = 10_000
"""Parties, and clauses, that are counted by name. A log can bring new ones without end."""
SHOWN_PARTIES = 20
SHOWN_CLAUSES = 15
BARS = 10


@dataclass(slots=True)
class Bar:
    label: str
    count: int


@dataclass(slots=True)
class PartyFigures:
    """Overall satisfaction, over the agreements that a party was in."""

    party: str
    agreements: int = 0
    total: float = 0
    lowest: float = inf
    highest: float = 0


@dataclass(slots=True)
class ClauseFigures:
    """Counts of negotiations, but for `concessions`."""

    label: str
    negotiations: int = 0
    contested: int = 0
    apart: int = 0
    """Offers had not met when the rounds ended."""
    blocked: int = 0
    concessions: int = 0
    flipped: int | None = None
    """Unset in a party's view."""


@dataclass(slots=True)
class SummaryView:
    reader: str | None
    negotiations: int
    outcomes: dict[str, int]
    """By `agreed`, `unfinished`, or the reason for no deal."""
    mean_rounds: float | None
    rounds: list[Bar]
    """Of the finished negotiations."""
    satisfaction: list[Bar]
    """Of the party, or in the operator's view of each agreement's worst-off party."""
    parties: list[PartyFigures]
    parties_left_out: int
    clauses: list[ClauseFigures]
    names_overflowed: bool


class Tally:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self._reader: str | None = None
        self._rounds: Counter[int] = Counter()
        self._deciles: Counter[int] = Counter()
        self._parties: dict[str, PartyFigures] = {}
        self._clauses: dict[str, ClauseFigures] = {}
        self._overflowed = False

    def add(self, sight: Sight) -> None:
        self._reader, result = self._reader or reader_name(sight), sight.result
        self.outcomes[(result.reason or "agreed") if result else "unfinished"] += 1
        if result is None:
            return
        self._rounds[result.rounds] += 1
        resolution = sight.story.resolution if sight.story and result.terms else None
        flipped = {flip.clause for flip in resolution.flips} if resolution else set()
        for seen in sight.clauses:
            if (counts := self._count(seen, len(sight.names))) and sight.story:
                counts.flipped = (counts.flipped or 0) + (seen.index in flipped)
        # Deals may spell the reader in different ways.
        shown = [party for party in sight.listed if party in sight.satisfaction]
        each = {self._reader or sight.names[party]: sight.satisfaction[party] for party in shown}
        if not each:
            return
        self._deciles[_decile(min(each.values()))] += 1
        for party, satisfaction in each.items():
            if party not in self._parties:
                if not self._has_room(len(self._parties)):
                    continue
                self._parties[party] = PartyFigures(party)
            figures = self._parties[party]
            figures.agreements += 1
            figures.total += satisfaction
            figures.lowest = min(figures.lowest, satisfaction)
            figures.highest = max(figures.highest, satisfaction)

    def _count(self, seen: ClauseSight, parties: int) -> ClauseFigures | None:
        clause = seen.clause
        if clause.id not in self._clauses:
            if not self._has_room(len(self._clauses)):
                return None
            self._clauses[clause.id] = ClauseFigures(clause.label or clause.id)
        figures, preferences = self._clauses[clause.id], seen.preferences.values()
        disputed = len(preferences) == parties and not _overlap(preferences)
        figures.negotiations += 1
        figures.contested += disputed or seen.blocked
        figures.blocked += seen.blocked
        if seen.had_rounds:
            figures.apart += not _overlap(seen.offers().values())
            figures.concessions += sum(move.answer == "widened" for move in seen.moves)
        return figures

    def _has_room(self, names: int) -> bool:
        self._overflowed |= names >= MAX_NAMES
        return names < MAX_NAMES

    def view(self) -> SummaryView:
        finished = self._rounds.total()
        all_rounds = sum(rounds * count for rounds, count in self._rounds.items())
        parties = nlargest(SHOWN_PARTIES, self._parties.values(), key=lambda p: p.agreements)
        clauses = nlargest(
            SHOWN_CLAUSES,
            (clause for clause in self._clauses.values() if clause.contested),
            key=lambda c: (c.blocked, c.apart, c.contested, c.concessions),
        )
        deciles = range(min(self._deciles, default=BARS), max(BARS - 1, *self._deciles, 0) + 1)
        return SummaryView(
            reader=self._reader,
            negotiations=self.outcomes.total(),
            outcomes=dict(self.outcomes.most_common()),
            mean_rounds=all_rounds / finished if finished else None,
            rounds=_histogram(self._rounds),
            satisfaction=[Bar(f"{10 * n}–{10 * n + 10}", self._deciles[n]) for n in deciles],
            parties=[replace(party) for party in parties],
            parties_left_out=len(self._parties) - len(parties),
            clauses=[replace(clause) for clause in clauses],
            names_overflowed=self._overflowed,
        )


def _decile(satisfaction: float) -> int:
    """100 itself counts with the nineties. Only a party that awards a tender can have more."""
    return BARS - 1 if satisfaction == 100 else int(satisfaction) // 10


def _overlap(spans: Iterable[Span]) -> bool:
    lows, highs = zip(*spans, strict=True)
    return bool(max(lows) <= min(highs))


def _histogram(counts: Counter[int]) -> list[Bar]:
    if not counts:
        return []
    low, high = min(counts), max(counts)
    width = (high - low) // BARS + 1
    return [
        Bar(
            f"{start}–{start + width - 1}" if width > 1 else str(start),
            sum(counts[n] for n in range(start, start + width)),
        )
        for start in range(low, high + 1, width)
    ]
