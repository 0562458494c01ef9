"""An event-driven negotiation engine on Apache Kafka."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from comity.agent.agent import Agent as Agent
    from comity.api import negotiate as negotiate
    from comity.audit.api import Damage as Damage
    from comity.audit.api import Replay as Replay
    from comity.audit.api import Replayed as Replayed
    from comity.audit.api import WhatIf as WhatIf
    from comity.audit.api import replay as replay
    from comity.client.client import Client as Client
    from comity.client.client import Negotiation as Negotiation
    from comity.errors import BadInput as BadInput
    from comity.errors import BusError as BusError
    from comity.errors import ComityError as ComityError
    from comity.errors import Refused as Refused
    from comity.errors import StrategyError as StrategyError
    from comity.files.load import load as load
    from comity.files.load import load_deal as load_deal
    from comity.files.load import load_playbook as load_playbook
    from comity.scenario import Scenario as Scenario
    from comity.strategy import Withdraw as Withdraw
    from comity.strategy import concede as concede
    from comity_contracts.deal import Deal as Deal
    from comity_contracts.events import Agreement as Agreement
    from comity_contracts.events import Closing as Closing
    from comity_contracts.events import Invitation as Invitation
    from comity_contracts.outcome import Outcome as Outcome
    from comity_contracts.playbook import Playbook as Playbook
    from comity_contracts.query import Ask as Ask
    from comity_contracts.query import Query as Query
    from comity_contracts.query import Range as Range

# Each name loads on first use, so that a command pays only for the parts that it runs.
_NAMES = {
    "comity.agent.agent": ["Agent"],
    "comity.api": ["negotiate"],
    "comity.audit.api": ["Damage", "Replay", "Replayed", "WhatIf", "replay"],
    "comity.client.client": ["Client", "Negotiation"],
    "comity.errors": ["BadInput", "BusError", "ComityError", "Refused", "StrategyError"],
    "comity.files.load": ["load", "load_deal", "load_playbook"],
    "comity.scenario": ["Scenario"],
    "comity.strategy": ["Withdraw", "concede"],
    "comity_contracts.deal": ["Deal"],
    "comity_contracts.events": ["Agreement", "Closing", "Invitation"],
    "comity_contracts.outcome": ["Outcome"],
    "comity_contracts.playbook": ["Playbook"],
    "comity_contracts.query": ["Ask", "Query", "Range"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'comity' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_MODULES[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__
