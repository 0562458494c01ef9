"""What the engine can read, but a person may have meant otherwise: `3.500`, and look-alike ids.

This is checked where people's input comes in, and never in the engine, which must go on reading
every journal and all stored state as they were accepted.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from comity_contracts.deal import Clause, Deal
from comity_contracts.ids import Ids, look_alikes
from comity_contracts.numbers import ambiguous_point, as_thousands, exact_number, number_text
from comity_contracts.playbook import Playbook, Position, ScenarioFile
from comity_contracts.problems import BadInput, Path, Problem, quoted
from comity_contracts.requirement import Requirement

_LARGE_PRIORITY = 100
"""Beside such a priority, one of 1.500 could be 1500."""
_ROUND = r"(?<![\w.])[1-9][0-9]{0,2}\.[0-9]{2}0(?![\w.])"
_names_and_factors = re.compile(
    rf"""'[^']*'|"[^"]*"|`[^`]*`|\*[\s(-]*({_ROUND})|({_ROUND})(?=[\s)]*\*)"""
).finditer


def require_clear_playbook(deal: Deal, playbook: Playbook) -> None:
    """Raises `BadInput`, with paths that start inside the playbook."""
    if problems := [each for each, _ in _in_playbook(deal, playbook, ())]:
        raise BadInput(problems)


def require_clear_offers(deal: Deal, offers: Mapping[str, tuple[str, str]]) -> None:
    """Raises `BadInput`. A value that is spelled as a query spells it, such as 3.125, is clear."""
    ids = Ids("clause", [clause.id for clause in deal.clauses])
    for name, ends in offers.items():
        index = ids.find(name)
        for text in ends:
            is_in_doubt = index is not None and _could_be_thousands(deal.clauses[index], text)
            if is_in_doubt and not _is_shortest(text):
                raise BadInput.at(("offers", name), _problem((), text).private_cause)


def ambiguities(
    content: Deal | Playbook, deal: Deal | None, *, is_typed: bool
) -> Iterator[Problem]:
    """Of a deal, a scenario, or a playbook with its `deal`.

    Unless it `is_typed`, it comes from a program, whose float 3.125 is text by now, and is clear.
    """
    if isinstance(content, Playbook):
        numbers = [_in_playbook(deal, content, ())] if deal else []
    else:
        yield from _look_alike_ids(content)
        numbers = [_in_clause(each, index) for index, each in enumerate(content.clauses)]
        numbers.append(_in_requirements(content.require, ()))
    if isinstance(content, ScenarioFile):
        books = content.playbooks.items()
        numbers += [_in_playbook(content, book, ("playbooks", party)) for party, book in books]
        for party, by_name in content.candidates.items():
            path = "candidates", party
            numbers += [_in_playbook(content, book, (*path, n)) for n, book in by_name.items()]
    for found in numbers:
        yield from (problem for problem, text in found if is_typed or not _is_shortest(text))


_Found = Iterator[tuple[Problem, str]]
"""Each with the number as it was written."""


def _look_alike_ids(deal: Deal) -> Iterator[Problem]:
    yield from look_alikes("party", deal.parties, ("parties",))
    yield from look_alikes("clause", [clause.id for clause in deal.clauses], ("clauses",))
    for index, clause in enumerate(deal.clauses):
        if clause.options:
            names = [option.id for option in clause.options]
            yield from look_alikes("option", names, ("clauses", index, "options"))


def _in_clause(clause: Clause, index: int) -> _Found:
    if not (isinstance(clause.min, Decimal) and isinstance(clause.max, Decimal)):
        return
    figures = {"min": clause.min, "max": clause.max, "step": clause.step or Decimal(1)}
    other = {field: large for field in figures if (large := as_thousands(str(figures[field])))}
    # A step of 0.001 shows what three digits after a point mean in this clause.
    if not other or any(_decimals(figures[field]) >= 3 for field in figures.keys() - other.keys()):
        return
    reading = figures | other
    low, high = reading["min"], reading["max"]
    if high == low or high - low >= reading["step"]:
        for field in other:
            text = str(figures[field])
            yield _problem(("clauses", index, field), text), text


def _in_playbook(deal: Deal, playbook: Playbook, path: Path) -> _Found:
    yield from _in_requirements(playbook.require, path)
    ids = None
    is_weighty = any(each.priority >= _LARGE_PRIORITY for each in playbook.positions.values())
    for name, position in playbook.positions.items():
        if is_weighty and as_thousands(weight := str(position.priority)):
            yield _problem((*path, "positions", name, "priority"), weight), weight
        for field, text in _values(position):
            if text is None or not as_thousands(text):
                continue
            ids = ids or Ids("clause", [clause.id for clause in deal.clauses])
            index = ids.find(name)
            if index is not None and _could_be_thousands(deal.clauses[index], text, field):
                yield _problem((*path, "positions", name, field), text), text


def _in_requirements(requirements: Sequence[Requirement] | None, path: Path) -> _Found:
    """Factors, as in `1.500 * seats`. The engine judges a figure that is compared or added."""
    for index, each in enumerate(requirements or ()):
        place = *path, "require", index
        parts: dict[Path, str] = (
            {place: each}
            if isinstance(each, str)
            else {(*place, "if"): each["if"], (*place, "then"): each["then"]}
        )
        for part, text in parts.items():
            for found in _names_and_factors(text):
                if group := found.lastindex:
                    column = f"column {found.start(group) + 1}: "
                    yield _problem(part, found[group], column), found[group]
                    break


def _values(position: Position) -> Sequence[tuple[str, str | None]]:
    preferred = position.prefer if isinstance(position.prefer, tuple) else (position.prefer,)
    return [*(("prefer", each) for each in preferred), ("min", position.min), ("max", position.max)]


def _could_be_thousands(clause: Clause, text: str, field: str = "prefer") -> bool:
    large, low, high = as_thousands(text), clause.min, clause.max
    if not (large and isinstance(low, Decimal) and isinstance(high, Decimal)):
        return False
    if low <= large <= high:
        return True
    # A limit may lie beyond the clause's ends, but hardly by a factor of ten.
    is_near = abs(large) < 10 * max(abs(low), abs(high))
    return field != "prefer" and is_near and _decimals(clause.step or Decimal(1)) < 3


def _decimals(number: Decimal) -> int:
    return len(f"{number:f}".partition(".")[2])


def _is_shortest(text: str) -> bool:
    return text == number_text(exact_number(text))


def _problem(path: Path, text: str, column: str = "") -> Problem:
    in_full = f"{column}{quoted(text.strip())} {ambiguous_point(text)}"
    return Problem(path, column + ambiguous_point(), in_full)
