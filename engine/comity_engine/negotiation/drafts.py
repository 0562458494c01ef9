"""Drafts, and the terms that follow from counters to one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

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


def resolve_counters(
    deal: PointDeal,
    rules: Rules,
    playbooks: Sequence[PointPlaybook],
    counters: Counters,
    *,
    quick: bool = False,
    recorded: RecordedResult | None = None,
) -> Resolution | None:
    """With no rounds, from the latest playbooks. `None` if limits leave some clause no point."""
    by_clause = list(zip(*[each.positions for each in playbooks], strict=True))
    if not all(shared([own.acceptable for own in positions]) for positions in by_clause):
        return None
    floored = list(playbooks)
    for party in [deal.parties.index(name, ()) for name in counters.bound]:
        first, _ = own_satisfactions(deal, floored[party], party, counters.first_terms, rules)
        floored[party] = replace(floored[party], floor=first)
    common, kept = [Offers(positions).common for positions in by_clause], counters.kept_terms
    return resolve(deal, rules, floored, common, quick=quick, recorded=recorded, kept_terms=kept)
