"""Drafts, their answers and extended deadlines, in sentences for one reader."""

from collections.abc import Iterable, Iterator

from comity.report.sentences import counted, duration, listed, no_deal_in_brief, short_name
from comity.report.tenders import GAVE_UP
from comity.report.views import DraftTerm, DraftView
from comity.report.wording import Wording
from comity_engine import DraftSight, Sight

MAX_TERMS_SHOWN = 60
_MOST_PARTIES = 12


def draft_views(sight: Sight) -> list[DraftView]:
    """The first has all its terms, and each later one those that changed."""
    views = []
    before: DraftSight | None = None
    for draft in sight.drafts:
        if before and before.candidate != draft.candidate:
            before = None
        changed = [
            seen
            for seen in sight.clauses
            if before is None or before.points[seen.index] != draft.points[seen.index]
        ]
        terms = []
        for seen in changed[:MAX_TERMS_SHOWN]:
            wording = Wording(seen.clause, seen.line)
            was = wording.with_unit(before.points[seen.index]) if before else None
            terms.append(DraftTerm(wording.label, wording.with_unit(draft.points[seen.index]), was))
        views.append(
            DraftView(
                number=draft.number,
                origin=_origin(sight, draft, len(changed)) if before else _first(sight, draft),
                terms=terms,
                terms_left_out=len(changed) - len(terms),
                answers=list(_answers(sight, draft)),
                satisfaction=_satisfaction(sight, draft),
            )
        )
        before = draft
    return views


def _first(sight: Sight, draft: DraftSight) -> str:
    sent = f"was sent to {_who(sight, draft.asked, 'you')} for approval."
    if draft.candidate and sight.tender and not sight.tender.candidate:
        return f"It is the first of the award to {short_name(draft.candidate)}, and {sent}"
    return f"It {sent}"


def _origin(sight: Sight, draft: DraftSight, changes: int) -> str:
    """A party is not told what the others answered to bring it about."""
    if draft.repeats is None:
        changed = f"It changes {counted(changes, 'term')}" if changes else "No term changed"
        return f"It was worked out anew, from the latest playbooks. {changed}."
    again = f"It is draft {draft.repeats} again, with the playbooks as they were then"
    if sight.reader is not None:
        return f"{again}."
    if draft.discarded_for:
        return f"{again}: the counters gave no deal ({no_deal_in_brief(draft.discarded_for)})."
    return f"{again}: a hold comes before any counter."


def _answers(sight: Sight, draft: DraftSight) -> Iterator[str]:
    verbs = {
        "accept": "accepted",
        "hold": f"held to draft {draft.number - 1}",
        "reject": "rejected it",
        None: _no_answer(sight, draft),
    }
    for party in [each for each in sight.listed if each in draft.counters][:_MOST_PARTIES]:
        yield _counter(sight, draft, party)
    if more := max(0, len(draft.counters) - _MOST_PARTIES):
        yield f"{counted(more, 'other party')} countered too."
    has_left = sight.tender.party if draft.given_up_for and sight.tender else None
    answering = [party for party in draft.asked if party != has_left]
    for kind, verb in verbs.items():
        if parties := [party for party in answering if draft.answers.get(party) == kind]:
            yield f"{_who(sight, parties, 'You')} {verb}."
    if draft.given_up_for and sight.tender:
        who = "You" if sight.tender.candidate else short_name(str(draft.candidate))
        yield f"{who} {GAVE_UP[draft.given_up_for]}, and so gave up the award."


def _no_answer(sight: Sight, draft: DraftSight) -> str:
    if draft.given_up_for:
        return "had not answered when the award ended"
    if sight.result is None:
        return "had not answered when the record stops"
    is_silent = sight.result.reason == "timeout"
    return "did not answer in time" if is_silent else "had not answered when it ended"


def _counter(sight: Sight, draft: DraftSight, party: int) -> str:
    counter, positions = draft.counters[party], draft.counters[party].changed_positions
    changes = [
        *[f"position{'s' * (len(positions) > 1)} on {_labels(sight, positions)}"] * bool(positions),
        *["walk-away"] * counter.changed_walk_away,
        *["requirements"] * counter.changed_requirements,
    ]
    reopened = "every clause"
    if counter.reopened is not None:
        reopened = _labels(sight, counter.reopened) or "no clause"
    who, own = _who(sight, [party], "You"), "its" if sight.reader is None else "your"
    changed = listed([f"{own} {change}" for change in changes])
    return f"{who} countered: changed {changed}, and reopened {reopened}."


def _satisfaction(sight: Sight, draft: DraftSight) -> str:
    has_countered = any(each.counters for each in sight.drafts)
    playbook = "this award's latest playbook" if sight.tender else "the playbook now in force"
    measure = f", by {playbook}" * has_countered
    if sight.reader is not None:
        [own] = draft.satisfaction.values()
        return f"Your satisfaction with it{measure}: {own:.2f}."
    each = [f"{short_name(sight.names[p])} {draft.satisfaction[p]:.2f}" for p in sight.listed]
    return f"Satisfaction{measure}: {listed(each, _MOST_PARTIES)}."


def extension_sentences(sight: Sight) -> list[str]:
    sentences = []
    for phase, number, seconds in sight.extensions:
        draft = f"draft {number}" if number else "drafts"
        wait = {"joining": "joining", "rounds": f"round {number}"}.get(phase, f"answering {draft}")
        added = duration(seconds)
        sentences.append(f"The time for {wait} was extended by {added}.")
    return sentences


def _who(sight: Sight, parties: Iterable[int], you: str) -> str:
    if sight.reader is not None:
        return you
    named = set(parties)
    return listed([short_name(sight.names[p]) for p in sight.listed if p in named], _MOST_PARTIES)


def _labels(sight: Sight, clauses: Iterable[int]) -> str:
    named = (sight.clauses[index].clause for index in clauses)
    return listed([short_name(clause.label or clause.id) for clause in named])
