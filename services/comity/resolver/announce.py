"""The records that close a negotiation. Each is an event of the contracts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.json import encode

from comity.bus.records import Outgoing
from comity.processor.stage import Context
from comity_contracts.events import Handback, Handover
from comity_contracts.names import is_guest
from comity_contracts.versions import WIRE_VERSION
from comity_engine import Chain, Conclusion, result_for

_NEAREST_FIRST_REASON = {
    "requirements": "walk_away",
    "no_bid": "walk_away",
    "not_awarded": "declined",
    "rejected": "withdrawn",
    "cancelled": "withdrawn",
}
"""An agent is answered in the words that it spoke, and those of 0.1.0 refuse any other."""


class ClosingRecords(NamedTuple):
    entry: Outgoing
    agreement: Outgoing
    to_parties: list[Outgoing]
    to_other_candidates: list[Outgoing]
    """For those that have not won."""


def closing_records(
    context: Context, handover: Handover, conclusion: Conclusion, trace: str | None
) -> ClosingRecords:
    outbox, topics = context.outbox, context.topics
    key, opening = handover.negotiation.encode(), handover.opening
    end = handover.journal_length, handover.journal_hash, handover.at
    chain = Chain(handover.negotiation, handover.journal_version, *end)
    line = chain.close(conclusion.outcome, conclusion.failure)
    outcome = conclusion.outcome
    context_fields = {
        "version": WIRE_VERSION,
        "metadata": handover.metadata,
        "opening": opening,
        "at": max(handover.at, context.now()),
        "journal_hash": chain.head,
    }
    agreement = {
        "type": "agreement",
        **outcome.public(),
        **context_fields,
        "agents": _agents(handover, outcome.winner or outcome.last_award),
        "all_joined": handover.all_joined,
    }
    entry_id, agreement_id = f"{opening}-{handover.journal_length}", f"{opening}-agreement"
    published = agreement | ({"candidates": handover.candidates} if handover.candidates else {})
    records = ClosingRecords(
        outbox.event(topics.journal, key, "entry", entry_id, line, trace),
        outbox.event(topics.agreements, key, "agreement", agreement_id, encode(published), trace),
        to_parties=[],
        to_other_candidates=[],
    )
    parties = _agents(handover, outcome.winner).values()
    for agent, closing in _closings(handover, conclusion, agreement, context_fields):
        if is_guest(agent):  # a gateway has all the rest from the journal
            closing = {"type": "closing", "negotiation": handover.negotiation, "agent": agent}
        id, value = f"{opening}-closing-{agent}", encode(closing)
        closings = records.to_parties if agent in parties else records.to_other_candidates
        closings.append(outbox.for_agent(agent, key, "closing", id, value, trace))
    return records


def _closings(
    handover: Handover,
    conclusion: Conclusion,
    agreement: dict[str, Any],
    context_fields: dict[str, Any],
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with the agent that it is for."""
    outcome, shared = conclusion.outcome, agreement | {"type": "closing"}
    if handover.certificate and not conclusion.failure:
        shared["certificate"] = Raw(handover.certificate.model_dump_json())
    for party, agent in handover.agents.items():
        closing = shared | {"party": party, **conclusion.figures.get(party, {})}
        if outcome.bids is not None:
            closing["bids"] = len(outcome.bids)
        yield agent, _in_words_it_knows(closing, party not in handover.on_first_reasons)
    for party, by_name in handover.candidates.items():
        result = outcome.public() | {"last_award": outcome.last_award}
        for name, agent in by_name.items():
            if told := result_for(name, result):
                closing = {"type": "closing", **told, **context_fields}
            else:
                closing = shared | conclusion.figures.get(party, {})
            has_joined = bool(handover.all_joined) and name in handover.joined_candidates
            closing |= {"party": party, "agents": _agents(handover, name), "all_joined": has_joined}
            yield agent, _in_words_it_knows(closing, handover.joined_candidates.get(name, True))


def _agents(handover: Handover, candidate: str | None) -> dict[str, str]:
    if candidate is None:
        return handover.agents
    return handover.agents | {party: each[candidate] for party, each in handover.candidates.items()}


def _in_words_it_knows(closing: dict[str, Any], knows_all: bool) -> dict[str, Any]:
    reason = closing["reason"]
    return closing if knows_all else closing | {"reason": _NEAREST_FIRST_REASON.get(reason, reason)}


def handback(
    context: Context, handover: Handover, trace: str | None, draft: Conclusion | None = None
) -> Outgoing:
    id, opening = handover.negotiation, handover.opening
    event = Handback(
        negotiation=id,
        metadata=handover.metadata,
        opening=opening,
        draft=handover.draft,
        outcome=draft.outcome if draft else None,
        failure=draft.failure if draft else None,
    )
    topic, value = context.topics.handbacks, event.model_dump_json().encode()
    event_id = f"{opening}-handback-{handover.journal_length}"
    return context.outbox.event(topic, id.encode(), "handback", event_id, value, trace)
