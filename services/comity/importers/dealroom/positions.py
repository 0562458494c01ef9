"""An agent playbook's entries as positions."""

from decimal import Decimal
from typing import Any

from comity.importers.dealroom.clauses import OrderedClause, biases
from comity.importers.dealroom.shapes import AgentPlaybook, PlaybookEntry
from comity_contracts.ids import Ids, fold
from comity_contracts.model import validate
from comity_contracts.problems import BadInput, Path, Problems, quoted

Positions = dict[str, dict[str, Any]]


def read_positions(
    playbook: AgentPlaybook, choices: list[OrderedClause], contract_type: str | None
) -> tuple[Positions, list[str]]:
    """The entries by clause, and the clauses with a limit that is no red line in Dealroom.

    Raises `BadInput`.
    """
    own_type = playbook.contractType
    if own_type and contract_type and fold(own_type) != fold(contract_type):
        cause = f"is {quoted(own_type)}, but the clauses are those of {quoted(contract_type)}"
        raise BadInput.at(("contractType",), cause)
    problems = Problems()
    clause_ids = Ids("clause", [choice.id for choice in choices])
    positions: Positions = {}
    unmarked_limits = []
    named: set[int | None] = set()
    for index, fields in enumerate(playbook.entries):
        with problems.caught("entries", index):
            entry = validate(PlaybookEntry, fields)
            clause = clause_ids.index(entry.clauseId, ("clauseId",))
            if clause in named:
                raise BadInput.at(("clauseId",), f"names {quoted(entry.clauseId)} a second time")
            choice = choices[clause]
            positions[choice.id] = position = _position(entry, choice)
            accepted = position.get("acceptable", choice.options)
            if not entry.isRedLine and len(accepted) < len(choice.options):
                unmarked_limits.append(choice.id)
        named.add(clause_ids.find(str(fields.get("clauseId"))))
    for index, choice in enumerate(choices):
        if index not in named and choice.clause.isRequired and len(choice.options) > 1:
            cause = f"lacks the required clause {quoted(choice.id)}"
            problems.add(("entries",), cause)
    problems.raise_any()
    return positions, unmarked_limits


def _position(entry: PlaybookEntry, choice: OrderedClause) -> dict[str, Any]:
    problems = Problems()
    names: dict[Path, str] = {("preferredOptionId",): entry.preferredOptionId}
    for index, name in enumerate(entry.acceptableOptions or []):
        names["acceptableOptions", index] = name
    options = []
    for path, name in names.items():
        with problems.caught():
            options.append(choice.option(name, path))
    problems.raise_any()
    prefer, acceptable = options[0], set(options[1:])
    if prefer not in choice.options:
        cause = "is not available under the governing law; prefer another option"
        raise BadInput.at(("preferredOptionId",), cause, f"{quoted(prefer)} {cause}")
    if acceptable and prefer not in acceptable:
        cause = "lacks the preferred option; add it, or prefer one of these"
        raise BadInput.at(("acceptableOptions",), cause)
    position = {"prefer": prefer, "firmness": 6 - entry.flexibility, "priority": entry.priority}
    if acceptable or entry.isRedLine:
        limits = acceptable or {prefer}
        position["acceptable"] = [name for name in choice.options if name in limits]
    return position


def indifferent_position(choice: OrderedClause, other: dict[str, Any] | None) -> dict[str, Any]:
    """With no entry, a party goes along with the other, or else with the most even option."""
    evenest = min(
        choice.options,
        key=lambda name: max(abs(bias or Decimal(0)) for bias in biases(choice.options[name])),
    )
    return {"prefer": other["prefer"] if other else evenest, "priority": 0}


def blank_position(choice: OrderedClause) -> dict[str, Any]:
    """It has no preference, so it is refused until its owner gives one."""
    options = list(choice.options)
    if len(options) == 1:
        return {"prefer": options[0]}
    return {"prefer": None, "firmness": 3, "priority": 1, "acceptable": options}


def blank_number_position() -> dict[str, Any]:
    return {"prefer": None, "min": None, "max": None, "firmness": 3, "priority": 1}
