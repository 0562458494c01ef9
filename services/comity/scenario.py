"""A scenario that is checked once, and can then be negotiated any number of times."""

from dataclasses import dataclass

from comity_contracts import playbook
from comity_contracts.deal import Deal
from comity_engine.deal import PointDeal, point_deal
from comity_engine.playbook import PointPlaybook, point_playbooks


@dataclass(slots=True)
class PointScenario:
    deal: PointDeal
    playbooks: list[PointPlaybook]


class Scenario(playbook.Scenario):
    """A deal with every party's playbook. Treat it as read-only; `model_copy` makes variants."""

    # A slot, unlike a private attribute, is neither copied nor compared along with the fields.
    __slots__ = ("_points",)

    @property
    def deal(self) -> Deal:
        """The public part."""
        return Deal.model_construct(**{name: getattr(self, name) for name in Deal.model_fields})

    def in_points(self) -> PointScenario:
        """Raises `BadInput` if the parts do not fit together."""
        points: PointScenario | None = getattr(self, "_points", None)
        if points is None:
            deal = point_deal(self)
            points = PointScenario(deal, point_playbooks(deal, self.playbooks))
            object.__setattr__(self, "_points", points)
        return points
