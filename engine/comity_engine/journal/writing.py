"""Writing an entry, in any version of the journal. No other file puts a line together.

A hash covers every byte, so what the rules decide is spelled out here field by field, and never
taken from whatever a model holds today. A journal keeps its version until a command needs a later.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from msgspec.json import encode

from comity_contracts.journal import Fail, RoundsEnded
from comity_contracts.outcome import Outcome, ResolverFailure
from comity_contracts.playbook import Playbook
from comity_contracts.versions import JOURNAL_VERSION
from comity_engine.negotiation.commands import (
    PlainCommand,
    PointCommand,
    PointCounter,
    PointDrafted,
    PointJoin,
    PointProposal,
    PointResolve,
)
from comity_engine.negotiation.drafts import PointDraft
from comity_engine.negotiation.phases import Decision
from comity_engine.negotiation.rounds import Round
from comity_engine.points.deal import PointDeal

_COMMAND_FIELDS = {
    "set_strategy": ("party", "strategy"),
    "decline": ("party",),
    "accept": ("party", "draft"),
    "reject": ("party", "draft"),
    "hold": ("party", "draft"),
    "cancel": (),
    "extend": ("seconds", "id"),
    "withdraw": ("party",),
    "deadline": ("round",),
    "fail": ("cause",),
    "resolve": ("failure",),
}
_FIELDS_IF_SET = {
    "decline": ("reason", "candidate"),
    "accept": ("signature", "credential", "candidate"),
    **dict.fromkeys(("withdraw", "reject", "hold"), ("candidate",)),
}
# Each type or field with the first version that has it.
_LATER_IN_COMMANDS = dict.fromkeys(
    ("set_strategy", "rules", "strategy", "opener", "approval", "reason", "cancel", "extend"), 2
)
_END_FIELDS = "type", "rounds", "reason", "blocked", "by"
_OUTCOME_FIELDS = (
    *("negotiation", "status", "reason", "blocked", "by", "rounds", "terms", "proven"),
    "satisfaction",
)
_CLAUSE_FIELDS = "id", "rule", "converged", "leader", "flipped_to", "stakes"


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
        self,
        at: int,
        salt: str,
        rules: int,
        deal: object,
        agents: object,
        metadata: object,
        opener: str | None = None,
        candidates: object = None,
        joins: object = None,
    ) -> bytes:
        """`deal` is ready for JSON. The salt must be unguessable, and so comes from outside."""
        opened: dict[str, object] = {"type": "open", "salt": salt, "rules": rules}
        opened |= {"deal": deal, "agents": agents, "metadata": metadata}
        later = {"opener": opener, "candidates": candidates, "joins": joins}
        return self.append(at, opened | {name: value for name, value in later.items() if value})

    def make_room_for(self, command_type: str, fields: Iterable[str]) -> None:
        if self.version < JOURNAL_VERSION:
            for word in _LATER_IN_COMMANDS.keys() & (command_type, *fields):
                self.version = max(self.version, _LATER_IN_COMMANDS[word])

    def step(self, at: int, command: object, deal: PointDeal, decision: Decision | None) -> bytes:
        match decision:
            case Round():
                return self.append(at, command, _round_data(deal, decision))
            case RoundsEnded():
                return self.append(at, command, _end_data(decision))
            case PointDraft():
                return self.append(at, command, _draft_data(deal, decision))
            case Outcome():
                return self.append(self.at, command, _close_data(decision))
        return self.append(at, command)

    def fail(self, at: int, command: Fail, end: RoundsEnded) -> bytes:
        """For a coordinator that cannot trust its state machine."""
        return self.append(at, _named_fields(command), _end_data(end))

    def close(self, outcome: Outcome, failure: ResolverFailure | None) -> bytes:
        """No later entry vouches for the last, so it holds nothing that cannot be worked out."""
        return self.append(self.at, _named_fields(PointResolve(failure)), _close_data(outcome))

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
            data |= built_in if command.delegates else {}
            return data | _fields(
                command, (), if_set=("approval", "candidate", "secret_digest", "nonce")
            )
        case PointCounter(reopen=reopen):
            return _fields(command, ("type", "party", "draft"), ("candidate", "nonce")) | {
                "playbook": command.written.as_data(),
                "reopen": None if reopen is None else [deal.clauses[each].id for each in reopen],
            }
        case PointDrafted():
            return _fields(command, ("type", "failure")) | {
                "outcome": _outcome_data(command.outcome)
            }
    return _named_fields(command)


def _named_fields(command: PlainCommand | PointResolve) -> dict[str, Any]:
    names = "type", *_COMMAND_FIELDS[command.type]
    return _fields(command, names, _FIELDS_IF_SET.get(command.type, ()))


def _fields(part: object, names: Iterable[str], if_set: Iterable[str] = ()) -> dict[str, Any]:
    """A later field is written only `if_set`, so that older entries keep their hashes."""
    fields = {name: getattr(part, name) for name in names}
    for name in if_set:
        if (value := getattr(part, name)) is not None:
            fields[name] = value
    return fields


def _end_data(end: RoundsEnded) -> dict[str, Any]:
    return _fields(end, _END_FIELDS, if_set=("decline_reason",))


def _outcome_data(outcome: Outcome) -> dict[str, Any]:
    clauses = [_fields(clause, _CLAUSE_FIELDS) for clause in outcome.clauses]
    if_set = "decline_reason", "winner", "bids", "last_award"
    return _fields(outcome, _OUTCOME_FIELDS, if_set) | {"clauses": clauses}


def _close_data(outcome: Outcome) -> dict[str, Any]:
    return {"type": "close", "outcome": _outcome_data(outcome)}


def _draft_data(deal: PointDeal, draft: PointDraft) -> dict[str, Any]:
    asked = [deal.parties.names[party] for party in draft.asked]
    which = {"type": "draft", "number": draft.number, "repeats": draft.repeats}
    award = {"winner": draft.outcome.winner, "total": draft.total} if draft.total else {}
    return which | {"terms": draft.outcome.terms, "asked": asked} | award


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
