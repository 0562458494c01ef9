"""The bound on a search: counted steps, never the clock, so that every machine stops alike."""

from typing import Literal

Effort = Literal["quick", "usual", "again"]
"""A `quick` search gives way with `NeedsTime`. One that is done `again`, to check a proof, has a
wider bound, so that a proof still holds if a later release or solver takes longer over it."""

SEARCH_STEPS = 20_000_000
"""A step is about one operation on small whole numbers in a loop."""
QUICK_STEPS = 80_000
AGAIN = 10
"""How many times wider."""


class NeedsTime(Exception):
    """A quick resolution met a search that takes more than a few milliseconds."""


class Exhausted(Exception):
    """The next piece of work would pass the bound."""


class Work:
    __slots__ = ("limit", "quick", "spent")

    def __init__(self, limit: int = SEARCH_STEPS, *, quick: bool = False) -> None:
        self.limit, self.quick, self.spent = limit, quick, 0

    def count(self, steps: int) -> None:
        """For work that has a bound of its own, and without which there is no result at all."""
        self.spent += steps
        if self.quick and self.spent > QUICK_STEPS:
            raise NeedsTime

    def spend(self, steps: int) -> None:
        """Call it before the work is done."""
        self.count(steps)
        if self.spent > self.limit:
            raise Exhausted


def bulk(number: int) -> int:
    """The steps that one operation takes on a number of this size."""
    return 1 + number.bit_length() // 600
