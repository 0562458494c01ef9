"""One clause in detail, from what the reader may see of it."""

from collections.abc import Sequence

from comity.report.own_reasons import why_this_term
from comity.report.sentences import ask_reason
from comity.report.views import (
    ClauseView,
    ConcessionView,
    OfferView,
    OptionView,
    PositionView,
    Score,
    Span,
    Term,
    Widening,
)
from comity.report.wording import Wording, agreed_texts
from comity_contracts.numbers import number_text
from comity_engine import Alternatives, ClauseSight, PointPosition, Sight

MAX_SPECTRUM = 12
MAX_WIDENINGS = 8
MAX_CONCESSIONS = 72
MAX_GAPS = 6


def terms_of(sight: Sight) -> list[Term]:
    wordings = [Wording(seen.clause, seen.line) for seen in sight.clauses]
    terms = [
        Term(seen.index + 1, seen.clause.id, wording.label, None, [], seen.blocked)
        for seen, wording in zip(sight.clauses, wordings, strict=True)
    ]
    if points := [seen.term for seen in sight.clauses if seen.term is not None]:
        for index, texts in enumerate(agreed_texts(wordings, points)):
            terms[index].agreed = wordings[index].with_unit(points[index])
            terms[index].wording = texts
    return terms


def clause_view(sight: Sight, seen: ClauseSight, parties: list[int]) -> ClauseView:
    wording = Wording(seen.clause, seen.line)
    offers = [_offer(sight, seen, wording, party) for party in parties if party in seen.preferences]
    moves = [move for move in seen.moves if move.party in parties]
    options = _spectrum(sight, wording)
    low, high = (0, wording.line.last) if options else _stretch(seen, offers)
    return ClauseView(
        number=seen.index + 1,
        label=wording.label,
        description=wording.clause.description,
        unit=wording.clause.unit,
        ordered=wording.line.ordered,
        term=None if seen.term is None else wording.value(seen.term),
        blocked=seen.blocked,
        options=options,
        low=wording.value(low),
        high=wording.value(high),
        offers=offers,
        concessions=[
            ConcessionView(
                *(move.round, sight.names[move.party], move.answer, wording.span(*move.offer)),
                *(move.reason, move.reason and ask_reason(move.reason)),
            )
            for move in moves[:MAX_CONCESSIONS]
        ],
        concessions_left_out=max(0, len(moves) - MAX_CONCESSIONS),
        positions=[
            _position(sight, seen, wording, party) for party in parties if party in sight.playbooks
        ],
        why=why_this_term(sight, seen),
        countered=[
            sight.names[party]
            for party in parties
            if party in sight.playbooks
            and sight.playbooks[party].positions[seen.index]
            != sight.joined_with[party].positions[seen.index]
        ],
        runs_on=(low > 0, high < wording.line.last),
    )


def _spectrum(sight: Sight, wording: Wording) -> list[OptionView]:
    line = wording.line
    if not wording.clause.options or line.last >= MAX_SPECTRUM:
        return []
    return [
        OptionView(
            point,
            wording.text(point),
            [sight.names[party] for party in sight.listed if line.bias(point, party) > 0],
        )
        for point in range(line.last + 1)
    ]


def _stretch(seen: ClauseSight, offers: list[OfferView]) -> Span:
    """A number's whole range can dwarf what was bargained over, so the chart closes in on that."""
    last = seen.line.last
    points = [] if seen.term is None else [seen.term]
    for offer in offers:
        points.append(offer.prefer.point)
        # A preference that runs to the clause's end runs off the chart.
        points += [end for end in offer.preference if 0 < end < last]
        for step in offer.widenings[-1:]:
            points += [end for end in (step.low, step.high) if end not in offer.preference]
    low, high = min(points, default=0), max(points, default=last)
    if low == high or 3 * (high - low) >= last:
        return 0, last
    margin = (high - low) // 8 + 1
    return max(0, low - margin), min(last, high + margin)


def _offer(sight: Sight, seen: ClauseSight, wording: Wording, party: int) -> OfferView:
    preference, book = seen.preferences[party], sight.joined_with.get(party)
    steps = [
        Widening(m.round, *m.offer) for m in seen.moves if (m.party, m.answer) == (party, "widened")
    ]
    last = (steps[-1].low, steps[-1].high) if steps else preference
    aim = book.positions[seen.index].aim if book else _stand_in(*preference, seen.line.last)
    return OfferView(
        party=sight.names[party],
        prefer=wording.value(aim),
        widenings=steps[:-1][: MAX_WIDENINGS - 1] + steps[-1:],
        last=wording.span(*last),
        acceptable=_spans(book.positions[seen.index].acceptable) if book else None,
        preference=preference,
        preferred=wording.span(*preference),
        aim_is_sealed=book is None and preference[0] < preference[1],
    )


def _stand_in(low: int, high: int, last: int) -> int:
    """For a sealed aim: a preference's inner end, or its middle if it has two or none."""
    if (low == 0) == (high == last):
        return (low + high) // 2
    return high if low == 0 else low


def _spans(points: Sequence[int]) -> list[Span]:
    whole = [(points[0], points[-1])]
    if isinstance(points, range):
        return whole
    members = set(points)
    starts = [point for point in points if point - 1 not in members]
    stops = [point for point in points if point + 1 not in members]
    return list(zip(starts, stops, strict=True)) if len(starts) <= MAX_GAPS + 1 else whole


def _position(sight: Sight, seen: ClauseSight, wording: Wording, party: int) -> PositionView:
    position = sight.playbooks[party].positions[seen.index]
    wish, story = position.aim, sight.story
    if story and story.resolution and not Alternatives(story).was_kept(seen.index):
        wish = story.resolution.contests[seen.index].wishes[party]
    scores = _scores(wording, position, seen.term)
    return PositionView(
        party=sight.names[party],
        prefer=wording.text(position.aim),
        limits=wording.limits(position.acceptable),
        firmness=position.firmness,
        priority=number_text(position.priority),
        stake=seen.stakes.get(party),
        satisfaction=seen.satisfaction.get(party),
        preference=wording.span(*position.preference) if position.low < position.high else None,
        wish=None if wish == position.aim else wording.text(wish),
        scores=scores,
        scores_left_out=len(position.written_scores or ()) - len(scores),
    )


def _scores(wording: Wording, position: PointPosition, term: int | None) -> list[Score]:
    scores = position.written_scores or []
    ranked = sorted(range(len(scores)), key=lambda point: -scores[point])
    return [
        Score(wording.text(point), number_text(scores[point]))
        for rank, point in enumerate(ranked)
        if rank < MAX_SPECTRUM or point == term
    ]
