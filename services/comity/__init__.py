"""An event-driven negotiation engine on Apache Kafka."""

from typing import TYPE_CHECKING

from comity.runtime.lazy_names import load_on_first_use

if TYPE_CHECKING:
    from comity.agent.agent import Agent as Agent
    from comity.audit.api import replay as replay
    from comity.audit.damage import Damage as Damage
    from comity.audit.results import Replay as Replay
    from comity.audit.results import Replayed as Replayed
    from comity.client.client import Client as Client
    from comity.client.client import Negotiation as Negotiation
    from comity.embedded import negotiate as negotiate
    from comity.errors import BadInput as BadInput
    from comity.errors import BusError as BusError
    from comity.errors import ComityError as ComityError
    from comity.errors import Refused as Refused
    from comity.errors import StrategyError as StrategyError
    from comity.files.load import load as load
    from comity.files.load import load_deal as load_deal
    from comity.files.load import load_playbook as load_playbook
    from comity.files.scenario import Scenario as Scenario
    from comity_contracts.deal import Deal as Deal
    from comity_contracts.events import Agreement as Agreement
    from comity_contracts.events import Closing as Closing
    from comity_contracts.events import Invitation as Invitation
    from comity_contracts.outcome import Outcome as Outcome
    from comity_contracts.playbook import Playbook as Playbook
    from comity_contracts.query import Ask as Ask
    from comity_contracts.query import Query as Query
    from comity_contracts.query import Range as Range
    from comity_contracts.strategy import Withdraw as Withdraw
    from comity_contracts.strategy import concede as concede
    from comity_engine import WhatIf as WhatIf

_NAMES = {
    "comity.agent.agent": ["Agent"],
    "comity.embedded": ["negotiate"],
    "comity.audit.api": ["replay"],
    "comity.audit.damage": ["Damage"],
    "comity.audit.results": ["Replay", "Replayed"],
    "comity.client.client": ["Client", "Negotiation"],
    "comity.errors": ["BadInput", "BusError", "ComityError", "Refused", "StrategyError"],
    "comity.files.load": ["load", "load_deal", "load_playbook"],
    "comity.files.scenario": ["Scenario"],
    "comity_contracts.strategy": ["Withdraw", "concede"],
    "comity_contracts.deal": ["Deal"],
    "comity_contracts.events": ["Agreement", "Closing", "Invitation"],
    "comity_contracts.outcome": ["Outcome"],
    "comity_contracts.playbook": ["Playbook"],
    "comity_contracts.query": ["Ask", "Query", "Range"],
    "comity_engine": ["WhatIf"],
}
load_on_first_use(__name__, _NAMES)
