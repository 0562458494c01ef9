"""Options that a governing law rules out."""

from comity.importers.dealroom.clauses import OrderedClause
from comity.importers.notes import OnNote, quoted_names
from comity_contracts.ids import Ids, fold
from comity_contracts.problems import BadInput, quoted


def governing_law(
    choices: list[OrderedClause], asked: str | None, named: list[str | None]
) -> str | None:
    """The law that was asked for, or else the one that the playbooks name. Raises `BadInput`."""
    if asked is not None:
        options = (option for choice in choices for option in choice.options.values())
        known = list({law: None for option in options for law in option.jurisdictionConfig or {}})
        if _ruled_out(choices, None):
            Ids("law", known).index(asked, ())
        return asked
    laws = [law for law in named if law]
    if len(laws) > 1 and _ruled_out(choices, laws[0]) != _ruled_out(choices, laws[1]):
        cause = f"has other options under each of the playbooks' laws, {quoted_names(laws)}"
        raise BadInput.at((), f"{cause}; choose one with --law")
    return laws[0] if laws else None


def apply_law(choices: list[OrderedClause], law: str | None, note: OnNote) -> None:
    """Removes the options that the law rules out. Raises `BadInput`."""
    unavailable = _ruled_out(choices, law)
    if not unavailable:
        return
    names = quoted_names(f"{choices[index].id}.{name}" for index, name in unavailable)
    if law is None:
        note(f"some laws rule out {names}; all are kept unless you name the law with --law")
        return
    for index, name in unavailable:
        del choices[index].options[name]
    if not any(choice.options for choice in choices):
        raise BadInput.at((), f"has no option that is available under {quoted(law)}")
    note(f"left out, as not available under {quoted(law)}: {names}")


def _ruled_out(choices: list[OrderedClause], law: str | None) -> list[tuple[int, str]]:
    """By clause index and option id. With no law, those that any law rules out."""
    return [
        (index, name)
        for index, choice in enumerate(choices)
        for name, option in choice.options.items()
        if any(
            not terms.available and (law is None or fold(each) == fold(law))
            for each, terms in (option.jurisdictionConfig or {}).items()
        )
    ]
