"""Every version of the rules. A negotiation keeps the one that it opened under to its end.

There is one engine: a version holds only what may differ from another, and is never changed.
"""

from dataclasses import dataclass

from comity_contracts.versions import require_readable


@dataclass(frozen=True, slots=True)
class Rules:
    version: int
    concessions: int
    """How many of them cover the spread."""
    firm: int
    """A dissenter is flexible below this firmness."""


RULES = {1: Rules(1, concessions=4, firm=3)}


def require_known_rules(version: object) -> None:
    """Raises `NewerVersion`."""
    require_readable("the rules", version, max(RULES))


def rules_of(version: int | None) -> Rules:
    """`None` gives the newest, which every new negotiation gets."""
    require_known_rules(version)
    return RULES[version or max(RULES)]
