"""What each column of a sheet means, by its heading."""

import re
from collections.abc import Iterator
from datetime import date
from difflib import get_close_matches
from typing import Literal, NamedTuple

from xlsxwriter.utility import xl_col_to_name

from comity.gateway.campaigns.cells import NAME, NO_VALUE, Line, fault
from comity_contracts.deal import Clause, Deal
from comity_contracts.ids import as_seen
from comity_contracts.playbook import Position
from comity_contracts.problems import Problems, nearest_name, quoted

_NEAR = 0.84
"""Of eight letters, one may be wrong or two swapped."""
_LIMIT_WORDS = {
    *("min", "minimum", "lowest", "earliest", "floor"),
    *("max", "maximum", "highest", "latest", "ceiling", "cap"),
    *("limit", "limits", "reservation", "target"),
}
_FIELD_WORDS = {*Position.model_fields, *_LIMIT_WORDS, "now", "preferred"}
_ALWAYS_A_LIMIT = re.compile("walkaway|redline|no(later|earlier|more|less)than")
_LINKING_WORDS = {"a", "and", "for", "in", "of", "per", "the", "to"}


class Column(NamedTuple):
    heading: str
    """A known one is spelled as the deal spells its ids."""
    role: Literal["name", "deal", "playbook", "now", "private", "unnamed"]
    clause: Clause | None = None
    field: str = ""


def read_columns(headings: Line, deal: Deal, party: str, file_name: str) -> list[Column]:
    known = {as_seen(column.heading): column for column in _known_columns(deal, party)}
    near = _NearMatches(deal, party)
    columns, problems = [], Problems()
    first_use: dict[str, int] = {}
    for index, (text, kind) in enumerate(headings.cells):
        heading = text or f"column {xl_col_to_name(index)}"
        seen, cause = as_seen(heading), None
        column = known.get(seen) or Column(heading, "private" if text else "unnamed")
        if kind == "formula":
            cause = NO_VALUE
        elif (first := first_use.setdefault(seen, index)) != index:
            cause = f"is also the heading of column {xl_col_to_name(first)}"
        elif column.role == "private" and near.includes(seen):
            cause = (
                f"is nearly a column that comity reads, and {nearest_name(text, near.known)}. "
                "Correct it, or if it only holds notes, give it a different heading"
            )
        if cause:
            problems.add_all([fault(file_name, headings.number, index, f"{quoted(text)} {cause}")])
        columns.append(column)
    problems.raise_any()
    return columns


def is_date(clause: Clause) -> bool:
    return isinstance(clause.min, date)


def _known_columns(deal: Deal, party: str) -> Iterator[Column]:
    yield Column(NAME, "name")
    yield Column(f"{party}.walk_away", "playbook", None, "walk_away")
    for clause in deal.clauses:
        yield Column(f"{clause.id}.now", "now", clause, "now")
        for field in () if clause.options else ("min", "max"):
            yield Column(f"{clause.id}.{field}", "deal", clause, field)
        for field in Position.model_fields:
            yield Column(f"{party}.{clause.id}.{field}", "playbook", clause, field)


class _NearMatches:
    """Headings under which somebody may have put a red line."""

    def __init__(self, deal: Deal, party: str) -> None:
        self.known = [each.heading for each in _known_columns(deal, party) if each.role != "name"]
        self._own = f"{as_seen(party)}."
        self._letters = ["".join(_words(each)) for each in self.known]
        self._parties = [as_seen(party) for party in deal.parties]
        self._ids = [as_seen(clause.id) for clause in deal.clauses]
        labels = [clause.label for clause in deal.clauses if clause.label]
        self._clause_words = [words for each in self._ids + labels if (words := {*_words(each)})]
        units = [clause.unit for clause in deal.clauses if clause.unit]
        self._deal_words = {*_words(" ".join(self._ids + labels + units))} - _LINKING_WORDS

    def includes(self, heading: str) -> bool:
        words = _words(heading)
        letters, rest = "".join(words), heading
        for party in self._parties:
            rest = rest.removeprefix(f"{party}.")
        names_a_clause = any(each.issubset(words) for each in self._clause_words)
        # `max price` may mean the clause `unit_price`, and `max` alone may mean any.
        others = {*words} - _LIMIT_WORDS
        may_mean_a_clause = not others or others & self._deal_words
        return bool(
            any(f"{rest}.".startswith(f"{id}.") for id in [*self._ids, "require"])
            or (names_a_clause and _FIELD_WORDS.intersection(words))
            or (may_mean_a_clause and _LIMIT_WORDS.intersection(words))
            or heading.startswith(self._own)
            or ("." in heading and heading.rpartition(".")[2] in _FIELD_WORDS)
            or _ALWAYS_A_LIMIT.search(letters)
            or get_close_matches(letters, self._letters, 1, _NEAR)
        )


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", as_seen(text))
