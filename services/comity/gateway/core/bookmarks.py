"""How far each agent has got with its closings. Over Kafka, its group's offsets say that."""

from comity.bus.records import Incoming, Outgoing
from comity.bus.topics import Topics
from comity.gateway.core.index import Index
from comity.gateway.core.shapes import Bookmark
from comity.gateway.core.tokens import Grant


class Bookmarks:
    def __init__(self, topics: Topics, index: Index) -> None:
        self._topic, self._run = topics.bookmarks, index.db.execute

    def of(self, grant: Grant) -> Bookmark | None:
        found = self._run("SELECT bookmark FROM bookmarks WHERE key = ?", (_key(grant),)).fetchone()
        return Bookmark.model_validate_json(found[0]) if found else None

    def record(self, grant: Grant, bookmark: Bookmark) -> Outgoing:
        return Outgoing(self._topic, 0, _key(grant), bookmark.model_dump_json().encode())

    def take(self, record: Incoming) -> None:
        self._run("DELETE FROM bookmarks WHERE key = ?", (record.key,))
        if record.key and record.value:
            self._run("INSERT INTO bookmarks VALUES (?, ?)", (record.key, record.value))


def _key(grant: Grant) -> bytes:
    """An agent's outlasts its tokens. A mandate's holder has its own, and cannot move that one."""
    return (f"{grant.reader}/{grant.id}" if grant.mandate else grant.reader).encode()
