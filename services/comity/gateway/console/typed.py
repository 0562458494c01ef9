"""A playbook as a form sends it. Each faulty field gets its cause at once, in the form's words."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from comity.files.ambiguity import require_clear_playbook
from comity_contracts.deal import Deal
from comity_contracts.limits import MAX_CLAUSES
from comity_contracts.model import Model, validate
from comity_contracts.playbook import Playbook, Position
from comity_contracts.problems import BadInput, Path, Problem, Problems
from comity_engine import Date, Number, PointDeal, point_playbook


class TypedPlaybook(Model):
    """Nothing in it is checked yet, and its figures are the text that was typed."""

    walk_away: Any = None
    require: Any = None
    positions: dict[str, Any] = Field(max_length=MAX_CLAUSES)


def checked_playbook(deal: Deal, points: PointDeal, typed: TypedPlaybook) -> Playbook:
    """Raises `BadInput`. One fault can hide another, so it is set aside and the rest checked."""
    positions = {
        clause: dict(fields) if isinstance(fields, dict) else {"prefer": fields}
        for clause, fields in typed.positions.items()
    }
    data = dict(typed) | {"positions": positions}
    faults = Problems()
    with faults.caught():
        validate(Playbook, data | {"positions": {}})
    for clause, fields in positions.items():
        with faults.caught("positions", clause):
            validate(Position, fields)
    found, set_aside = list(faults), set[Path]()
    while True:
        for fault in found:
            set_aside |= _set_aside(data, fault.path)
        playbook, latest = validate(Playbook, data), Problems()
        with latest.caught():
            require_clear_playbook(deal, playbook)
            point_playbook(points, playbook)
        found = [each for each in latest if each.path[:3] not in set_aside]
        if not found:
            break
        faults += found
    if faults:
        raise BadInput([each for fault in faults for each in _as_shown(points, positions, fault)])
    return playbook


def _set_aside(data: dict[str, Any], path: Path) -> set[Path]:
    """Gives the places whose later faults would only follow from this one."""
    match path:
        case "positions", clause, field, *_:
            data["positions"][clause].pop(field, None)
            if field == "scores":
                return {path[:3], ("positions", clause, "prefer")}
        case "walk_away" | "require" as field, *_:
            data[field] = None
    return {path[:3]}


def _as_shown(deal: PointDeal, positions: dict[str, Any], fault: Problem) -> Iterator[Problem]:
    cause = fault.private_cause or fault.cause
    match fault.path:
        case "positions", str(id), *field if (index := deal.clause_ids.find(id)) is not None:
            line = deal.clauses[index]
        case _:
            yield fault
            return
    if not isinstance(line, Number):
        if field == ["acceptable"]:
            cause = "Leave at least one option that you could accept"
        elif "needs every option" in cause:
            cause = "Give every option a score"
        elif "own limits" in cause:
            cause = "Your first choice is marked Never"
    elif not field and "leave no point" in cause:
        yield from _empty_limits(line, positions[id], fault.path)
        return
    else:
        first = "earlier" if isinstance(line, Date) else "lower"
        cause = cause.replace("must have the lower end", f"A range must have the {first} end")
        cause = cause.replace("the party's own limits", "your own red lines")
        cause = cause.replace("on the clause's grid", "one of the clause's steps")
    yield Problem(fault.path, fault.cause, cause)


def _empty_limits(line: Number, fields: dict[str, Any], path: Path) -> Iterator[Problem]:
    """Which red line is to blame, if the two leave no term."""
    ends = {
        field: line.neighbours(str(fields[field]), ())
        for field in ("min", "max")
        if fields.get(field) is not None
    }
    causes = {}
    if "min" in ends and ends["min"][1] > line.last:
        causes["min"] = f"This leaves nothing of the clause, which ends at {line.value(line.last)}"
    if "max" in ends and ends["max"][0] < 0:
        causes["max"] = f"This leaves nothing of the clause, which starts at {line.value(0)}"
    if not causes and ends["min"] == ends["max"]:
        causes = dict.fromkeys(ends, "None of the clause's steps lies between your red lines")
    elif not causes and isinstance(line, Date):
        causes = {"min": "This is after your latest date", "max": "This is before your earliest"}
    elif not causes:
        causes = {"min": "This is above your maximum", "max": "This is below your minimum"}
    return (Problem((*path, field), cause) for field, cause in causes.items())
