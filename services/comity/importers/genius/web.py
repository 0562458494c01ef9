"""GeniusWeb's JSON profiles, each of which holds the domain too."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import ROUND_DOWN, Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from comity.files.document import Document
from comity.files.read import read_document
from comity.importers.genius.domain import distinct_ids, spaced_steps
from comity.importers.genius.scores import as_score
from comity.importers.genius.web_shapes import Domain, Profile, Range, Utilities, ValueSet
from comity.importers.notes import OnNote, quoted_names
from comity.importers.yaml_text import check_size
from comity_contracts.ids import as_seen
from comity_contracts.limits import MAX_PARTIES
from comity_contracts.model import validate
from comity_contracts.numbers import exact_number, number_text
from comity_contracts.problems import BadInput, inside, quoted

_LINEAR = "LinearAdditiveUtilitySpace"
_OTHER_KINDS = {"SumOfGroupsUtilitySpace", "DefaultPartialOrdering", "PartialOrdering"}


@dataclass(slots=True)
class _Issue:
    id: str
    range: Range | None
    options: dict[str, str]
    """Their ids, by GeniusWeb's value."""

    def as_clause(self) -> dict[str, Any]:
        order = {} if self.range else {"ordered": False}
        return {"id": self.id, **order, "options": list(self.options.values())}


def read_web_profiles(
    files: dict[Path, bool], note: OnNote
) -> tuple[str, list[dict[str, Any]], dict[str, Any]]:
    """The title, the clauses and the playbooks. `files` tells which were named."""
    profiles = _read_profiles(files, note)
    if len(profiles) < 2:
        found = quoted_names(document.name for document, _ in profiles.values()) or "none"
        raise BadInput.at((), f"two or more profiles ({_LINEAR}) are needed, but found {found}")
    first, model = next(iter(profiles.values()))
    with first.located():
        issues = _issues(model.domain, len(profiles), first.name, note)
    playbooks = {}
    for party, (document, profile) in profiles.items():
        with document.located():
            if _unordered(profile.domain) != _unordered(model.domain):
                raise BadInput.at(("domain",), f"differs from the domain in {first.name}")
            playbooks[party] = _playbook(profile, issues)
    return model.domain.name, [issue.as_clause() for issue in issues.values()], playbooks


def _read_profiles(files: dict[Path, bool], note: OnNote) -> dict[str, tuple[Document, Profile]]:
    profiles: dict[str, tuple[Document, Profile]] = {}
    for path, named in files.items():
        document = read_document(path)
        fields = document.data if isinstance(document.data, dict) else {}
        with document.located():
            if not _OTHER_KINDS.isdisjoint(fields):
                raise BadInput.at((), f"is not a {_LINEAR}, which weighs each issue by itself")
            if _LINEAR not in fields:
                if named and "issuesValues" not in fields:
                    raise BadInput.at((), f"is neither a domain nor a profile ({_LINEAR})")
                note(f"{document.name}: passed over, as it is not a profile")
                continue
            if as_seen(path.stem) in map(as_seen, profiles):
                raise BadInput.at((), "would give its party the name of another file; rename one")
            if len(profiles) == MAX_PARTIES:
                raise BadInput.at((), f"too many files: the limit is {MAX_PARTIES} profiles")
        document = document.unwrapped(_LINEAR)
        with document.located():
            profiles[path.stem.strip()] = document, validate(Profile, document.data)
    return profiles


def _unordered(domain: Domain) -> dict[str, object]:
    return {
        name: (set(each.values or ()), each.range) for name, each in domain.issuesValues.items()
    }


def _issues(domain: Domain, parties: int, source: str, note: OnNote) -> dict[str, _Issue]:
    names = list(domain.issuesValues)
    ids = distinct_ids(names, [f"{source}: the issue"] * len(names), note)
    issues = {}
    least_bytes = 0
    for id, (name, given) in zip(ids, domain.issuesValues.items(), strict=True):
        with inside("domain", "issuesValues", name):
            values = _values(given, name, source, note)
        options = distinct_ids(values, [f"{source}: the value"] * len(values), note)
        issues[name] = _Issue(id, given.range, dict(zip(values, options, strict=True)))
        # A few lines of ranges can stand for millions of scores.
        least_bytes += (1 + parties) * sum(len(option) + len(", ") for option in options)
        check_size(least_bytes)
    return issues


def _values(given: ValueSet, name: str, source: str, note: OnNote) -> list[str]:
    if given.values and not given.range:
        return list(dict.fromkeys(given.values))
    if given.values or not given.range:
        raise BadInput.at((), "needs either `values` or a `range`")
    low, high, step = given.range.low, given.range.high, given.range.step
    if low > high:
        raise BadInput.at(("range",), f"`low` {low} is above `high` {high}")
    span = (Fraction(high) - Fraction(low)) // Fraction(step)
    steps = spaced_steps(span, name, source, note)
    return list(dict.fromkeys(number_text(low + step * each) for each in steps))


def _playbook(profile: Profile, issues: dict[str, _Issue]) -> dict[str, Any]:
    weights, bid = profile.issueWeights, profile.reservationBid
    with inside("issueWeights"):
        _require_same(weights, issues)
        if not any(weights.values()):
            raise BadInput.at((), "at least one weight must be above 0")
    with inside("issueUtilities"):
        _require_same(profile.issueUtilities, issues)
    positions, utilities = {}, {}
    for name, issue in issues.items():
        with inside("issueUtilities", name):
            utilities[name] = utility = _utility(profile.issueUtilities[name], issue)
        scores = {id: as_score(utility(value)) for value, id in issue.options.items()}
        positions[issue.id] = {"priority": weights[name], "scores": scores}
    reserved = Decimal(0)
    for name, value in bid.issuevalues.items() if bid else ():
        try:
            reserved += weights[name] * utilities[name](value)
        except (KeyError, ValueError):
            path = "reservationBid", "issuevalues", name
            raise BadInput.at(path, "is not a value of an issue in the domain") from None
    # Rounded down, so that the reservation bid itself is still good enough.
    walk_away = (100 * reserved / sum(weights.values())).quantize(Decimal("1e-9"), ROUND_DOWN)
    return {**({"walk_away": walk_away} if walk_away else {}), "positions": positions}


def _require_same(given: Collection[str], in_domain: Collection[str]) -> None:
    if unknown := [name for name in given if name not in in_domain]:
        raise BadInput.at((unknown[0],), "is not in the domain")
    if lacking := [name for name in in_domain if name not in given]:
        raise BadInput.at((), f"lacks the domain's {quoted_names(lacking)}")


def _utility(given: Utilities, issue: _Issue) -> Callable[[str], Decimal]:
    """Of a value. It raises `KeyError` or `ValueError` for one that the issue does not have."""
    if given.discreteutils and not issue.range:
        _require_same(given.discreteutils.valueUtilities, issue.options)
        return given.discreteutils.valueUtilities.__getitem__
    if not (issue.range and (line := given.numberutils)):
        kind = "NumberValueSetUtilities" if issue.range else "DiscreteValueSetUtilities"
        raise BadInput.at((), f"needs {quoted(kind)}, to fit the issue in the domain")
    low, high = issue.range.low, issue.range.high
    if (line.lowValue, line.highValue) != (low, high):
        raise BadInput.at((), f"must run from {low} to {high}, as the issue in the domain does")

    def utility(value: str) -> Decimal:
        if not low <= (number := exact_number(value)) <= high:
            raise KeyError(value)
        rise = line.highUtility - line.lowUtility
        return line.lowUtility + rise * (number - low) / (high - low or 1)

    return utility
