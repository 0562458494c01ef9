"""A domain and its profiles as one scenario."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from comity.files.document import refusal
from comity.files.load import load
from comity.importers.genius.domain import read_issues
from comity.importers.genius.elements import Element, read_elements
from comity.importers.genius.profile import check_linear, read_playbook
from comity.importers.genius.web import read_web_profiles
from comity.importers.notes import OnNote, quoted_names, warn
from comity_contracts.ids import fold
from comity_contracts.limits import MAX_PARTIES
from comity_contracts.problems import BadInput, Problem, Problems, quoted, visible

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]

_DOMAIN, _PROFILE = "negotiation_template", "utility_space"
_FRONTIER_FILE = "pareto.xml"  # Genius keeps its results beside a scenario, and not as XML
_KNOWN_TAGS = {
    *("issue", "item", "range", "evaluator", "weight", "reservation"),
    *("discount_factor", "agent"),
}


def read_genius(paths: Paths, *, note: OnNote = warn) -> dict[str, Any]:
    """A scenario from a domain file and profile files, or their folder, in any order.

    They are Genius's XML, or GeniusWeb's JSON, which needs no domain file. `note` is told of
    everything that has no exact counterpart. Raises `BadInput`.
    """
    notes: list[str] = []
    files = _files(paths)
    is_json = {path.suffix.lower() == ".json" for path in files}
    if len(is_json) > 1:
        raise BadInput.at((), "give either Genius's XML files or GeniusWeb's JSON files, not both")
    read = read_web_profiles if True in is_json else _read_xml
    title, clauses, playbooks = read(files, notes.append)
    scenario = {
        "title": title,
        "parties": list(playbooks),
        "clauses": clauses,
        "settings": {"policy": "maxmin"},
        "playbooks": playbooks,
    }
    load(scenario)
    for each in notes:
        note(each)
    return scenario


def _read_xml(
    files: dict[Path, bool], note: OnNote
) -> tuple[str, list[dict[str, Any]], dict[str, Any]]:
    """The title, the clauses and the playbooks."""
    problems = Problems()
    roots = _read_roots(files, note)
    domain, profiles = _domain_and_profiles(roots)
    issues = read_issues(roots[domain], len(profiles), note)
    playbooks = {}
    for party, profile in profiles.items():
        with problems.caught():
            playbooks[party] = read_playbook(profile, issues, note)
    problems.raise_any()
    for each in _left_out(roots.values()):
        note(each)
    return domain.stem, [issue.as_clause() for issue in issues], playbooks


def _files(paths: Paths) -> dict[Path, bool]:
    """Each file once, and whether it was named rather than found in a folder."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        if not path.is_dir():
            found[path.absolute()] = path, True
            continue
        inside = list(path.glob("[!.]*.[xX][mM][lL]")) or list(path.glob("[!.]*.[jJ][sS][oO][nN]"))
        if not inside:
            raise refusal(
                visible(str(path)), None, "the folder holds no .xml file, and no .json file"
            )
        for file in inside:
            found.setdefault(file.absolute(), (file, False))
    return dict(sorted(found.values(), key=lambda each: (each[0].stem, each[0])))


def _read_roots(files: dict[Path, bool], note: OnNote) -> dict[Path, Element]:
    problems = Problems()
    roots = {}
    for path, named in files.items():
        if path.name == _FRONTIER_FILE:
            note(f"{visible(str(path))}: passed over, as it holds results")
            continue
        with problems.caught():
            root = read_elements(path)
            if root.tag == _PROFILE:
                check_linear(root)
            elif root.tag != _DOMAIN:
                cause = f"is neither a domain nor a profile: its root is {quoted(root.tag)}"
                if named:
                    raise root.fault(f"{cause}, not <{_DOMAIN}> or <{_PROFILE}>")
                note(f"{root.file}: passed over, as it {cause}")
                continue
            roots[path] = root
        if len(roots) > MAX_PARTIES + 1:
            raise BadInput.at(
                (), f"too many files: the limit is one domain and {MAX_PARTIES} profiles"
            )
    problems.raise_any()
    return roots


def _domain_and_profiles(roots: dict[Path, Element]) -> tuple[Path, dict[str, Element]]:
    domains = [path for path, root in roots.items() if root.tag == _DOMAIN]
    profiles = [path for path, root in roots.items() if root.tag == _PROFILE]
    problems = Problems()
    if len(domains) != 1:
        cause = f"one domain file (<{_DOMAIN}>) is needed, but {_found(domains)}"
        cause += "; name one of them and its profiles" if domains else ""
        problems.add((), cause)
    if len(profiles) < 2:
        cause = f"two or more profile files (<{_PROFILE}>) are needed, but {_found(profiles)}"
        problems.add((), cause)
    first_use: dict[str, Path] = {}
    for path in profiles:
        first = first_use.setdefault(fold(path.stem), path)
        if first != path:
            cause = f"would give its party the same name as {roots[first].file}; rename one"
            problems.append(Problem((), cause, source=roots[path].file))
    problems.raise_any()
    return domains[0], {path.stem.strip(): roots[path] for path in profiles}


def _found(paths: list[Path]) -> str:
    return f"found {quoted_names(path.name for path in paths)}" if paths else "found none"


def _left_out(roots: Iterable[Element]) -> list[str]:
    members = [member for root in roots for member in root.members()]
    members += [child for member in members if member.tag == "issue" for child in member.children]
    notes = []
    discounts = [member for member in members if member.tag == "discount_factor"]
    if any("value" not in each.attributes or each.number("value") < 1 for each in discounts):
        notes.append("`discount_factor` is left out: in comity a deal loses no value with time")
    if unknown := [member.tag for member in members if member.tag not in _KNOWN_TAGS]:
        notes.append(f"elements with no counterpart are left out: {quoted_names(unknown)}")
    return notes
