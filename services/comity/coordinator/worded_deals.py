"""The deals of the open negotiations, with their wording, which drafts and reminders need.

Most traffic is one template many times, so each deal is stored once, under its digest.
"""

from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from comity.processor.store import Store


def digest_of(deal: bytes) -> str:
    return sha256(deal).hexdigest()


def stored_deal(store: Store, digest: str) -> bytes:
    deal = store.get(_key(digest))
    assert deal is not None
    return deal


class WordedDeals:
    def __init__(self, store: Store, in_use: Iterable[str | None]) -> None:
        self._store, self._uses = store, Counter(filter(None, in_use))
        self.held_bytes = sum(len(stored_deal(self._store, digest)) for digest in self._uses)

    def add(self, digest: str, deal: bytes) -> None:
        if not self._uses[digest]:
            self._store.put(_key(digest), deal)
            self.held_bytes += len(deal)
        self._uses[digest] += 1

    def drop(self, digest: str) -> None:
        self._uses[digest] -= 1
        if not self._uses[digest]:
            self.held_bytes -= len(stored_deal(self._store, digest))
            self._store.put(_key(digest), None)
            del self._uses[digest]


def _key(digest: str) -> bytes:
    return b"deal:" + digest.encode()
