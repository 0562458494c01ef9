"""An event-driven negotiation engine on Apache Kafka."""

from typing import TYPE_CHECKING

from comity.runtime.lazy_names import load_on_first_use

if TYPE_CHECKING:
    from comity.agent.agent import Agent as Agent
    from comity.audit.api import replay as replay
    from comity.audit.damage import Damage as Damage
    from comity.audit.findings import Finding as Finding
    from comity.audit.results import Difference as Difference
    from comity.audit.results import Replay as Replay
    from comity.audit.results import Replayed as Replayed
    from comity.audit.results import Shift as Shift
    from comity.audit.state import Offer as Offer
    from comity.audit.state import State as State
    from comity.client.client import Client as Client
    from comity.client.client import Negotiation as Negotiation
    from comity.consent.verification import Verification as Verification
    from comity.consent.verification import verify as verify
    from comity.embedded.api import negotiate as negotiate
    from comity.embedded.api import negotiate_async as negotiate_async
    from comity.embedded.satisfaction import satisfaction as satisfaction
    from comity.errors import BadInput as BadInput
    from comity.errors import BusError as BusError
    from comity.errors import ComityError as ComityError
    from comity.errors import Refused as Refused
    from comity.errors import StrategyError as StrategyError
    from comity.files.load import load as load
    from comity.files.load import load_deal as load_deal
    from comity.files.load import load_playbook as load_playbook
    from comity.files.scenario import Scenario as Scenario
    from comity_contracts.approval import HOLD as HOLD
    from comity_contracts.approval import Approve as Approve
    from comity_contracts.approval import Counter as Counter
    from comity_contracts.approval import Draft as Draft
    from comity_contracts.approval import Hold as Hold
    from comity_contracts.approval import OwnTerms as OwnTerms
    from comity_contracts.certificate import Certificate as Certificate
    from comity_contracts.certificate import Consent as Consent
    from comity_contracts.deal import Clause as Clause
    from comity_contracts.deal import Deal as Deal
    from comity_contracts.deal import Option as Option
    from comity_contracts.deal import Settings as Settings
    from comity_contracts.events import Agreement as Agreement
    from comity_contracts.events import ApprovalSettings as ApprovalSettings
    from comity_contracts.events import Closing as Closing
    from comity_contracts.events import Invitation as Invitation
    from comity_contracts.events import Receipt as Receipt
    from comity_contracts.history import AnswerGiven as AnswerGiven
    from comity_contracts.history import AskSent as AskSent
    from comity_contracts.history import DeadlineMissed as DeadlineMissed
    from comity_contracts.history import DraftAnswered as DraftAnswered
    from comity_contracts.history import DraftSent as DraftSent
    from comity_contracts.history import History as History
    from comity_contracts.history import PartyLeft as PartyLeft
    from comity_contracts.outcome import ClauseOutcome as ClauseOutcome
    from comity_contracts.outcome import Outcome as Outcome
    from comity_contracts.playbook import Playbook as Playbook
    from comity_contracts.playbook import Position as Position
    from comity_contracts.problems import Problem as Problem
    from comity_contracts.query import Ask as Ask
    from comity_contracts.query import ChoiceAsk as ChoiceAsk
    from comity_contracts.query import DateAsk as DateAsk
    from comity_contracts.query import NumberAsk as NumberAsk
    from comity_contracts.query import OwnPosition as OwnPosition
    from comity_contracts.query import Query as Query
    from comity_contracts.query import Range as Range
    from comity_contracts.requirement import Conditional as Conditional
    from comity_contracts.strategy import Answer as Answer
    from comity_contracts.strategy import Strategy as Strategy
    from comity_contracts.strategy import Withdraw as Withdraw
    from comity_contracts.strategy import concede as concede
    from comity_engine import Story as Story
    from comity_engine import WhatIf as WhatIf

__version__ = "0.1.0"

_NAMES = {
    "comity.agent.agent": ["Agent"],
    "comity.audit.api": ["replay"],
    "comity.audit.damage": ["Damage"],
    "comity.audit.findings": ["Finding"],
    "comity.audit.results": ["Difference", "Replay", "Replayed", "Shift"],
    "comity.audit.state": ["Offer", "State"],
    "comity.client.client": ["Client", "Negotiation"],
    "comity.consent.verification": ["Verification", "verify"],
    "comity.embedded.api": ["negotiate", "negotiate_async"],
    "comity.embedded.satisfaction": ["satisfaction"],
    "comity.errors": ["BadInput", "BusError", "ComityError", "Refused", "StrategyError"],
    "comity.files.load": ["load", "load_deal", "load_playbook"],
    "comity.files.scenario": ["Scenario"],
    "comity_contracts.approval": ["HOLD", "Approve", "Counter", "Draft", "Hold", "OwnTerms"],
    "comity_contracts.certificate": ["Certificate", "Consent"],
    "comity_contracts.deal": ["Clause", "Deal", "Option", "Settings"],
    "comity_contracts.events": [
        "Agreement",
        "ApprovalSettings",
        "Closing",
        "Invitation",
        "Receipt",
    ],
    "comity_contracts.history": [
        "AnswerGiven",
        "AskSent",
        "DeadlineMissed",
        "DraftAnswered",
        "DraftSent",
        "History",
        "PartyLeft",
    ],
    "comity_contracts.outcome": ["ClauseOutcome", "Outcome"],
    "comity_contracts.playbook": ["Playbook", "Position"],
    "comity_contracts.problems": ["Problem"],
    "comity_contracts.query": [
        "Ask",
        "ChoiceAsk",
        "DateAsk",
        "NumberAsk",
        "OwnPosition",
        "Query",
        "Range",
    ],
    "comity_contracts.requirement": ["Conditional"],
    "comity_contracts.strategy": ["Answer", "Strategy", "Withdraw", "concede"],
    "comity_engine": ["Story", "WhatIf"],
}
load_on_first_use(__name__, _NAMES)
