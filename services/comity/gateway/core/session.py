"""All that one caller can do. Routes and pages reach negotiations through nothing else."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Any, Literal, TypeVar

from comity.bus.assign_agents import assign_agents
from comity.bus.records import valid_traceparent
from comity.errors import BadInput, Refused
from comity.gateway.core.index import ListedStatus, SeatRow
from comity.gateway.core.listings import Listing, Listings, cursor, owed_by_caller
from comity.gateway.core.lookup import Lookup, in_time
from comity.gateway.core.messages import Message, inbox_type
from comity.gateway.core.openings import players_of
from comity.gateway.core.redaction import Access, access_of, redacted, sees_rounds
from comity.gateway.core.responses import may_manage, summary
from comity.gateway.core.service import Gateway
from comity.gateway.core.shapes import (
    Bookmark,
    Caller,
    Counts,
    Detail,
    DraftAnswer,
    Extending,
    Joining,
    MandateUse,
    Opening,
    Page,
    Proposal,
)
from comity.gateway.core.tokens import SCRAPER, Grant
from comity.report.views import NegotiationView
from comity.runtime import tracing
from comity.runtime.logs import get_logger
from comity_contracts.certificate import Certificate
from comity_contracts.history import DraftAnswerKind
from comity_contracts.names import LINK_SECRET_HEADER, is_guest, require_negotiation_id
from comity_contracts.problems import quoted

log = get_logger("comity.gateway")

T = TypeVar("T")
_Send = Callable[[SeatRow], Awaitable[None]]


class CallerSession:
    def __init__(self, gateway: Gateway, grant: Grant, traceparent: str | None = None) -> None:
        if grant.agent == SCRAPER:
            raise Refused("forbidden", "this token reads the metrics, and nothing else")
        self.caller = Caller(agent=grant.agent, operator=grant.agent is None, opener=grant.opener)
        self.caller.mandate = True if grant.mandate else None
        self.caller.negotiation, self.caller.mediator = grant.negotiation, gateway.settings.operator
        self._gateway, self._grant, self._replica = gateway, grant, gateway.replica
        self._reader, self._lookup = grant.reader, Lookup(gateway, grant)
        self._trace = valid_traceparent(traceparent)
        self.answers_drafts = grant.mandate is None or grant.mandate.may_accept

    def public_mandate(self) -> dict[str, Any] | None:
        return self._grant.mandate.public_part() if self._grant.mandate else None

    async def page(
        self,
        *,
        status: ListedStatus | None = None,
        waiting: bool = False,
        agent: str | None = None,
        metadata: str | None = None,
        after: str | None = None,
        limit: int = 50,
        search: str = "",
        wait_s: float = 0,
    ) -> Page:
        """`metadata` is `KEY=VALUE`, and `after` is the `next` of the page before.

        A page that would be empty is held back for up to `wait_s`, until it is not.
        """
        if agent not in (None, self._reader) and not self.caller.operator:
            raise Refused("forbidden", "only the operator lists another agent's negotiations")
        reader, (key, _, value) = agent or self._reader, (metadata or "").partition("=")
        note = (key, value) if metadata else None

        async def look() -> Listing:
            listings = await self._listings(reader)
            return await listings.find(status, waiting, note, search, after, limit)

        poll = self._gateway.streams.poll
        found = await poll(self._grant, ("reader", reader), wait_s, look, lambda now: now.rows)
        return Page(
            negotiations=list(map(summary, found.rows)),
            counts=Counts.model_validate(dict.fromkeys(Counts.model_fields, 0) | {**found.counts}),
            next=cursor(found.rows[-1]) if found.has_older and found.rows else None,
        )

    async def listings(self) -> Listings:
        """For the console, which lists campaigns apart."""
        return await self._listings(self._reader, no_campaigns=True)

    async def _listings(self, reader: str, *, no_campaigns: bool = False) -> Listings:
        await self._gateway.scopes.judge_all(self._grant)
        return Listings(
            self._replica.index,
            reader,
            no_campaigns=no_campaigns,
            answers_drafts=self.answers_drafts,
            mandate=self._grant.id if self.caller.mandate else None,
        )

    async def next_turn(self, id: str, wait_s: float) -> Detail:
        """Once the caller owes a move there, or it has closed, or the time is up."""
        return await self.detail_once(id, wait_s, lambda now: now.owes or now.phase == "closed")

    async def detail_once(
        self, id: str, wait_s: float, is_due: Callable[[SeatRow], object]
    ) -> Detail:
        row = await self._lookup.find(id)

        async def latest() -> SeatRow:
            now = self._replica.index.row(row.reader, row.serial)
            return owed_by_caller(now, self.answers_drafts)

        poll = self._gateway.streams.poll
        return await self._detail(await poll(self._grant, row.opening, wait_s, latest, is_due))

    async def detail(self, id: str) -> Detail:
        return await self._detail(await self._lookup.find(id))

    async def view(self, id: str) -> NegotiationView:
        self._require_no_mandate("see a view, which shows the playbook")
        row = await self._lookup.find(id)
        if not self.caller.operator:
            _require_party(row)
        if access_of(self._grant, row) < Access.PLAYBOOK:
            raise _needs_secret("see a view, which shows the playbook")
        return await self._gateway.stories.view(row)

    def has_view(self, detail: Detail) -> bool:
        if self.caller.negotiation is not None:
            return detail.playbook is not None
        return self.caller.operator or (detail.party is not None and not self.caller.mandate)

    async def certificate(self, id: str) -> Certificate:
        return await self._gateway.responses.certificate(
            await self._lookup.latest_unless_closed(id)
        )

    async def contract(self, id: str, render: Callable[[Certificate], T]) -> T:
        return await self._gateway.responses.contract(
            await self._lookup.latest_unless_closed(id), render
        )

    def stream_slot(self) -> AbstractContextManager[None]:
        return self._gateway.streams.slot(self._grant)

    async def events_of(self, id: str, last_id: str | None) -> AsyncIterator[bytes] | None:
        return self._gateway.streams.of_one(self._grant, await self._lookup.find(id), last_id)

    async def events(self, last_id: str | None) -> AsyncIterator[bytes]:
        if last_id not in (None, "", "0"):  # it may come from an instance that is ahead of this one
            async with in_time(self._gateway):
                await self._replica.catch_up_on_all()
        return self._gateway.streams.of_all(self._grant, self._reader, last_id)

    async def feed(self, last_id: str | None, *, is_inbox: bool) -> AsyncIterator[bytes]:
        """The caller's inbox, or its agreements."""
        if is_inbox:
            self._require_agent()
        async with in_time(self._gateway):
            await self._replica.catch_up_on_all()
        return self._gateway.feeds.of(self._grant, last_id, is_inbox=is_inbox)

    async def message(self, id: str) -> Message | None:
        row = await self._lookup.latest_unless_closed(id)
        type = inbox_type(row, access := access_of(self._grant, row))
        return await self._gateway.messages.of(row, type, access) if type else None

    async def agreement(self, id: str) -> Message | None:
        if (row := await self._lookup.latest_unless_closed(id)).phase != "closed":
            return None
        return await self._gateway.messages.of(row, "agreement", access_of(self._grant, row))

    async def bookmark(self) -> Bookmark:
        self._require_agent()
        async with in_time(self._gateway):
            await self._replica.catch_up_on_bookmarks()
        now = Bookmark(last_event_id=self._gateway.streams.id_of_now(self._reader), owed=[])
        return self._replica.bookmarks.of(self._grant) or now

    async def save_bookmark(self, bookmark: Bookmark) -> None:
        self._require_agent()
        record = self._replica.bookmarks.record(self._grant, bookmark)
        async with in_time(self._gateway):
            await self._gateway.commands.producer.send(record)

    async def mandate_use(self) -> MandateUse:
        if not self.caller.mandate:
            raise Refused("unknown", "this token is tied to no mandate")
        async with in_time(self._gateway):
            return MandateUse(used=await self._gateway.mandates.why_used(self._grant))

    def require_opener(self) -> None:
        self._require_no_mandate("open negotiations")
        self.require_no_link("open negotiations")
        if not self.caller.opener:
            cause = "this token may not open negotiations; `comity token NAME --opener` issues one"
            raise Refused("forbidden", f"{cause} that may")

    async def open(self, id: str, opening: Opening) -> tuple[Detail, bool]:
        """The negotiation, and whether it is new."""
        self.require_opener()
        require_negotiation_id(id)
        with tracing.span("gateway open", self._trace, kind="SERVER", negotiation=id):
            return await self._open(id, opening)

    async def _open(self, id: str, opening: Opening) -> tuple[Detail, bool]:
        _, agents = await asyncio.to_thread(
            assign_agents, opening.deal, opening.agents, opening.candidates
        )
        players = players_of(opening, agents)
        is_among_guests = all(map(is_guest, players.values()))
        if not (self.caller.operator or self._reader in agents.values() or is_among_guests):
            cause = "may open only negotiations that it plays in, or that only guests do"
            raise Refused("forbidden", f"{quoted(self._reader)} {cause}; name it in `agents`")
        openings = self._gateway.openings
        async with in_time(self._gateway):
            if await openings.is_repeat(self._reader, id, opening, agents):
                return await self.detail(id), False
            await openings.require_known(self._reader, players)
            accepted = await self._gateway.opener.open(
                opening.deal,
                id=id,
                agents=agents,
                candidates=opening.candidates,
                metadata=opening.metadata,
                traceparent=tracing.current() or self._trace,
                opener=self._grant.agent,
                timeout=2 * self._gateway.settings.gateway_write_timeout,
            )
            which = accepted.receipt.opening
            if accepted.receipt.state != "new":
                await openings.require_not_erased(id, which)
            row = await self._replica.notifier.until(
                which, lambda: self._replica.index.find(self._reader, id, which)
            )
            if accepted.receipt.state == "new":
                await self._gateway.commands.hold_invitations(row.opening)
        return await self._written(row, "open"), accepted.receipt.state == "new"

    async def join(self, id: str, joining: Joining) -> Detail:
        if joining.playbook or joining.strategy == "manual":
            self._require_no_mandate("join with a playbook or a strategy of its own")
        return await self._play(id, "join", lambda row: self._join(row, joining))

    async def _join(self, row: SeatRow, joining: Joining) -> None:
        if not self.caller.mandate:
            await self._gateway.commands.join(row, joining, self._grant.secret_digest, self._trace)
            return
        playbook = await self._gateway.mandates.admit(self._grant, row)
        approval = joining.approval or not self.answers_drafts
        joining = joining.model_copy(update={"playbook": playbook, "approval": approval})
        try:
            await self._gateway.commands.join(row, joining, None, self._trace)
        except BadInput:  # its text would quote the playbook
            raise Refused("conflict", "the mandate's playbook does not fit this deal") from None

    async def propose(self, id: str, proposal: Proposal) -> Detail:
        self._require_no_mandate("answer a round")

        async def send(row: SeatRow) -> None:
            if not sees_rounds(access_of(self._grant, row), row):
                raise _needs_secret("answer a round")
            await self._gateway.commands.propose(row, proposal, self._trace)

        return await self._play(id, "propose", send)

    async def leave(
        self, id: str, type: Literal["decline", "withdraw"] | None = None, reason: str | None = None
    ) -> Detail:
        """With no `type`, it declines unless it has joined. Only a decline has a `reason`."""

        async def send(row: SeatRow) -> None:
            if row.draft:
                self._require_answers_drafts()
            how = type or ("decline" if row.joined is None else "withdraw")
            said = reason if how == "decline" else None
            await self._gateway.commands.leave(row, how, said, self._trace)

        return await self._play(id, type or "leave", send)

    async def answer_draft(self, id: str, type: DraftAnswerKind, body: DraftAnswer) -> Detail:
        self._require_answers_drafts()
        if type == "counter":
            self._require_no_mandate("counter")

        async def send(row: SeatRow) -> None:
            access, credential = access_of(self._grant, row), self._grant.credential
            if type == "counter" and access == Access.TERMS:  # whoever has the secret would read it
                raise _needs_secret("counter")
            await self._gateway.commands.answer_draft(
                *(row, type, body, credential, self._trace),
                may_know_playbook=access == Access.PLAYBOOK,
            )

        return await self._play(id, type, send)

    async def cancel(self, id: str) -> Detail:
        return await self._manage(id, "cancel", self._gateway.opener_commands.cancel)

    async def extend(self, id: str, extending: Extending) -> Detail:
        send = self._gateway.opener_commands.extend
        return await self._manage(id, "extend", lambda row: send(row, extending))

    async def issue_link(self, id: str, guest: str) -> str:
        """Its URL. The guest's earlier link, if any, stops working."""
        async with in_time(self._gateway):
            row = await self._managed(id, "issue links for")
            url = await self._gateway.links.issue(row, guest)
        log.info("link issued", negotiation=row.id, token=self._grant.id)
        return url

    async def revoke_link(self, id: str, guest: str) -> None:
        async with in_time(self._gateway):
            row = await self._managed(id, "revoke links for")
            await self._gateway.links.revoke(row, guest)
        log.info("link revoked", negotiation=row.id, token=self._grant.id)

    def require_no_link(self, action: str) -> None:
        if self.caller.negotiation is not None:
            raise Refused("forbidden", f"a link is good for one seat, and may not {action}")

    def _require_agent(self) -> None:
        if self.caller.operator:
            raise Refused("forbidden", "the operator plays no party; use that agent's token")

    async def _play(self, id: str, type: str, send: _Send) -> Detail:
        self._require_agent()
        async with in_time(self._gateway):
            _require_party(row := await self._lookup.latest(id))
            with self._span(type, row):
                if self.caller.mandate:
                    await self._gateway.mandates.require_own(self._grant, row)
                await send(row)
        return await self._written(row, type)

    async def _manage(self, id: str, type: str, send: _Send) -> Detail:
        async with in_time(self._gateway):
            with self._span(type, row := await self._managed(id, type)):
                await send(row)
        return await self._written(row, type)

    def _span(self, command: str, row: SeatRow) -> tracing.Span:
        """It is in the negotiation's trace, whichever the caller is in."""
        return tracing.span(
            f"gateway {command}",
            row.traceparent or self._trace,
            kind="SERVER",
            link=self._trace,
            negotiation=row.id,
            party=row.party,
            candidate=row.candidate,
        )

    async def _managed(self, id: str, action: str) -> SeatRow:
        self._require_no_mandate(f"{action} a negotiation")
        if not may_manage(row := await self._lookup.latest(id)):
            raise Refused("forbidden", f"only its opener and the operator may {action} it")
        return row

    async def _written(self, row: SeatRow, command: str) -> Detail:
        log.info("accepted", command=command, negotiation=row.id, token=self._grant.id)
        latest = self._replica.index.row(row.reader, row.serial)
        return await self._detail(latest)

    async def _detail(self, row: SeatRow) -> Detail:
        detail = await self._gateway.responses.detail(owed_by_caller(row, self.answers_drafts))
        detail.opener = self._grant.inviter or detail.opener
        return redacted(detail, access_of(self._grant, row))

    def _require_answers_drafts(self) -> None:
        if not self.answers_drafts:
            cause = "this token's mandate has no `may_accept: true`"
            raise Refused("forbidden", f"{cause}, so a draft waits for its owner")

    def _require_no_mandate(self, action: str) -> None:
        if self.caller.mandate:
            raise Refused("forbidden", f"this token is tied to a mandate, so it may not {action}")


def _needs_secret(action: str) -> Refused:
    way_out = f"that takes the {LINK_SECRET_HEADER} which the join came with"
    return Refused("forbidden", f"a link alone may not {action}; {way_out}")


def _require_party(row: SeatRow) -> None:
    if row.party is None:
        raise Refused("forbidden", f"you opened {quoted(row.id)}, and play no party in it")
