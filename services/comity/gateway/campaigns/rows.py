"""A sheet's row, and the deal and playbook that follow from it."""

from hashlib import sha256
from typing import Any

import msgspec

from comity.files.load import load_deal, load_playbook
from comity.gateway.campaigns.cells import Cell
from comity_contracts.deal import Deal
from comity_contracts.ids import Ids, as_seen
from comity_contracts.model import validate
from comity_contracts.playbook import Playbook
from comity_engine import own_satisfaction, point_deal, point_playbook


class Overrides(msgspec.Struct, omit_defaults=True):
    """What a row has in place of the files' values, by clause and field."""

    clauses: dict[str, dict[str, Any]] = {}
    positions: dict[str, dict[str, Any]] = {}
    walk_away: str | None = None

    def __repr__(self) -> str:
        return "Overrides(<sealed>)"


class Row(msgspec.Struct, tag="row"):
    name: str
    cells: dict[str, Cell]
    """By heading, all but the name."""
    overrides: Overrides

    def __repr__(self) -> str:
        return f"Row({self.name!r})"

    def filled_cells(self) -> dict[str, str]:
        return {heading: cell.text for heading, cell in self.cells.items() if cell.text}


def row_key(name: str) -> str:
    """The same for names that look the same, wherever in the sheet they stand."""
    return sha256(as_seen(name).encode(errors="replace")).hexdigest()[:20]


class Template:
    """The deal and the playbook of a campaign's files. Its methods raise `BadInput`."""

    def __init__(self, deal: Deal, playbook: Playbook) -> None:
        self.deal, self.playbook = deal, playbook
        self._deal, self._playbook = deal.as_data(), playbook.as_data()
        ids = Ids("clause", [clause.id for clause in deal.clauses])
        positions = ids.all_indexed(self._playbook["positions"], ("positions",))
        self._positions = {ids.names[index]: each for index, each in positions.items()}

    def deal_data(self, overrides: Overrides) -> dict[str, Any]:
        clauses = [each | overrides.clauses.get(each["id"], {}) for each in self._deal["clauses"]]
        return self._deal | {"clauses": clauses}

    def playbook_data(self, overrides: Overrides) -> dict[str, Any]:
        changed = overrides.positions
        positions = {id: each | changed.get(id, {}) for id, each in self._positions.items()}
        walk_away = {"walk_away": overrides.walk_away} if overrides.walk_away else {}
        return self._playbook | {"positions": positions} | walk_away

    def check(self, overrides: Overrides) -> None:
        if overrides != Overrides():
            deal = load_deal(self.deal_data(overrides)) if overrides.clauses else self.deal
            load_playbook(self.playbook_data(overrides), deal)

    def satisfaction(self, overrides: Overrides, party: str, terms: dict[str, str]) -> float:
        """The party is bound by the row's playbook, which therefore never changes."""
        own_deal = validate(Deal, self.deal_data(overrides)) if overrides.clauses else self.deal
        deal, index = point_deal(own_deal), self.deal.parties.index(party)
        playbook = point_playbook(deal, validate(Playbook, self.playbook_data(overrides)))
        return own_satisfaction(deal, playbook, terms, [index])[index]
