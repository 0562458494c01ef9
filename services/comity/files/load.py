"""Deals, playbooks and scenarios from a path, a mapping or a model, checked in full."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from comity.scenario import Scenario
from comity_contracts.deal import Deal
from comity_contracts.model import validate
from comity_contracts.playbook import Playbook
from comity_engine.deal import point_deal
from comity_engine.playbook import point_playbook

Source = str | PathLike[str] | Mapping[str, Any]


def _data(source: object) -> Any:
    if isinstance(source, str | PathLike):
        return yaml.load(Path(source).read_bytes(), yaml.CBaseLoader)
    return source


def load(source: Source | Scenario) -> Scenario:
    """A scenario. Raises `BadInput` with everything that is wrong with it."""
    scenario = source if isinstance(source, Scenario) else validate(Scenario, _data(source))
    scenario.in_points()
    return scenario


def load_deal(source: Source | Deal) -> Deal:
    """A deal. Given a scenario, its playbooks are left behind."""
    data = _data(source)
    if isinstance(data, Scenario) or (isinstance(data, Mapping) and "playbooks" in data):
        return load(data).deal
    deal = validate(Deal, data)
    point_deal(deal)
    return deal


def load_playbook(source: Source | Playbook, deal: Deal | None = None) -> Playbook:
    """One party's playbook, checked against its deal if that is given."""
    playbook = validate(Playbook, _data(source))
    if deal is not None:
        point_playbook(point_deal(deal), playbook)
    return playbook
