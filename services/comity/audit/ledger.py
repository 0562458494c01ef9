"""What must be remembered for a whole log. It is kept on disk, so that memory stays flat."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.json import decode, encode

from comity.audit.lines import LineSource, numbered_lines, source_name
from comity_contracts.events import Agreement
from comity_contracts.model import validate
from comity_contracts.problems import BadInput
from comity_engine import json_value

_TABLES = """
    CREATE TABLE openings (hash BLOB PRIMARY KEY, line INTEGER) WITHOUT ROWID;
    CREATE TABLE agreements (
        line INTEGER PRIMARY KEY, negotiation TEXT, hash TEXT, result BLOB, met INTEGER DEFAULT 0
    );
    CREATE INDEX by_negotiation ON agreements (negotiation, hash);
"""


class Published(NamedTuple):
    line: int
    negotiation: str
    journal_hash: str
    result: dict[str, Any]


class Ledger:
    """The openings seen so far, and the published agreements. It holds nothing that is sealed."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # a temporary file, deleted on closing
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def earlier_opening(self, opening_hash: str, line: int) -> int | None:
        """Notes an opening, and gives the line on which the very same one stood before, if any."""
        key, run = bytes.fromhex(opening_hash), self._database.execute
        if run("INSERT OR IGNORE INTO openings VALUES (?, ?)", (key, line)).rowcount:
            return None
        return int(run("SELECT line FROM openings WHERE hash = ?", (key,)).fetchone()[0])

    def read_agreements(self, source: LineSource) -> None:
        """Raises `BadInput`."""
        self._database.executemany(
            "INSERT INTO agreements (line, negotiation, hash, result) VALUES (?, ?, ?, ?)",
            (
                (line, agreement.negotiation, agreement.journal_hash, encode(agreement.public()))
                for line, agreement in _agreements(source)
            ),
        )

    def meet(self, negotiation: str, journal_hash: str) -> list[Published]:
        """The agreements that end in this hash. A file may well list one twice."""
        where, values = "negotiation = ? AND hash = ?", (negotiation, journal_hash)
        self._database.execute(f"UPDATE agreements SET met = 1 WHERE {where}", values)
        return list(self._select(where, values))

    def first_unmet(self, negotiation: str) -> Published | None:
        return next(self._select("negotiation = ? AND NOT met LIMIT 1", (negotiation,)), None)

    def excuse(self, negotiation: str) -> None:
        """Keeps a negotiation that was reported once from being reported as missing too."""
        self._database.execute(
            "UPDATE agreements SET met = 1 WHERE negotiation = ?", (negotiation,)
        )

    def unmet(self) -> Iterator[Published]:
        firsts = "SELECT min(line) FROM agreements WHERE NOT met GROUP BY negotiation, hash"
        return self._select(f"line IN ({firsts}) ORDER BY line", ())

    def _select(self, where: str, values: tuple[str, ...]) -> Iterator[Published]:
        query = f"SELECT line, negotiation, hash, result FROM agreements WHERE {where}"
        for line, negotiation, journal_hash, result in self._database.execute(query, values):
            yield Published(line, negotiation, journal_hash, decode(result))


def _agreements(source: LineSource) -> Iterator[tuple[int, Agreement]]:
    for number, line in numbered_lines(source):
        try:
            data = json_value(line)
            if not isinstance(data, dict):
                cause = "is not one whole JSON object in UTF-8, as `comity watch --json` prints"
                raise BadInput.at((), cause)
            yield number, validate(Agreement, data)
        except BadInput as error:
            place = f"{source_name(source)}:{number}"
            raise BadInput([each._replace(source=place) for each in error.problems]) from None
