"""A template as a deal, and with playbooks as a scenario."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from comity.files.document import Document
from comity.files.load import load, load_deal
from comity.files.read import FilePath, read_document
from comity.importers.dealroom.clauses import OrderedClause, read_choices
from comity.importers.dealroom.laws import apply_law, governing_law
from comity.importers.dealroom.parameters import NumberClause, mark_blanks, read_numbers
from comity.importers.dealroom.parties import Sides, sides_of
from comity.importers.dealroom.positions import (
    Positions,
    blank_number_position,
    blank_position,
    indifferent_position,
    read_positions,
)
from comity.importers.dealroom.shapes import AgentPlaybook, Parameter, Parameters, Part, Template
from comity.importers.dealroom.wording import Texts
from comity.importers.notes import OnNote, quoted_names, warn
from comity_contracts.ids import Ids
from comity_contracts.model import validate
from comity_contracts.problems import BadInput, Problems, quoted


def read_dealroom(
    path: FilePath,
    *,
    playbooks: Mapping[str, FilePath] | None = None,
    parties: Sequence[str] | None = None,
    language: str | None = None,
    law: str | None = None,
    ranges: Mapping[str, str] | None = None,
    blank_playbooks: bool = False,
    note: OnNote = warn,
) -> dict[str, Any]:
    """A deal from a `clauses.json`; with `playbooks` or `blank_playbooks`, a scenario.

    `parties` names Dealroom's party A and party B. A party with no playbook gets a blank one,
    which does not run until it is filled in. `ranges` makes clauses of parameters in the
    `parameters.json` beside the template, as in `{"fee": "40..60/0.01"}`. `note` is told of
    everything that has no exact counterpart. Raises `BadInput`.
    """
    notes: list[str] = []
    sides = sides_of(parties, playbooks or {}, notes.append)
    document = read_document(path)
    with document.located():
        template = validate(Template, document.data)
        choices = read_choices(template, notes.append)
    given = _read_playbooks(sides)
    left_out = _left_out(document, template, choices, given)
    with document.located():
        laws = [playbook.governingLaw for _, playbook in given.values()]
        apply_law(choices, governing_law(choices, law, laws), notes.append)
    positions = _read_positions(given, choices, template, notes.append)
    choices = _negotiated(choices, positions, notes.append)
    parameters = _read_parameters(Path(path).with_name("parameters.json")) if ranges else []
    numbers = read_numbers(parameters, ranges or {}, [choice.id for choice in choices])
    with document.located():
        wording = Texts(language)
        deal: dict[str, Any] = {
            **wording.of(title=template.displayName, description=template.description),
            "parties": list(sides),
            "clauses": [choice.as_clause(list(sides), wording) for choice in choices],
        }
        deal["clauses"] += [number.as_clause(wording) for number in numbers]
        mark_blanks(deal["clauses"], parameters, numbers, notes.append)
        wording.check(notes.append)
        load_deal(deal)
    if given or blank_playbooks:
        deal["playbooks"] = _playbooks(sides, choices, positions, notes.append)
        _add_blank_positions(deal["playbooks"], numbers, notes.append)
    if len(given) == len(sides) and not numbers:
        load(deal)
    for each in notes + left_out:
        note(each)
    return deal


def _read_parameters(path: FilePath) -> list[Parameter]:
    document = read_document(path)
    with document.located():
        parameters = validate(Parameters, document.data).parameters
        if clashes := Ids("parameter", [each.id for each in parameters]).clashes(("parameters",)):
            raise BadInput(clashes)
    return parameters


_Given = dict[str, tuple[Document, AgentPlaybook]]


def _read_playbooks(sides: Sides) -> _Given:
    problems = Problems()
    given = {}
    for party, path in sides.items():
        if path is None:
            continue
        with problems.caught():
            document = read_document(path).unwrapped("playbook")  # as Dealroom's API replies
            with document.located():
                given[party] = document, validate(AgentPlaybook, document.data)
    problems.raise_any()
    return given


def _read_positions(
    given: _Given, choices: list[OrderedClause], template: Template, note: OnNote
) -> dict[str, Positions]:
    problems = Problems()
    positions = {}
    for party, (document, playbook) in given.items():
        try:
            positions[party], unmarked = read_positions(playbook, choices, template.contractType)
        except BadInput as error:
            problems += document.refusal(error.problems).problems
            continue
        if unmarked:
            change = "`acceptableOptions` is taken as a red line, though `isRedLine` is not set"
            note(f"{document.name}: {change}, for {quoted_names(unmarked)}")
    problems.raise_any()
    return positions


def _negotiated(
    choices: list[OrderedClause], positions: dict[str, Positions], note: OnNote
) -> list[OrderedClause]:
    """As in Dealroom, an optional clause that neither party asks for is no part of the deal."""
    unasked = [
        choice.id
        for choice in choices
        if not choice.clause.isRequired
        and sum(choice.id not in each for each in positions.values()) == 2
    ]
    if unasked:
        note(f"left out, as optional and in neither playbook: {quoted_names(unasked)}")
    return [choice for choice in choices if choice.options and choice.id not in unasked]


def _playbooks(
    sides: Sides, choices: list[OrderedClause], positions: dict[str, Positions], note: OnNote
) -> dict[str, Any]:
    playbooks = {}
    for party, other in zip(sides, reversed(sides), strict=True):
        if party not in positions:
            note(f"the playbook of {quoted(party)} is blank; fill in each `prefer`")
            playbooks[party] = {"positions": {each.id: blank_position(each) for each in choices}}
            continue
        own, others = positions[party], positions.get(other, {})
        if lacking := [each.id for each in choices if each.id not in own]:
            note(f"{quoted(party)} has no entry, and so priority 0, for {quoted_names(lacking)}")
        playbooks[party] = {
            "positions": {
                each.id: own.get(each.id) or indifferent_position(each, others.get(each.id))
                for each in choices
            }
        }
    return playbooks


def _add_blank_positions(
    playbooks: dict[str, Any], numbers: list[NumberClause], note: OnNote
) -> None:
    """A Dealroom playbook says nothing of parameters."""
    for playbook in playbooks.values():
        playbook["positions"] |= {number.id: blank_number_position() for number in numbers}
    if numbers:
        names = quoted_names(number.id for number in numbers)
        note(f"fill in each party's `prefer`, and its `min` or `max`, for {names}")


def _left_out(
    document: Document, template: Template, choices: list[OrderedClause], given: _Given
) -> list[str]:
    options = [option for choice in choices for option in choice.options.values()]
    clauses = [choice.clause for choice in choices]
    terms = [each for option in options for each in (option.jurisdictionConfig or {}).values()]
    fields = {document.name: _extra_fields([template, *clauses, *options, *terms])}
    for source, playbook in given.values():
        fields[source.name] = _extra_fields([playbook])
        if any(entry.get("notes") for entry in playbook.entries):
            fields[source.name].append("notes")
    return [
        f"{name}: fields with no counterpart are left out: {quoted_names(names)}"
        for name, names in fields.items()
        if names
    ]


def _extra_fields(parts: list[Part]) -> list[str]:
    return [name for part in parts for name in part.model_extra or ()]
