"""Writing the journal: numbered entries, each holding the hash of the one before."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from msgspec.json import encode

from comity_contracts.model import VERSION
from comity_contracts.outcome import Outcome
from comity_engine.negotiation.phases import Decision, End
from comity_engine.points.deal import PointDeal


def entry_hash(line: bytes) -> str:
    """Over an entry's bytes as written, without its line end."""
    return sha256(line).hexdigest()


@dataclass(slots=True)
class Chain:
    """The head of one negotiation's journal. Each method gives the next `Entry`, as a line."""

    negotiation: str
    length: int = 0
    head: str = ""
    at: int = 0

    def open(
        self,
        at: int,
        salt: str,
        deal: object,
        agents: Mapping[str, str],
        metadata: Mapping[str, str],
    ) -> bytes:
        """`deal` is ready for JSON. The salt must be unguessable, and so comes from outside."""
        opened = {
            "type": "open",
            "salt": salt,
            "deal": deal,
            "agents": agents,
            "metadata": metadata,
        }
        return self.append(at, opened, None)

    def append(self, at: int, command: object, decision: object) -> bytes:
        """Times never run backward, even if the clock does."""
        self.at = max(self.at, at)
        line = encode(
            {
                "version": VERSION,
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

    def close(self, outcome: Outcome, failure: str | None = None) -> bytes:
        """No later entry vouches for the last, so it holds nothing that cannot be worked out."""
        decision = {"type": "close", "outcome": outcome.model_dump(mode="json")}
        return self.append(self.at, {"type": "resolve", "failure": failure}, decision)


def decision_data(deal: PointDeal, decision: Decision | None) -> dict[str, Any] | None:
    """A `RoundBegun` or a `RoundsEnded`, ready for JSON."""
    if decision is None:
        return None
    if isinstance(decision, End):
        return end_data(decision)
    asks = []
    for party in sorted(decision.asks):
        for ask in decision.asks[party]:
            clause = deal.clauses[ask.clause]
            asks.append(
                {
                    "party": deal.parties.names[party],
                    "clause": clause.id,
                    "reason": ask.reason,
                    "suggested": (clause.value(ask.low), clause.value(ask.high)),
                }
            )
    return {"type": "round", "round": decision.number, "asks": asks}


def end_data(end: End) -> dict[str, Any]:
    return {
        "type": "end",
        "rounds": end.rounds,
        "reason": end.reason,
        "blocked": end.blocked,
        "by": end.by,
    }
