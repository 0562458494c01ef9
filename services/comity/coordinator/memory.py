"""What an open negotiation takes of an instance's memory, and whether there is room for more.

The figures are measured, and rounded up. They need no parsed deal, so a restart stays quick.
"""

from collections.abc import Callable

from msgspec import Raw, Struct
from msgspec.json import Decoder

_NEGOTIATION_BYTES, _PARTY_BYTES, _POSITION_BYTES, _STEP_BYTES = 4000, 1000, 700, 350
_PER_DEAL_BYTE, _PER_STEP_BYTE = 10, {"join": 6, "counter": 25, "draft": 14}
_RESTING_BYTES = 2700
SMALL_BYTES = 256 * 2**10


class _Outline(Struct):
    parties: list[Raw]
    clauses: list[Raw]


_read_outline = Decoder(_Outline).decode


def trimmed(encoded: bytes) -> bytes:
    """For what is kept. The encoder leaves up to half as much again unused behind its result."""
    return bytes(memoryview(encoded))


def deal_bytes(bare_deal: bytes | Raw, candidates: int = 0) -> int:
    """With every party's positions, offers and asks, which come later."""
    outline = _read_outline(bare_deal)
    per_party = _PARTY_BYTES + _POSITION_BYTES * len(outline.clauses)
    seats = len(outline.parties) + candidates
    return _NEGOTIATION_BYTES + _PER_DEAL_BYTE * len(bare_deal) + per_party * seats


def resting_bytes(bare_deal: bytes | Raw) -> int:
    """With no state machine. The store's own copy of the deal is counted with the first step."""
    return _RESTING_BYTES + len(bare_deal)


def step_bytes(stored: int, command_type: str) -> int:
    return _STEP_BYTES + stored * _PER_STEP_BYTE.get(command_type, 1)


class Memory:
    """Large deals get in only while half is free, so that they never shut the small ones out."""

    def __init__(self, most_bytes: int, held_bytes: Callable[[], int]) -> None:
        self._most_bytes, self._held_bytes = most_bytes, held_bytes
        self.largest_deal_bytes = most_bytes // 2

    def has_room_for_deal(self, size: int) -> bool:
        limit = self._most_bytes if size <= SMALL_BYTES else self.largest_deal_bytes
        return self._held_bytes() + size <= limit

    def has_room_to_parse(self, json_bytes: int) -> bool:
        """Spelled out, a list of options is up to three times as long.

        There is always room while little is held, so that no opening is `busy` for good.
        """
        most = self.largest_deal_bytes // 2
        return self.has_room_for_deal(min(most, 3 * _PER_DEAL_BYTE * json_bytes))

    def has_room_for_playbook(self, size: int) -> bool:
        return size <= SMALL_BYTES or self._held_bytes() + size <= self._most_bytes * 3 // 4
