"""Every version of the rules. A negotiation keeps the one that it opened under to its end.

There is one engine, which follows the newest. An older version holds only what it did otherwise,
and is never changed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from comity_contracts.problems import BadInput
from comity_contracts.versions import require_readable
from comity_engine.points.playbook import PointPlaybook, floor_of
from comity_engine.points.position import FULL, PointPosition
from comity_engine.points.sets import half_up, round_up


def _as_written(playbook: PointPlaybook) -> PointPlaybook:
    return playbook


@dataclass(frozen=True, slots=True)
class Rules:
    version: int
    reading: Callable[[PointPlaybook], PointPlaybook] = _as_written
    """What a playbook means. It raises `BadInput` for what the version does not have."""
    full: int = FULL
    """A satisfaction of 100, in the units to which one with a clause is rounded."""
    rounded: Callable[[int, int], int] = round_up
    wishes: bool = True
    """Without them, stakes act on the aims, and there is no rule `limits`."""
    fair_ties: bool = True
    """Without them, a rule's last tie goes to the lower point."""
    shares: bool = True
    """Without them, parties are compared by satisfaction, and rigidity costs nothing."""
    every_point: bool = True
    """Whether a search covers every point of a number. If not, it also ranks exactly, and breaks
    ties on a number as on a choice."""


_HUNDREDTHS = 10_000


def _as_single_points(playbook: PointPlaybook) -> PointPlaybook:
    """With no room to measure by, reach follows the spread, and satisfaction the whole line."""
    if playbook.requirements or playbook.has_ranges:
        cause = "has a range or a requirement, and this negotiation keeps version 1 of the rules"
        raise BadInput.at(("playbook",), f"{cause}, which has neither")
    return replace(
        playbook,
        positions=list(map(_as_single_point, playbook.positions)),
        floor=floor_of(playbook.walk_away, _HUNDREDTHS * playbook.total_weight),
    )


def _as_single_point(position: PointPosition) -> PointPosition:
    ratios = [score.as_integer_ratio() for score in position.written_scores or ()]
    scores = [half_up(100 * numerator, denominator) for numerator, denominator in ratios]
    aim = position.aim
    rest = position.firmness, position.acceptable, position.priority
    return PointPosition(aim, aim, aim, None, None, *rest, scores or None, position.written_scores)


RULES = {
    1: Rules(
        1,
        reading=_as_single_points,
        full=_HUNDREDTHS,
        rounded=half_up,
        wishes=False,
        fair_ties=False,
        shares=False,
        every_point=False,
    ),
    2: Rules(2),
}


def require_known_rules(version: object) -> None:
    """Raises `NewerVersion`."""
    require_readable("the rules", version, max(RULES))


def rules_of(version: int | None) -> Rules:
    """`None` gives the newest, which every new negotiation gets."""
    require_known_rules(version)
    return RULES[version or max(RULES)]
