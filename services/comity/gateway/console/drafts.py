"""A draft in plain words, beside what its reader asked for and the drafts before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from comity.gateway.core.shapes import PastDraft
from comity.report.wording import Wording, agreed_texts
from comity_contracts.approval import Draft
from comity_contracts.deal import Deal
from comity_engine import PointDeal


@dataclass(slots=True, repr=False)
class DraftClause:
    label: str
    term: str
    wording: list[str]
    satisfaction: float | None
    earlier: dict[int, str]
    """Its term in each earlier draft, by number."""
    is_changed: bool
    """Since the draft before."""
    wording_before: list[str] | None
    """Set if it differs. Wording can change with the term of another clause that it names."""


@dataclass(slots=True, repr=False)
class WordedDraft:
    clauses: list[DraftClause]
    answer_before: str | None
    """The reader's own, to the draft before."""

    @property
    def changed(self) -> list[DraftClause]:
        return [each for each in self.clauses if each.is_changed]


def worded_draft(
    deal: Deal, points: PointDeal, draft: Draft, sent: Sequence[PastDraft]
) -> WordedDraft:
    """`sent` holds every draft that the reader was sent, this one included."""
    wordings = list(map(Wording, deal.clauses, points.clauses))
    earlier = {
        each.number: points.points(each.terms) for each in sent if each.number < draft.number
    }
    now = points.points(draft.terms)
    before = earlier.get(draft.number - 1, now)
    texts, texts_before = agreed_texts(wordings, now), agreed_texts(wordings, before)
    clauses = [
        DraftClause(
            label=wording.label,
            term=wording.with_unit(now[index]),
            wording=texts[index],
            satisfaction=draft.clause_satisfaction.get(wording.clause.id),
            earlier={number: wording.with_unit(terms[index]) for number, terms in earlier.items()},
            is_changed=now[index] != before[index],
            wording_before=None if texts_before[index] == texts[index] else texts_before[index],
        )
        for index, wording in enumerate(wordings)
    ]
    answers = {each.number: each.answer for each in sent}
    return WordedDraft(clauses, answers.get(draft.number - 1))
