"""The ids on the stream of all a reader's negotiations. They tell nothing of others' traffic.

While the journal is whole, an id counts the reader's own events on each partition. Once it has been
shortened, an instance that starts cannot count what is gone. An id then holds places in the
journal, encrypted with a key that the instances share.
"""

import secrets
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from comity.errors import BadInput, Refused
from comity.gateway.core.index import Index

_ENCRYPTED = "e"
_NONCE_BYTES = 12
_PLACE_BYTES = 6


class EventIds:
    def __init__(self, index: Index, partitions: int, keys: list[bytes]) -> None:
        self._index, self._partitions, self._keys = index, range(partitions), keys

    def write(self, reader: str, counts: list[int], places: list[int]) -> str:
        """On each partition, the reader has had `counts` events, which are all up to `places`."""
        if not self._index.is_shortened:
            return ".".join(map(str, counts))
        key, nonce = self._keys[0], secrets.token_bytes(_NONCE_BYTES)
        plain = b"".join(place.to_bytes(_PLACE_BYTES, signed=True) for place in places)
        return _ENCRYPTED + (nonce + AESGCM(key).encrypt(nonce, plain, reader.encode())).hex()

    def counts(self, reader: str, id: str | None) -> list[int]:
        """Where this instance's own numbering goes on. `0` is the very start, and none is now."""
        index = self._index
        now = [index.event_count(reader, each) for each in self._partitions]
        if not id or id == "0":
            return [0] * len(now) if id else now
        erased = [index.last_erased(reader, each) for each in self._partitions]
        if id.startswith(_ENCRYPTED):
            places = list(enumerate(self._places(reader, id)))
            if any(at < max(erased[p].place, index.unread.get(p, -1)) for p, at in places):
                raise _gone()
            return [max(index.count_at(reader, p, at), erased[p].position) for p, at in places]
        counts = [*map(int, id.split("."))]
        if len(counts) != len(now):
            raise _not_an_id()
        if index.unread or any(counts[p] < erased[p].position for p in self._partitions):
            raise _gone()
        if any(counts[p] > now[p] for p in self._partitions):
            raise _not_an_id()
        return counts

    def _places(self, reader: str, id: str) -> list[int]:
        data = bytes.fromhex(id.removeprefix(_ENCRYPTED))
        nonce, sealed = data[:_NONCE_BYTES], data[_NONCE_BYTES:]
        for key in self._keys if sealed else ():
            with suppress(InvalidTag):
                plain = AESGCM(key).decrypt(nonce, sealed, reader.encode())
                starts = range(0, len(plain), _PLACE_BYTES)
                return [int.from_bytes(plain[at : at + _PLACE_BYTES], signed=True) for at in starts]
        raise _not_an_id()


def _not_an_id() -> BadInput:
    return BadInput.at(("Last-Event-ID",), "is not an id of this stream")


def _gone() -> Refused:
    cause = "the journal has been shortened, and events after this id may be gone"
    return Refused("gone", f"{cause}; send `Last-Event-ID: 0` for all that are left")
