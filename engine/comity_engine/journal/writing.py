"""Writing an entry, in any version of the journal. No other file puts a line together.

A hash covers every byte, so what the rules decide is spelled out here field by field, and never
taken from whatever a model holds today. A journal keeps its version until a command needs a later.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from msgspec.json import encode

from comity_contracts.journal import Fail, ResolverFailure, RoundsEnded
from comity_contracts.outcome import Outcome
from comity_contracts.playbook import Playbook
from comity_contracts.versions import JOURNAL_VERSION
from comity_engine.negotiation.commands import (
    PlainCommand,
    PointCommand,
    PointJoin,
    PointProposal,
    PointResolve,
)
from comity_engine.negotiation.phases import Decision, Round
from comity_engine.points.deal import PointDeal

_COMMAND_FIELDS = {
    "set_strategy": ("party", "strategy"),
    "decline": ("party",),
    "withdraw": ("party",),
    "deadline": ("round",),
    "fail": ("cause",),
    "resolve": ("failure",),
}
# Each type or field with the first version that has it.
_LATER_IN_COMMANDS = {"set_strategy": 2, "rules": 2, "strategy": 2}
_END_FIELDS = dict.fromkeys(("type", "rounds", "reason", "blocked", "by"), 1)
_OUTCOME_FIELDS = dict.fromkeys(
    ("negotiation", "status", "reason", "blocked", "by", "rounds", "terms", "proven"), 1
) | {"satisfaction": 1, "clauses": 1}
_CLAUSE_FIELDS = dict.fromkeys(("id", "rule", "converged", "leader", "flipped_to", "stakes"), 1)


def entry_hash(line: bytes) -> str:
    """Over an entry's bytes as written, without its line end."""
    return sha256(line).hexdigest()


def opening_id(first_hash: str) -> str:
    """What tells a negotiation from any other that ever has the same id."""
    return first_hash[:16]


@dataclass(slots=True)
class Chain:
    """The end of one negotiation's journal. Each method gives the next entry, as a line."""

    negotiation: str
    version: int = JOURNAL_VERSION
    length: int = 0
    head: str = ""
    at: int = 0

    @property
    def opening(self) -> str:
        """While the first entry is the only one."""
        return opening_id(self.head)

    def open(
        self, at: int, salt: str, rules: int, deal: object, agents: object, metadata: object
    ) -> bytes:
        """`deal` is ready for JSON. The salt must be unguessable, and so comes from outside."""
        opened = {"type": "open", "salt": salt, "rules": rules}
        return self.append(at, opened | {"deal": deal, "agents": agents, "metadata": metadata})

    def make_room_for(self, command_type: str, fields: Iterable[str]) -> None:
        if self.version < JOURNAL_VERSION:
            for word in _LATER_IN_COMMANDS.keys() & (command_type, *fields):
                self.version = max(self.version, _LATER_IN_COMMANDS[word])

    def step(self, at: int, command: object, deal: PointDeal, decision: Decision | None) -> bytes:
        match decision:
            case Round():
                return self.append(at, command, _round_data(deal, decision))
            case RoundsEnded():
                return self.append(at, command, self._fields(decision, _END_FIELDS))
            case Outcome():
                return self.append(self.at, command, self._close_data(decision))
        return self.append(at, command)

    def fail(self, at: int, command: Fail, end: RoundsEnded) -> bytes:
        """For a coordinator that cannot trust its state machine."""
        return self.append(at, _named_fields(command), self._fields(end, _END_FIELDS))

    def close(self, outcome: Outcome, failure: ResolverFailure | None) -> bytes:
        """No later entry vouches for the last, so it holds nothing that cannot be worked out."""
        return self.append(self.at, _named_fields(PointResolve(failure)), self._close_data(outcome))

    def append(self, at: int, command: object, decision: object = None) -> bytes:
        self.at = max(self.at, at)
        line = encode(
            {
                "version": self.version,
                "negotiation": self.negotiation,
                "number": self.length,
                "previous": self.head or None,
                "at": self.at,
                "command": command,
                "decision": decision,
            }
        )
        self.length += 1
        self.head = entry_hash(line)
        return line

    def _close_data(self, outcome: Outcome) -> dict[str, Any]:
        clauses = [self._fields(clause, _CLAUSE_FIELDS) for clause in outcome.clauses]
        fields = self._fields(outcome, _OUTCOME_FIELDS) | {"clauses": clauses}
        return {"type": "close", "outcome": fields}

    def _fields(self, part: object, since: Mapping[str, int]) -> dict[str, Any]:
        return {name: getattr(part, name) for name in since if since[name] <= self.version}


def command_data(
    deal: PointDeal, command: PointCommand, playbook: Playbook | None = None
) -> dict[str, Any]:
    """Spelled as the deal does. A join needs its `playbook` as the party wrote it."""
    names, built_in = deal.parties.names, {"strategy": "built_in"}
    match command:
        case PointProposal():
            offers = {}
            for index, (low, high) in command.offers.items():
                clause = deal.clauses[index]
                offers[clause.id] = clause.value(low), clause.value(high)
            party = names[command.party]
            data = {"type": "propose", "party": party, "round": command.round, "offers": offers}
            return data | built_in if command.delegated else data
        case PointJoin():
            assert playbook is not None
            data = {"type": "join", "party": names[command.party], "playbook": playbook.as_data()}
            return data | built_in if command.delegates else data
    return _named_fields(command)


def _named_fields(command: PlainCommand | PointResolve) -> dict[str, Any]:
    return {name: getattr(command, name) for name in ("type", *_COMMAND_FIELDS[command.type])}


def _round_data(deal: PointDeal, round: Round) -> dict[str, Any]:
    asks = []
    for party in sorted(round.asks):
        for ask in round.asks[party]:
            clause = deal.clauses[ask.clause]
            asks.append(
                {
                    "party": deal.parties.names[party],
                    "clause": clause.id,
                    "reason": ask.reason,
                    "suggested": (clause.value(ask.low), clause.value(ask.high)),
                }
            )
    return {"type": "round", "round": round.number, "asks": asks}
