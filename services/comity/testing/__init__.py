"""Test your own agents and clients with no broker: pass a `MemoryBus` as their `bus`."""

from comity.testing.bus import MemoryBus

__all__ = ["MemoryBus"]
