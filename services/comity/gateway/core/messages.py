"""The protocol's messages, made again from the journal, for agents and clients that use HTTP.

They are those of an inbox and of `agreements`, without the tickets, which the gateway keeps.
"""

from typing import Any

from msgspec.json import decode

from comity.gateway.core.index import UNAWARDED, Index, SeatRow
from comity.gateway.core.redaction import Access, redacted_message
from comity.gateway.core.stories import Stories
from comity.runtime.tasks import aside_if_large
from comity_contracts.events import ApprovalSettings
from comity_contracts.numbers import number_text
from comity_contracts.outcome import Result
from comity_contracts.versions import WIRE_VERSION

Message = dict[str, Any]

_ASKS_FOR = {"join": "invitation", "proposal": "query", "approval": "draft"}


def inbox_type(row: SeatRow, access: Access) -> str | None:
    """That of the one message which a seat has now. Queries and drafts hold figures."""
    if row.party is None:
        return None
    if row.phase == "closed":
        return "closing"
    return None if access == Access.TERMS and row.owes != "join" else _ASKS_FOR.get(row.owes or "")


class Messages:
    def __init__(self, index: Index, stories: Stories, largest_playbook: int) -> None:
        self._index, self._stories, self._largest_playbook = index, stories, largest_playbook

    async def of(self, row: SeatRow, type: str, access: Access) -> Message:
        return redacted_message(await self._whole(row, type), access)

    async def _whole(self, row: SeatRow, type: str) -> Message:
        common = {"type": type, "version": WIRE_VERSION, "negotiation": row.id}
        common["metadata"] = decode(row.metadata)
        if row.traceparent:
            common["traceparent"] = row.traceparent
        if type == "agreement":
            return common | self._agreement(row) | self._candidates(row)
        async with self._stories.room_for(row):
            if type == "closing":
                return common | await self._closing(row)
            if type == "invitation":
                content = await self._invitation(row)
            elif type == "query":
                content = await self._stories.query(row, row.decided)
            else:
                content = await self._stories.draft(row, row.decided)
        assert row.deadline is not None
        times = {"deadline": row.deadline, "timeout_ms": row.deadline - row.wait_began_at}
        return common | content | times

    async def _invitation(self, row: SeatRow) -> Message:
        deal, _ = await self._stories.deal(row)
        approval = ApprovalSettings(
            approval_timeout=number_text(deal.settings.approval_timeout),
            max_drafts=deal.settings.max_drafts,
        )
        return {
            "party": row.party,
            "deal": await aside_if_large(row.size, deal.as_data),
            "agents": decode(row.agents),
            "tender": bool(row.tender),
            "candidates": decode(row.candidates or b"{}"),
            "playbook_budget_bytes": self._largest_playbook,
            "can_delegate": True,
            "approval": approval.model_dump(),
        }

    def _agreement(self, row: SeatRow) -> Message:
        outcome = self._index.outcome(row)
        return {name: outcome[name] for name in Result.model_fields if name in outcome} | {
            "opening": row.opening,
            "agents": {p: agent for p, agent in decode(row.agents).items() if agent != UNAWARDED},
            "at": row.wait_began_at,
            "journal_hash": outcome["journal_hash"],
            "all_joined": self._index.have_all_joined(row),
        }

    def _candidates(self, row: SeatRow) -> Message:
        return {"candidates": self._index.seen(row, 0).command.candidates} if row.candidates else {}

    async def _closing(self, row: SeatRow) -> Message:
        closing: Message = self._agreement(row) | {"party": row.party, "bids": row.bids}
        if row.status == "agreed":
            closing |= await self._stories.own_figures(row, closing["terms"])
        if row.status == "agreed" and row.all_drafts:
            certificate = await self._stories.certificate(row, closing["terms"])
            closing["certificate"] = certificate.model_dump(mode="json")
        return closing
