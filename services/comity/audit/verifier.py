"""Verifying a log, one line at a time: the engine applies each, and this says where one fails."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from comity.audit.damage import Damage, Damaged, first_difference, shown
from comity_contracts.problems import BadInput
from comity_contracts.versions import NewerVersion
from comity_engine import Diverged, RawEntry, Story, json_value, read_deal

_entry_start = re.compile(rb'\{"version":[0-9]+,"negotiation":("(?:[^"\\]|\\.){1,1000}")').match


@dataclass(slots=True)
class Verified:
    """One negotiation, as far as its entries have been verified."""

    story: Story
    opening_hash: str
    first_line: int
    last_line: int


class Verifier:
    """Holds the negotiations that are still open, and the ids of the damaged ones.

    With `keep_lines`, each story has its `recorded_lines`. With `only`, the lines of all other
    negotiations are passed over.
    """

    def __init__(self, *, keep_lines: bool = False, only: Collection[str] = ()) -> None:
        self.open: dict[str, Verified] = {}
        self._keep_lines = keep_lines
        self._only = frozenset(only)
        self._damaged: set[str] = set()
        self._deals = lru_cache(maxsize=8)(read_deal)

    def feed(self, line: bytes, place: int = 0) -> Story | None:
        """The closed story, if this line completes one. Otherwise as `follow`."""
        verified = self.follow(line, place)
        return verified.story if verified and verified.story.outcome else None

    def follow(self, line: bytes, place: int = 0) -> Verified | None:
        """Verifies a line, which has no line end. `place` is its number or offset, for messages.

        Raises `Damaged` for a negotiation's first bad line. That negotiation's later lines give
        None until its id is opened again, and other negotiations are not affected.
        """
        try:
            entry = _read(line, place)
            if self._only and entry.negotiation not in self._only:
                return None
            earlier = self.open.get(entry.negotiation)
            verified = self._apply(earlier, entry, line, place)
        except Damaged as error:
            id = error.damage.negotiation
            if id in self._damaged or (id and self._only and id not in self._only):
                return None
            if id is not None:
                self.pass_over(id)
            raise
        if earlier and verified is not earlier:
            cause = f"opens again, though the opening on line {earlier.first_line} has not closed"
            raise _damaged(entry, place, cause, "number", 0, earlier.story.chain.length)
        return verified

    def pass_over(self, id: str) -> None:
        """Gives up on a negotiation, as if it were damaged."""
        self.open.pop(id, None)
        self._damaged.add(id)

    def _apply(
        self, earlier: Verified | None, entry: RawEntry, line: bytes, place: int
    ) -> Verified:
        try:
            if entry.number == 0 and entry.previous is None:
                return self._open(earlier, entry, line, place)
            if earlier:
                return self._extend(earlier, entry, line, place)
        except BadInput as error:
            cause = f"holds a command that the rules refuse: {error.sealed}"
            raise _damaged(entry, place, cause, "command", json_value(entry.command)) from None
        except Diverged as error:
            raise _diverged(entry, line, error, place) from None
        except NewerVersion as error:
            raise Damaged(Damage(place, entry.negotiation, str(error)), is_newer=True) from None
        cause = "has no opening before it: entries are missing, repeated or out of order"
        raise _damaged(entry, place, cause, "number", entry.number, 0)

    def _open(self, earlier: Verified | None, entry: RawEntry, line: bytes, place: int) -> Verified:
        self._damaged.discard(entry.negotiation)
        if earlier and earlier.opening_hash == entry.hash:
            cause = f"repeats line {earlier.first_line}"
            raise _damaged(entry, place, cause, "number", 0, earlier.story.chain.length)
        story = Story.opened_by(entry, self._deals)
        story.recorded_lines = [line] if self._keep_lines else None
        verified = self.open[story.id] = Verified(story, entry.hash, place, place)
        return verified

    def _extend(self, verified: Verified, entry: RawEntry, line: bytes, place: int) -> Verified:
        story = verified.story
        _require_link(verified, entry, place)
        story.apply(entry)
        verified.last_line = place
        if story.recorded_lines:
            story.recorded_lines.append(line)
        if story.outcome:
            del self.open[story.id]
        return verified


def _read(line: bytes, place: int) -> RawEntry:
    try:
        return RawEntry.read(line)
    except (BadInput, NewerVersion) as error:
        # A line that was cut short may still tell whose it is.
        data, start = json_value(line), _entry_start(line)
        id = json_value(start[1]) if start else isinstance(data, dict) and data.get("negotiation")
        is_newer = isinstance(error, NewerVersion)
        says = None if is_newer else shown(line[:2000].decode(errors="replace"))
        damage = Damage(place, id if isinstance(id, str) else None, str(error), says=says)
        raise Damaged(damage, is_newer=is_newer) from None


def _require_link(verified: Verified, entry: RawEntry, place: int) -> None:
    """Applying the entry would fail too, but could not tell which line is at fault."""
    chain, last_line = verified.story.chain, verified.last_line
    if entry.number != chain.length:
        if entry.hash == chain.head:
            cause = f"repeats line {last_line}"
        else:
            cause = f"does not follow line {last_line}: an entry is missing, added or moved"
        raise _damaged(entry, place, cause, "number", entry.number, chain.length)
    if entry.previous == chain.head:
        return
    if _look_alike(entry.previous, chain.head):
        cause = f"misquotes the hash of line {last_line}"
        raise _damaged(entry, place, cause, "previous", entry.previous, chain.head)
    cause = f"is not the entry whose hash line {place} holds: one of the two was changed"
    raise _damaged(entry, last_line, cause, "its hash", chain.head, entry.previous)


def _look_alike(quoted_hash: str | None, true_hash: str) -> bool:
    """A changed entry has a wholly different hash, so a near miss is the quoting line's fault."""
    if not quoted_hash or len(quoted_hash) != len(true_hash):
        return True
    return sum(map(str.__eq__, quoted_hash, true_hash)) > len(true_hash) // 2


def _diverged(entry: RawEntry, line: bytes, error: Diverged, place: int) -> Damaged:
    if difference := first_difference(json_value(line), json_value(error.line)):
        return Damaged(Damage(place, entry.negotiation, str(error), *difference))
    same = next(n for n in range(len(line) + 1) if line[n : n + 1] != error.line[n : n + 1])
    texts = (text[same : same + 40].decode(errors="replace") for text in (line, error.line))
    cause = "holds the right values but was reformatted, and hashes cover the bytes as written"
    return _damaged(entry, place, cause, f"from byte {same + 1}", *texts)


def _damaged(entry: RawEntry, place: int, cause: str, field: str, *values: object) -> Damaged:
    return Damaged(Damage(place, entry.negotiation, cause, field, *map(shown, values)))
