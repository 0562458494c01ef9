"""A scenario that is checked once, and can then be negotiated any number of times."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from comity_contracts import playbook
from comity_contracts.deal import Deal
from comity_contracts.problems import Problems
from comity_engine import (
    PointDeal,
    PointPlaybook,
    Tender,
    point_deal,
    point_playbook,
    point_playbooks,
)


@dataclass(slots=True)
class PointScenario:
    deal: PointDeal
    playbooks: list[PointPlaybook]
    """In the parties' order, without the party that has candidates."""
    sources: dict[int, playbook.Playbook]
    """The same as they were written, by party."""
    candidates: dict[str, PointPlaybook]
    """By name."""


def point_candidates(
    deal: PointDeal, candidates: Mapping[str, Mapping[str, playbook.Playbook]]
) -> tuple[int | None, dict[str, PointPlaybook]]:
    """The party that has candidates, if any, and their playbooks by name. Raises `BadInput`."""
    problems, checked = Problems(), {}
    with problems.caught():
        tender = Tender.of(deal, candidates)
    for party, by_name in candidates.items():
        for name, each in by_name.items():
            with problems.caught("candidates", party, name):
                checked[name] = point_playbook(deal, each)
    problems.raise_any()
    return tender.party if tender else None, checked


class Scenario(playbook.ScenarioFile):
    """A deal with every party's playbook. `load` checks it again if it was copied or changed."""

    # A slot, unlike a private attribute, is neither copied nor compared along with the fields.
    __slots__ = ("_checked", "_points")

    @property
    def deal(self) -> Deal:
        """The public part."""
        return Deal.model_construct(**{name: getattr(self, name) for name in Deal.model_fields})

    def in_points(self) -> PointScenario:
        """Raises `BadInput` if the parts do not fit together."""
        points: PointScenario | None = getattr(self, "_points", None)
        if points is None:
            deal = point_deal(self)
            party, candidates = point_candidates(deal, self.candidates)
            books = point_playbooks(deal, self.playbooks, but_for=party)
            sources = deal.parties.all_indexed(self.playbooks, ())
            points = PointScenario(deal, books, sources, candidates)
            object.__setattr__(self, "_points", points)
        return points

    def mark_checked(self) -> None:
        """Fields are frozen, but lists and mappings are not, so this notes what each holds now."""
        parts: list[Any] = [self.parties, self.clauses, self.playbooks, self.candidates]
        books = [*self.playbooks.values()]
        for by_name in self.candidates.values():
            parts.append(by_name)
            books += by_name.values()
        for require in self.require, *[book.require for book in books]:
            parts += require, *[each for each in require or () if isinstance(each, dict)]
        for clause in self.clauses:
            parts += [clause.options, *[option.bias for option in clause.options or ()]]
        for book in books:
            parts.append(book.positions)
            for position in book.positions.values():
                parts += position.acceptable, position.scores
        parts = [part for part in parts if part is not None]
        object.__setattr__(self, "_checked", (parts, [part.copy() for part in parts]))

    def is_as_checked(self) -> bool:
        checked = getattr(self, "_checked", None)
        return checked is not None and checked[0] == checked[1]
