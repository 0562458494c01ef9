"""Who is Dealroom's party A, and who party B. Biases hang on it."""

import re
from collections.abc import Mapping, Sequence

from comity.files.read import FilePath
from comity.importers.notes import OnNote, quoted_names
from comity_contracts.ids import Ids, fold
from comity_contracts.problems import BadInput, quoted

Sides = dict[str, FilePath | None]
"""Party A and then party B, each with its playbook's file."""

_DEFAULT_NAMES = ("party-a", "party-b")
_SIDES = {"a": 0, "partya": 0, "initiator": 0, "b": 1, "partyb": 1, "respondent": 1}


def sides_of(parties: Sequence[str] | None, files: Mapping[str, FilePath], note: OnNote) -> Sides:
    """Raises `BadInput`."""
    names = [name.strip() for name in parties or _names_from(list(files), note)]
    if isinstance(parties, str) or len(names) != 2:
        raise BadInput.at(
            ("parties",), f"needs two names, A's and B's, and has {quoted_names(names)}"
        )
    ids = Ids("party", names)
    if clashes := ids.clashes(("parties",)):
        raise BadInput(clashes)
    sides: Sides = dict.fromkeys(names)
    for name, path in files.items():
        side = _side(name) if ids.find(name) is None else None
        party = names[ids.index(name, ("playbooks",)) if side is None else side]
        if sides[party] is not None:
            raise BadInput.at(("playbooks",), f"{quoted(party)} has two playbooks")
        sides[party] = path
    return sides


def _side(name: str) -> int | None:
    return _SIDES.get(re.sub(r"[-_ ]", "", fold(name)))


def _names_from(owners: list[str], note: OnNote) -> list[str]:
    """An owner takes the side that its name spells, or else the first that is free."""
    if len(owners) > 2:
        return owners
    by_side = {side: name for name in owners if (side := _side(name)) is not None}
    for name in owners:
        if _side(name) is None:
            side = 1 if 0 in by_side else 0
            by_side[side] = name
            note(f"{quoted(name)} is taken as Dealroom's party {'AB'[side]}; see --parties")
    return [by_side.get(side, default) for side, default in enumerate(_DEFAULT_NAMES)]
