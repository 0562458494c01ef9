"""The deadlines of parties that answer through a gateway.

Only a gateway knows whether such a party could reach it. So it keeps the party's time, and says
when that is up. While no gateway runs, none says so. A guest always plays through one, so its
time is kept without being asked for.
"""

from contextlib import suppress

from msgspec import Struct
from msgspec.json import Decoder, encode

from comity.bus.topics import DAY_MS
from comity.coordinator.deadlines import Deadlines
from comity.coordinator.stored import OpenNegotiation, RestoreDiffers
from comity.processor.store import Store
from comity_contracts.commands import KeepTime, TimeUp
from comity_contracts.names import is_guest

MOST_HELD_MS = DAY_MS
"""For all of a negotiation's waits together. A gateway may never return."""


class _Held(Struct):
    joining: list[str] = []
    rounds: list[str] = []
    approving: list[str] = []
    round: int = 0
    draft: int = 0
    """With the round, the wait that `released` and `overdue_ms` are about."""
    released: list[str] = []
    overdue_ms: int = 0
    earlier_overdue_ms: int = 0


_read = Decoder(_Held).decode


class GatewayTime:
    def __init__(self, store: Store, deadlines: Deadlines) -> None:
        self._store, self._deadlines = store, deadlines

    def take(self, negotiation: OpenNegotiation, party: str, command: KeepTime | TimeUp) -> None:
        held = self._of(negotiation)
        if isinstance(command, KeepTime):
            parties = getattr(held, command.phase)
        elif (command.round, command.draft) == (held.round, held.draft):
            parties = held.released
        else:
            return
        if party not in parties:
            parties.append(party)
            self._store.put(_key(negotiation), encode(held))

    def put_off(self, negotiation: OpenNegotiation) -> bool:
        """When its deadline has passed. Whether it waits on for a gateway."""
        guests = [seat for seat, name in negotiation.record.players().items() if is_guest(name)]
        if negotiation.put_off_ms or not (guests or self._store.get(_key(negotiation))):
            return False
        held = self._of(negotiation)
        kept = held.approving if held.draft else held.rounds if held.round else held.joining
        parties = {*kept, *guests} - {*held.released}
        if (left_ms := MOST_HELD_MS - held.earlier_overdue_ms) <= 0:
            return False
        with suppress(RestoreDiffers):  # which the deadline's own step reports
            if not parties.isdisjoint(negotiation.waiting_seats()):
                self._deadlines.put_off(negotiation, left_ms)
                return True
        return False

    def resume(self, negotiation: OpenNegotiation, at: int) -> None:
        """Before each step or `time_up`, after which a deadline that was put off is judged anew."""
        if negotiation.put_off_ms:
            held = self._of(negotiation)
            held.overdue_ms = max(0, at - self._deadlines.bring_back(negotiation))
            self._store.put(_key(negotiation), encode(held))

    def drop(self, negotiation: OpenNegotiation) -> None:
        if self._store.get(_key(negotiation)):
            self._store.put(_key(negotiation), None)

    def _of(self, negotiation: OpenNegotiation) -> _Held:
        held, last = _read(self._store.get(_key(negotiation)) or b"{}"), negotiation.last
        if (held.round, held.draft) == (last.round, last.draft):
            return held
        overdue_ms = held.earlier_overdue_ms + held.overdue_ms
        return _Held([], held.rounds, held.approving, last.round, last.draft, [], 0, overdue_ms)


def _key(negotiation: OpenNegotiation) -> bytes:
    return b"held:" + negotiation.key
