"""`comity.satisfaction`"""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from comity.errors import BadInput
from comity.files.load import Source, load, load_deal, load_playbook
from comity_contracts.deal import Deal
from comity_contracts.model import Model, validate
from comity_contracts.playbook import Playbook, Value
from comity_engine import PointDeal, own_satisfaction, point_deal, point_playbook


class _Given(Model):
    terms: dict[str, Value]
    party: str | None


def satisfaction(
    deal: Source | Deal,
    playbook: Source | Playbook,
    terms: Mapping[str, str | float | Decimal | date],
    *,
    party: str | None = None,
) -> float:
    """A party's overall satisfaction with some terms, from 0 to 100, as an outcome would show it.

    Biases are by party. So where they matter it needs `party`, unless `deal` is a scenario that
    holds this playbook. It does not check that the party would sign the terms.
    """
    given, public = validate(_Given, {"terms": terms, "party": party}), load_deal(deal)
    points, own = point_deal(public), load_playbook(playbook, public)
    parties = points.listed_parties
    if given.party is not None:
        parties = [points.parties.index(given.party, ("party",))]
    figures = own_satisfaction(points, point_playbook(points, own), given.terms, parties)
    possible = set(figures.values())
    if len(possible) > 1:
        possible = {figures[holder] for holder in _holders(deal, points, own)}
    if len(possible) != 1:
        cause = "is needed, as these terms favour some parties more than others"
        raise BadInput.at(("party",), f"{cause}; say whose playbook it is with party=")
    return possible.pop()


def _holders(deal: Source | Deal, points: PointDeal, playbook: Playbook) -> list[int]:
    """The parties that have this playbook, if the deal is a scenario."""
    try:
        scenario = load(deal)  # type: ignore[arg-type]
    except BadInput:  # it was a sound deal, so what it lacks is playbooks
        return []
    held = points.parties.all_indexed(scenario.playbooks, ())
    return [party for party, each in held.items() if each.as_data() == playbook.as_data()]
