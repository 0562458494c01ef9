"""Whether a partition is getting through its input, and if not, why."""

from collections.abc import Mapping

from aiokafka import TopicPartition

Offsets = Mapping[TopicPartition, int]

_STALLED_S = 30


class Progress:
    """It outlives faults, since a partition that restores and then fails again is no better."""

    def __init__(self) -> None:
        self.fault: str | None = None
        """The last one, until the input that was in hand at the time has been committed."""
        self._fetched: dict[TopicPartition, int] = {}
        self._moved: dict[TopicPartition, tuple[int, float]] = {}
        """Each input's next offset, and when it last advanced or had nothing left to read."""

    def fetched(self, ends: Offsets) -> None:
        if self.fault is None:
            self._fetched.update(ends)

    def committed(self, next_offsets: Offsets, ends: Offsets, now: float) -> None:
        for each, end in ends.items():
            offset = next_offsets[each]
            if offset >= end or each not in self._moved or offset != self._moved[each][0]:
                self._moved[each] = offset, now
        if all(next_offsets[each] >= end for each, end in self._fetched.items()):
            self.fault = None

    def trouble(self, now: float) -> str | None:
        if self.fault:
            return f"has not got past a fault: {self.fault}"
        for each, (offset, at) in self._moved.items():
            if now - at > _STALLED_S:
                return f"has stood at offset {offset} of {each.topic} for {now - at:.0f} s"
        return None
