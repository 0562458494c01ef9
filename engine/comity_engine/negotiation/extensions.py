"""The time that an opener has added to a negotiation's waits."""

from typing import NamedTuple

from comity_contracts.commands import Extend
from comity_contracts.limits import MAX_EXTENSIONS, MAX_WAIT_SECONDS
from comity_contracts.problems import BadInput
from comity_engine.negotiation.commands import Repeated


class Extensions(NamedTuple):
    ids: tuple[str, ...] = ()
    """Of all that there have been."""
    ms: int = 0
    """What they add to the present wait."""

    def with_one_more(self, extend: Extend, wait_ms: int) -> "Extensions":
        """`wait_ms` is the whole length of the present wait. Raises `BadInput`."""
        if extend.id in self.ids:
            raise Repeated.at(("id",), "has extended a deadline already")
        if len(self.ids) == MAX_EXTENSIONS:
            cause = f"there have been {MAX_EXTENSIONS} extensions, which is the limit"
            raise BadInput.at((), cause)
        if extend.seconds > (left := MAX_WAIT_SECONDS - wait_ms // 1000):
            cause = f"a wait may last {MAX_WAIT_SECONDS // 86_400} days in all"
            raise BadInput.at(("seconds",), f"{cause}, which leaves {max(0, left):,} to add")
        return Extensions((*self.ids, extend.id), self.ms + 1000 * extend.seconds)
