"""Every name that the docs of release 0.1.0 show."""

from pkgutil import resolve_name

import pytest

import comity

TOP = [
    "Agent",
    "Agreement",
    "Ask",
    "BadInput",
    "BusError",
    "Client",
    "Closing",
    "ComityError",
    "Damage",
    "Deal",
    "Invitation",
    "Negotiation",
    "Outcome",
    "Playbook",
    "Query",
    "Range",
    "Refused",
    "Replay",
    "Replayed",
    "Scenario",
    "StrategyError",
    "WhatIf",
    "Withdraw",
    "concede",
    "load",
    "load_deal",
    "load_playbook",
    "negotiate",
    "replay",
]
NAMES = [
    *[f"comity:{name}" for name in TOP],
    "comity.embedded:play",
    *[f"comity.report:{name}" for name in ("Report", "components", "stylesheet")],
    *[f"comity.report:{name}" for name in ("operator_view", "party_view")],
    "comity.report.pages:environment",
    "comity.importers.dealroom:read_dealroom",
    "comity.importers.genius:read_genius",
    "comity.bus.connection:Bus",
    "comity.bus.namespace:wait_for_layout",
    "comity.bus.records:partition_of",
    "comity.bus.settings:BusSettings",
    "comity_contracts.schemas:published",
]


@pytest.mark.parametrize("name", NAMES)
def test_it_still_imports(name):
    assert resolve_name(name) is not None


def test_a_star_import_gives_those_of_the_package():
    assert set(TOP) <= set(comity.__all__)
