"""A template's clauses as ordered choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeVar

from comity.importers.dealroom.shapes import Biases, Template, TemplateClause, TemplateOption
from comity.importers.dealroom.wording import Texts
from comity.importers.notes import OnNote
from comity_contracts.ids import Ids
from comity_contracts.limits import MAX_TEMPLATE_OPTIONS
from comity_contracts.model import validate
from comity_contracts.problems import BadInput, Path, Problem, Problems, quoted

P = TypeVar("P", TemplateClause, TemplateOption)


@dataclass(slots=True)
class OrderedClause:
    clause: TemplateClause
    options: dict[str, TemplateOption]
    """By their ids in the deal, in order, without those that the governing law rules out."""
    names: Ids
    """The ids of all options, in the file's order."""
    long_names: Ids
    """Dealroom's `id` of each."""

    @property
    def id(self) -> str:
        return self.clause.id.strip()

    def option(self, name: str, path: Path) -> str:
        """The id in the deal of the option with this `code` or `id`. Raises `BadInput`."""
        index = self.long_names.find(name) if self.names.find(name) is None else None
        return self.names.names[self.names.index(name, path) if index is None else index]

    def as_clause(self, parties: Sequence[str], wording: Texts) -> dict[str, Any]:
        options = []
        for name, option in self.options.items():
            texts = wording.of(
                label=option.label, description=option.plainDescription, text=option.legalText
            )
            sides = zip(parties, biases(option), strict=True)
            bias = {party: each for party, each in sides if each is not None}
            options.append({"id": name, **texts, **({"bias": bias} if bias else {})})
        texts = wording.of(label=self.clause.title, description=self.clause.plainDescription)
        return {"id": self.id, **texts, "options": options}


def biases(option: TemplateOption) -> list[Decimal | None]:
    """Party A's and party B's."""
    return [nested if flat is None else flat for flat, nested in _both_spellings(option)]


def _both_spellings(option: TemplateOption) -> list[tuple[Decimal | None, Decimal | None]]:
    nested = option.bias or Biases()
    return [(option.biasPartyA, nested.partyA), (option.biasPartyB, nested.partyB)]


def read_choices(template: Template, note: OnNote) -> list[OrderedClause]:
    """Raises `BadInput`."""
    problems = Problems()
    clauses = _parts(TemplateClause, template.clauses, ("clauses",), problems)
    total = sum(len(clause.options) for clause in clauses.values())
    if total > MAX_TEMPLATE_OPTIONS:
        cause = f"has {total:,} options in all, and the limit is {MAX_TEMPLATE_OPTIONS:,}"
        raise BadInput([*problems, Problem(("clauses",), cause)])
    choices = {}
    for index, clause in clauses.items():
        path = "clauses", index, "options"
        options = _parts(TemplateOption, clause.options, path, problems)
        if len(options) == len(clause.options):
            choices[index] = _choice(clause, list(options.values()), path, problems, note)
    if len(clauses) < len(template.clauses):
        raise BadInput(problems)
    problems += Ids("clause", [clause.id for clause in clauses.values()]).clashes(("clauses",))
    order = _order(list(clauses.values()), ("clauses",), problems)
    problems.raise_any()
    return [choices[index] for index in order]


def _parts(model: type[P], given: list[Any], path: Path, problems: Problems) -> dict[int, P]:
    """Those of the right shape, by index."""
    parts = {}
    for index, fields in enumerate(given):
        with problems.caught(*path, index):
            parts[index] = validate(model, fields)
    return parts


def _choice(
    clause: TemplateClause,
    options: list[TemplateOption],
    path: Path,
    problems: Problems,
    note: OnNote,
) -> OrderedClause:
    long_names = Ids("option", [(each.id or each.code or "").strip() for each in options])
    names = Ids("option", [(each.code or each.id or "").strip() for each in options])
    if names.clashes(path):
        names = long_names
        problems.add_all(names.clashes(path))
        note(f"codes repeat in {quoted(clause.id)}, so its options go by their `id`")
    for index, option in enumerate(options):
        if any(len(set(pair) - {None}) > 1 for pair in _both_spellings(option)):
            cause = "contradicts `biasPartyA` or `biasPartyB`"
            problems.add((*path, index, "bias"), cause)
    orders = [option.order for option in options if option.order is not None]
    if len(set(orders)) < len(orders):
        note(f"options of {quoted(clause.id)} share an `order`, and keep the file's among them")
    ordered = {names.names[index]: options[index] for index in _order(options, path, problems)}
    return OrderedClause(clause, ordered, names, long_names)


def _order(
    parts: Sequence[TemplateClause | TemplateOption], path: Path, problems: Problems
) -> list[int]:
    lacking = [index for index, part in enumerate(parts) if part.order is None]
    if len(lacking) < len(parts):
        cause = "lacks the `order` that the others have"
        problems.add_all(Problem((*path, index), cause) for index in lacking)
    return sorted(range(len(parts)), key=lambda index: parts[index].order or 0)
