"""Invitations and drafts that wait for a party, as the journal has them.

A wait begins with one entry. A reminder writes none, and nor does a refused answer. Entries hold
playbooks and terms, so nothing leaves here but the fields of `Wait`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal

from aiokafka import TopicPartition
from msgspec import Struct

from comity.bus.connection import Bus
from comity.bus.reading import read_backward
from comity.bus.records import Incoming
from comity.errors import BadInput
from comity_contracts.deal import deadline_for
from comity_engine import Outline

FirstEntry = Callable[[Incoming, str], Awaitable[bytes | None]]
"""Given a later entry and its opening, the negotiation's first, unless that has been erased."""


class Wait(Struct, kw_only=True, omit_defaults=True):
    type: Literal["invitation", "draft"]
    negotiation: str
    opening: str
    title: str | None
    metadata: dict[str, str]
    agents: dict[str, str]
    waiting_for: list[str]
    draft: int | None
    deadline: int
    tender: bool = False
    candidates: dict[str, list[str]] = {}
    """Of a tender's invitation: by party, their agents."""


def kind_of_wait(record: Incoming) -> Literal["invitation", "draft"] | None:
    """It is asked of every entry, so it decodes next to none."""
    if _entry_id(record).endswith("-0"):
        return "invitation"
    if record.value and b'"asked"' in record.value:
        try:
            decision = Outline.read(record.value).decision
        except BadInput:
            return "draft"  # so that it becomes a dead letter
        if decision and decision.type == "draft":
            return "draft"
    return None


async def wait_begun_by(
    record: Incoming, first_entry: FirstEntry, agent: str | None = None
) -> Wait:
    """For an entry that has a `kind_of_wait`, as one `agent` may know it. Raises `BadInput`."""
    first = entry = Outline.read(record.value or b"")
    if draft := entry.decision:
        if not (line := await first_entry(record, _entry_id(record).partition("-")[0])):
            raise BadInput.at((), "the negotiation's first entry has been erased from the journal")
        first = Outline.read(line)
    opened = first.command
    if opened.deal is None:
        raise BadInput.at((), "the negotiation's first entry has no deal")
    agents, candidates = dict(opened.agents), {}
    number = (draft.total or draft.number) if draft else None
    for party, by_name in opened.candidates.items():
        if draft:
            agents[party] = by_name[draft.winner or ""]
            number = draft.number if agent == agents[party] else number
        elif agent and agent in by_name.values():
            agents[party] = agent
        else:
            candidates[party] = list(by_name.values())
    asked = draft.asked if draft else [p for p in (*agents, *candidates) if p not in opened.joins]
    return Wait(
        type="draft" if draft else "invitation",
        negotiation=entry.negotiation,
        opening=first.opening,
        title=opened.deal.title,
        metadata=opened.metadata,
        agents=agents,
        waiting_for=[party for party in asked if agent in (None, agents.get(party))],
        draft=number,
        tender=bool(opened.candidates),
        candidates=candidates,
        deadline=deadline_for(draft.phase if draft else "joining", entry.at, opened.deal.settings),
    )


def search_of_journal(bus: Bus) -> FirstEntry:
    """Reads back from the later entry, for one negotiation at a time."""
    turn = asyncio.Lock()

    async def search(later: Incoming, opening: str) -> bytes | None:
        partition = TopicPartition(later.topic, later.partition)
        async with turn, bus.scanner() as scanner:
            async for records in read_backward(scanner, partition, later.offset):
                for record in records:
                    if record.key == later.key and _entry_id(record) == f"{opening}-0":
                        return record.value
        return None

    return search


def _entry_id(record: Incoming) -> str:
    return (dict(record.headers).get("ce_id") or b"").decode(errors="replace")
