"""Which records of one kind are still owed, and how many of them are in memory.

A lane that is full takes no more. Its records wait in Kafka, and are read again once it has room,
so they hold up no other lane.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nsmallest

from comity.bus.records import Incoming
from comity.runtime.logs import get_logger

log = get_logger(__name__)

Position = list[int]
"""Rising offsets. Each is owed, and so is everything after the last."""

_POSITION_OFFSETS = 64
"""Four positions must fit the 4,096 bytes that Kafka keeps beside a group's offset."""
_ROOM_BELOW = 0.9
"""Reading again costs a fetch, so it waits until there is room for more than a record or two."""
_SET_ASIDE_PER_RECORD = 20
"""A record that is set aside costs only its offset."""


def position_of(owed: Iterable[int], following: int) -> Position:
    """If too many are owed to name them all, some that are done will come again."""
    return nsmallest(_POSITION_OFFSETS, [*owed, following])


@dataclass(slots=True)
class _Cursor:
    """A lane's progress on one partition. Below `next`, only the offsets named here are owed."""

    next: int
    due: deque[int]
    """To be read again now, in rising order."""
    set_aside: list[int] = field(default_factory=list)
    due_again_at: float = 0
    in_hand: dict[int, int] = field(default_factory=dict)
    """The size of each record, by offset."""


@dataclass(eq=False)
class Lane:
    takes: Callable[[Incoming], bool]
    max_records: int
    max_bytes: int
    again_after_s: float
    """How long a record that was set aside waits."""
    missed: Callable[[], object] = lambda: None
    """Called when a record that it was owed has expired."""

    def __post_init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._cursors: dict[int, _Cursor] = {}
        self._records = self._bytes = 0

    def start(self, partition: int, position: Position) -> None:
        if former := self._cursors.get(partition):
            self._records -= len(former.in_hand)
            self._bytes -= sum(former.in_hand.values())
        self._cursors[partition] = _Cursor(position[-1], deque(position[:-1]))

    def position(self, partition: int) -> Position:
        cursor = self._cursors[partition]
        return position_of([*cursor.in_hand, *cursor.due, *cursor.set_aside], cursor.next)

    @property
    def has_room(self) -> bool:
        return self._load <= _ROOM_BELOW

    @property
    def _load(self) -> float:
        return max(self._records / self.max_records, self._bytes / self.max_bytes)

    def wanted(self, partition: int) -> list[int]:
        """Where it would read on: at the records that come again, if any, and at the new ones."""
        cursor = self._cursors[partition]
        if cursor.set_aside and not cursor.due and time.monotonic() >= cursor.due_again_at:
            cursor.due, cursor.set_aside = deque(sorted(cursor.set_aside)), []
        return [cursor.due[0], cursor.next] if cursor.due else [cursor.next]

    def take(self, records: Sequence[Incoming], read_from: int) -> Iterator["InHand"]:
        """Those that it is owed and has room for, of all that a partition holds from an offset."""
        cursor = self._cursors[records[0].partition]
        if read_from > cursor.next:
            return
        due = cursor.due if cursor.due and read_from <= cursor.due[0] else deque()
        for record in records:
            if self._load >= 1:
                return
            while due and due[0] < record.offset:
                place = f"{record.topic}:{record.partition}:{due.popleft()}"
                log.error("a record expired before it was handled", place=place)
                self.missed()
            if due and due[0] == record.offset:
                due.popleft()
            elif record.offset < cursor.next:
                continue
            cursor.next = max(cursor.next, record.offset + 1)
            if self.takes(record):
                cursor.in_hand[record.offset] = size = len(record.value or b"")
                self._records += 1
                self._bytes += size
                yield InHand(record, self, cursor)

    def _release(self, record: Incoming, cursor: _Cursor) -> None:
        if self._cursors.get(record.partition) is cursor and record.offset in cursor.in_hand:
            self._records -= 1
            self._bytes -= cursor.in_hand.pop(record.offset)

    def _set_aside(self, record: Incoming, cursor: _Cursor) -> bool:
        if self.has_room:
            return False
        waiting = sum(len(each.due) + len(each.set_aside) for each in self._cursors.values())
        if waiting >= _SET_ASIDE_PER_RECORD * self.max_records:
            return False
        if not cursor.set_aside:
            cursor.due_again_at = time.monotonic() + self.again_after_s
        cursor.set_aside.append(record.offset)
        self._release(record, cursor)
        return True


@dataclass(slots=True, repr=False)
class InHand:
    """A record that takes room in its lane."""

    record: Incoming
    _lane: Lane
    _cursor: _Cursor
    _has_made_way: bool = False

    def done(self) -> None:
        """It need never be seen again. This does nothing once it has made way."""
        if not self._has_made_way:
            self._lane._release(self.record, self._cursor)

    def make_way(self) -> bool:
        """For work that has failed. If others need the room, the record comes again later."""
        self._has_made_way = self._lane._set_aside(self.record, self._cursor)
        return self._has_made_way
