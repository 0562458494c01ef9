"""Deals, playbooks and scenarios from a path, a mapping or a model, checked in full."""

from collections.abc import Iterator, Mapping, Set
from decimal import Decimal
from itertools import islice
from os import PathLike, fspath
from typing import Any, TypeVar

from pydantic import ValidationError

from comity.files.ambiguity import ambiguities
from comity.files.document import Document, refusal
from comity.files.read import FilePath, read_document, read_lines
from comity.files.scenario import Scenario
from comity_contracts.deal import Deal
from comity_contracts.limits import MAX_CANDIDATES, MAX_CLAUSES, MAX_PARTIES
from comity_contracts.model import validate
from comity_contracts.playbook import Playbook
from comity_contracts.problems import MAX_PROBLEMS, BadInput, Path, Problem, visible
from comity_engine import PointDeal, point_deal, point_playbook

Source = str | PathLike[str] | Mapping[str, Any]

M = TypeVar("M", Scenario, Deal, Playbook)


def load(source: Source | Scenario) -> Scenario:
    """A scenario. Raises `BadInput` with everything that is wrong with it."""
    if isinstance(source, Scenario):
        if source.is_as_checked():
            return source
        source = source.model_dump(warnings=False)  # plain data may stand in for its parts
    scenario = _checked(Scenario, _document(source))
    scenario.mark_checked()
    return scenario


def load_deal(source: Source | Deal) -> Deal:
    """A deal. Given a scenario, its playbooks are left behind."""
    loaded = load_deal_or_scenario(source)
    return loaded.deal if isinstance(loaded, Scenario) else loaded


def load_deal_or_scenario(source: Source | Deal) -> Deal | Scenario:
    if isinstance(source, Scenario):
        return load(source)
    document = _document(source)
    if _model_of(document) is Scenario:
        return _checked(Scenario, document)
    return _checked(Deal, document)


def load_playbook(source: Source | Playbook, deal: Deal | None = None) -> Playbook:
    """One party's playbook, checked against its deal if that is given."""
    if deal is None:
        return _checked(Playbook, _document(source))
    ids = {option.id for clause in deal.clauses for option in clause.options or ()}
    return _checked(Playbook, _document(source, ids), deal)


def load_any(path: FilePath) -> Scenario | Deal | Playbook:
    """Whichever of the three a file holds."""
    document = _document(path)
    model = _model_of(document)
    if model is Playbook:
        return _checked(Playbook, document)
    return _checked(Scenario, document) if model is Scenario else _checked(Deal, document)


def read_scenarios(path: FilePath) -> Iterator[tuple[int, Scenario | BadInput]]:
    """A batch, line by line: the line's number, with its scenario or what is wrong with it."""
    number = 0
    for number, line in read_lines(path):
        try:
            result = line if isinstance(line, BadInput) else _checked(Scenario, line)
        except BadInput as error:
            result = error
        yield number, result
    if not number:
        raise refusal(visible(fspath(path)), None, "is empty")


def _document(source: object, ids: Set[str] = frozenset()) -> Document:
    if isinstance(source, str | PathLike):
        return read_document(source, ids)
    return Document(dict(source) if isinstance(source, Mapping) else source)


def _model_of(document: Document) -> type[Scenario | Deal | Playbook] | None:
    fields = document.data if isinstance(document.data, dict) else {}
    if "playbooks" in fields or "candidates" in fields:
        return Scenario
    return Deal if "clauses" in fields else Playbook if "positions" in fields else None


def _checked(model: type[M], document: Document, deal: Deal | None = None) -> M:
    points = None if deal is None else point_deal(deal)
    ambiguous: list[Problem] = []
    if isinstance(document.data, dict):
        document.data.pop("$schema", None)  # how a JSON file names its schema to an editor
        if oversized := _oversized(document.data):
            raise document.refusal(oversized)
    try:
        checked = model.model_validate(document.data)
        ambiguous = _ambiguous(checked, document, deal)
        if isinstance(checked, Scenario):
            checked.in_points()
        elif isinstance(checked, Deal):
            point_deal(checked)
        elif points is not None:
            point_playbook(points, checked)
    except BadInput as error:
        found = list(error.problems)
    except ValidationError:
        found = []
    else:
        if document.slips or ambiguous:
            raise document.refusal(ambiguous)
        return checked
    # What else is wrong with such a part most likely follows from the wrong reading.
    parts = {each.path[:-1] if isinstance(each.path[-1], str) else each.path for each in ambiguous}
    others: list[Problem] = _problems(model, document, points, found)
    others = [each for each in others if parts.isdisjoint((each.path, each.path[:-1]))]
    raise document.refusal([*ambiguous, *others])


def _ambiguous(checked: Deal | Playbook, document: Document, deal: Deal | None) -> list[Problem]:
    found = ambiguities(checked, deal, is_typed=document.line_of is not None)
    as_text = (each for each in found if not _is_decimal(document.data, each.path))
    return list(islice(as_text, MAX_PROBLEMS))


def _is_decimal(part: object, path: Path) -> bool:
    """Whether a program gave a `Decimal` there, which means one thing however it prints."""
    for step in path:
        if isinstance(part, Mapping):
            part = part.get(step)
        elif isinstance(part, list | tuple) and isinstance(step, int):
            part = part[step]
    ends = part if isinstance(part, list | tuple) else [part]
    return isinstance(path[-1], str) and all(isinstance(each, Decimal | int) for each in ends)


def _oversized(data: dict[str, object]) -> list[Problem]:
    """Looked at first, so that a file past a limit is refused before all its parts are checked."""
    limits = {"parties": MAX_PARTIES, "clauses": MAX_CLAUSES, "playbooks": MAX_PARTIES}
    parts: list[tuple[Path, object, int]] = [((f,), data.get(f), n) for f, n in limits.items()]
    if isinstance(candidates := data.get("candidates"), dict):
        parts += [(("candidates", p), each, MAX_CANDIDATES) for p, each in candidates.items()]
    return [
        Problem(path, f"has {len(part)} entries, and the limit is {limit}")
        for path, part, limit in parts
        if isinstance(part, list | dict) and len(part) > limit
    ]


def _problems(
    model: type[M], document: Document, deal: PointDeal | None, found: list[Problem]
) -> list[Problem]:
    """All faults of a document, of which the engine has `found` some."""
    from comity.files.diagnosis import problems_of

    data: object = document.data
    held = _model_of(document)
    if data is None:
        return [Problem((), "is empty")]
    if not isinstance(data, dict):
        fields = "`positions`" if model is Playbook else "`parties` and `clauses`"
        return [Problem((), f"a {model.__name__.lower()} must be a mapping, with {fields}"), *found]
    if data.keys() >= {"negotiation", "previous", "command"}:
        return [Problem((), "is an entry of a log, which `comity replay` reads")]
    if held is not None and (held is Playbook) != (model is Playbook):
        return [Problem((), f"is a {held.__name__.lower()}, not a {model.__name__.lower()}")]
    if len(found) == MAX_PROBLEMS:
        return found
    problems = list(dict.fromkeys([*found, *problems_of(model, data, deal)]))
    if not problems:
        try:
            validate(model, data)
        except BadInput as error:
            return list(error.problems)
    return problems or [Problem((), "holds an iterator that can be read only once; use a list")]
