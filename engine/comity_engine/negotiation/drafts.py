"""Drafts, and the terms that follow from counters to one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

from comity_contracts.events import Counters
from comity_contracts.outcome import Outcome
from comity_contracts.playbook import Playbook
from comity_engine.negotiation.commands import PointCounter, PointDraftAnswer
from comity_engine.negotiation.resolution import RecordedResult, Resolution, resolve
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.sets import shared
from comity_engine.rules.offers import Offers
from comity_engine.rules.satisfaction import own_satisfactions
from comity_engine.rules.versions import Rules
from comity_engine.search.goal import EarlierFloor


@dataclass(slots=True, repr=False)
class PointDraft:
    number: int
    outcome: Outcome
    points: list[int]
    playbooks: list[PointPlaybook]
    """Those that it was resolved from."""
    countered: Mapping[int, Playbook]
    """Of those, the ones that came with a counter, as they were written."""
    resolution: Resolution | None
    """Unset where the resolver's word is taken for the terms."""
    asked: list[int]
    repeats: int | None = None
    total: int | None = None
    """In a tender, its number among the drafts of all awards. The awarding party goes by that."""
    answers: dict[int, PointDraftAnswer] = field(default_factory=dict)
    """By party. They are blind: no party is shown another's."""

    @property
    def may_hold(self) -> bool:
        return self.number > 1 and self.repeats is None

    @property
    def counters(self) -> list[PointCounter]:
        return [each for each in self.answers.values() if isinstance(each, PointCounter)]

    def again(self, number: int) -> "PointDraft":
        return replace(self, number=number, repeats=self.number, answers={})


def counters_to(deal: PointDeal, drafts: Sequence[PointDraft]) -> Counters:
    """What the answers to the last of the drafts leave fixed for the next."""
    last, every = drafts[-1], range(len(deal.clauses))
    reopened = {
        c for each in last.counters for c in (every if each.reopen is None else each.reopen)
    }
    return Counters(
        first_terms=drafts[0].points,
        bound=[name for party, name in enumerate(deal.parties.names) if party not in last.asked],
        kept_terms=[None if c in reopened else point for c, point in enumerate(last.points)],
    )


def resolve_without_rounds(
    deal: PointDeal,
    rules: Rules,
    playbooks: Sequence[PointPlaybook],
    counters: Counters | None,
    *,
    quick: bool = False,
    recorded: RecordedResult | None = None,
    earlier_floor: EarlierFloor | None = None,
) -> Resolution | None:
    """After counters, or in a tender. `None` if limits leave some clause no point."""
    by_clause = list(zip(*[each.positions for each in playbooks], strict=True))
    if not all(shared([own.acceptable for own in positions]) for positions in by_clause):
        return None
    floored = list(playbooks)
    if counters:
        for party in [deal.parties.index(name, ()) for name in counters.bound]:
            first, _ = own_satisfactions(deal, floored[party], party, counters.first_terms, rules)
            floored[party] = replace(floored[party], floor=first)
    return resolve(
        *(deal, rules, floored, [Offers(positions).common for positions in by_clause]),
        quick=quick,
        recorded=recorded,
        kept_terms=counters.kept_terms if counters else repeat(None),
        earlier_floor=earlier_floor,
    )
