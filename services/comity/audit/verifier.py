"""Verifying a journal, one line at a time.

Each entry's command goes through the engine, and the entry is written again from what the rules
decide. The two must be the same bytes, which checks the entry's number, its hash of the entry
before, its time and its decision at once. Only a line that differs is looked at more closely.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from comity.audit.damage import Damage, Damaged, first_difference, shown
from comity.audit.entry import (
    RawEntry,
    json_value,
    read_command,
    read_deal,
    read_entry,
    read_opening,
)
from comity_contracts.journal import Resolve
from comity_contracts.names import check_negotiation_id
from comity_contracts.problems import BadInput
from comity_engine.journal.chain import Chain, decision_data, entry_hash
from comity_engine.journal.story import Story
from comity_engine.negotiation.commands import point_command

FAILURES = ("too_large", "error")
"""All that a resolver gives as its `failure`."""


@dataclass(slots=True)
class Trail:
    """One negotiation, as far as its entries have been verified."""

    story: Story
    chain: Chain
    opening_hash: str
    first_line: int
    last_line: int


class Verifier:
    """Holds the negotiations that are still open, and the ids of the damaged ones.

    With `keep_lines`, each story has its `recorded_lines`. With `only`, the lines of all other
    negotiations are passed over.
    """

    def __init__(self, *, keep_lines: bool = False, only: Collection[str] = ()) -> None:
        self.open: dict[str, Trail] = {}
        self._keep_lines = keep_lines
        self._only = frozenset(only)
        self._damaged: set[str] = set()
        # Most logs repeat a few deals, and the negotiations that are open can share one copy.
        self._deals = lru_cache(maxsize=8)(read_deal)

    def feed(self, line: bytes, place: int = 0) -> Story | None:
        """The closed story, if this line completes one. Otherwise as `follow`."""
        trail = self.follow(line, place)
        return trail.story if trail and trail.story.outcome else None

    def follow(self, line: bytes, place: int = 0) -> Trail | None:
        """Verifies a line, which has no line end. `place` is its number or offset, for messages.

        Raises `Damaged` for a negotiation's first bad line. That negotiation's later lines give
        None until its id is opened again, and other negotiations are not affected.
        """
        try:
            entry = read_entry(line, place)
            if self._only and entry.negotiation not in self._only:
                return None
            trail = self.open.get(entry.negotiation)
            if entry.number == 0 and entry.previous is None:
                opened = self._open(entry, line, place)
            elif trail:
                return self._extend(trail, entry, line, place)
            else:
                cause = "has no opening before it: entries are missing, repeated or out of order"
                raise _damaged(entry, place, cause, "number", entry.number, 0)
        except Damaged as error:
            id = error.damage.negotiation
            if id in self._damaged or (id and self._only and id not in self._only):
                return None
            if id is not None:
                self.pass_over(id)
            raise
        if trail:
            cause = f"opens again, though the opening on line {trail.first_line} has not closed"
            raise _damaged(entry, place, cause, "number", 0, trail.chain.length)
        return opened

    def pass_over(self, id: str) -> None:
        """Gives up on a negotiation, as if it were damaged."""
        self.open.pop(id, None)
        self._damaged.add(id)

    def _open(self, entry: RawEntry, line: bytes, place: int) -> Trail:
        id = entry.negotiation
        self._damaged.discard(id)
        try:
            check_negotiation_id(id)
        except ValueError as error:
            raise _damaged(entry, place, str(error)) from None
        try:
            opened, points = read_opening(entry, self._deals)
        except BadInput as error:
            raise _refused(entry, place, error) from None
        chain = Chain(id)
        _require_same(entry, line, chain.append(entry.at, entry.command, None), place)
        assert chain.head is not None
        if (earlier := self.open.get(id)) and earlier.opening_hash == chain.head:
            cause = f"repeats line {earlier.first_line}"
            raise _damaged(entry, place, cause, "number", 0, earlier.chain.length)
        story = Story(id, opened.deal, points, entry.at)
        story.agents, story.metadata = opened.agents, opened.metadata
        story.journal_hash = chain.head
        story.recorded_lines = [line] if self._keep_lines else None
        trail = self.open[id] = Trail(story, chain, chain.head, place, place)
        return trail

    def _extend(self, trail: Trail, entry: RawEntry, line: bytes, place: int) -> Trail:
        story = trail.story
        _require_link(trail, entry, line, place)
        try:
            rewritten = _rewrite(trail, entry, place)
        except BadInput as error:
            raise _refused(entry, place, error) from None
        _require_same(entry, line, rewritten, place)
        trail.last_line, story.journal_hash = place, trail.chain.head
        if story.recorded_lines:
            story.recorded_lines.append(line)
        if story.outcome:
            del self.open[story.id]
        return trail


def _rewrite(trail: Trail, entry: RawEntry, place: int) -> bytes:
    """Takes the entry's step, and gives the line that the services would have written for it."""
    story, points = trail.story, trail.story.negotiation.deal
    command = read_command(entry)
    if isinstance(command, Resolve):
        if not story.negotiation.end:
            raise BadInput.at(("type",), "cannot be resolve before the rounds have ended")
        if command.failure is not None and command.failure not in FAILURES:
            raise BadInput.at(("failure",), f"must be null, {' or '.join(FAILURES)}")
        return trail.chain.close(story.close(command.failure), command.failure)
    if command.type == "deadline" and entry.at < story.due:
        raise _damaged(entry, place, "holds a deadline that is not due", "at", entry.at, story.due)
    decision = story.step(point_command(points, command), entry.at)
    return trail.chain.append(entry.at, entry.command, decision_data(points, decision))


def _require_link(trail: Trail, entry: RawEntry, line: bytes, place: int) -> None:
    chain = trail.chain
    if entry.number != chain.length:
        if entry_hash(line) == chain.head:
            cause = f"repeats line {trail.last_line}"
        else:
            cause = f"does not follow line {trail.last_line}: an entry is missing, added or moved"
        raise _damaged(entry, place, cause, "number", entry.number, chain.length)
    if entry.previous == chain.head:
        return
    if _look_alike(entry.previous, chain.head):
        cause = f"misquotes the hash of line {trail.last_line}"
        raise _damaged(entry, place, cause, "previous", entry.previous, chain.head)
    cause = f"is not the entry whose hash line {place} holds: one of the two was changed"
    raise _damaged(entry, trail.last_line, cause, "its hash", chain.head, entry.previous)


def _look_alike(quoted_hash: str | None, true_hash: str | None) -> bool:
    """A changed entry has a wholly different hash, so a near miss is the quoting line's fault."""
    if not quoted_hash or not true_hash or len(quoted_hash) != len(true_hash):
        return True
    return sum(map(str.__eq__, quoted_hash, true_hash)) > len(true_hash) // 2


def _require_same(entry: RawEntry, line: bytes, rewritten: bytes, place: int) -> None:
    if line == rewritten:
        return
    if difference := first_difference(json_value(line), json_value(rewritten)):
        cause = "is not what the rules decide from the entries before it"
        raise Damaged(Damage(place, entry.negotiation, cause, *difference))
    same = next(n for n in range(len(line) + 1) if line[n : n + 1] != rewritten[n : n + 1])
    says, should_say = (
        text[same : same + 40].decode(errors="replace") for text in (line, rewritten)
    )
    cause = "holds the right values but was reformatted, and hashes cover the bytes as written"
    raise _damaged(entry, place, cause, f"from byte {same + 1}", says, should_say)


def _refused(entry: RawEntry, place: int, error: BadInput) -> Damaged:
    cause = f"holds a command that the rules refuse: {error.sealed}"
    says = shown(json_value(entry.command))
    return Damaged(Damage(place, entry.negotiation, cause, "command", says))


def _damaged(
    entry: RawEntry, place: int, cause: str, field: str | None = None, *values: object
) -> Damaged:
    return Damaged(Damage(place, entry.negotiation, cause, field, *map(shown, values)))
