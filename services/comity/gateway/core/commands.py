"""A party's commands. Each returns once the journal shows it, and at once if it already does."""

import asyncio
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.json import decode, encode

from comity.bus.commands import Ticket, command_record, reminder_record
from comity.bus.connection import PASSING_FAULTS
from comity.bus.records import Outgoing, partition_of
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics
from comity.errors import BadInput, BusError, Refused
from comity.files.ambiguity import require_clear_offers, require_clear_playbook
from comity.gateway.core.index import SeatRow
from comity.gateway.core.indexer import playbook_digest
from comity.gateway.core.replica import MARKER_LAG_S, Replica
from comity.gateway.core.seats import JoinedSeat
from comity.gateway.core.shapes import Acceptance, Countering, DraftAnswer, Joining, Proposal
from comity.gateway.core.stories import Stories
from comity.runtime import tracing
from comity.runtime.logs import get_logger
from comity.runtime.tasks import aside_if_large
from comity_contracts.deal import Deal
from comity_contracts.events import Refusal
from comity_contracts.history import DraftAnswerKind
from comity_contracts.playbook import Playbook
from comity_contracts.problems import inside, quoted
from comity_engine import PointDeal, canonical, point_playbook

log = get_logger("comity.gateway")

_REMIND_AFTER_S = 1.5


@dataclass(slots=True)
class Commands:
    topics: Topics
    replica: Replica
    stories: Stories
    producer: RetryingProducer
    max_bytes: int

    async def join(
        self, row: SeatRow, joining: Joining, secret_digest: str | None, trace: str | None
    ) -> None:
        """A guest's join is a repeat only if it has the same secret, or it would test a guess."""
        if joining.playbook is None:
            raise BadInput.at(("playbook",), "is missing")
        data, strategy, index = joining.playbook.as_data(), joining.strategy, self.replica.index
        async with self.stories.room_for(row):
            deal, _ = await self._check(row, joining.playbook, len(encode(data)))
        approval = joining.approval or deal.settings.signatures
        digest = playbook_digest(data)
        nonce = _nonce() if row.is_guest and not secret_digest else None
        if row.joined and (nonce or secret_digest != row.secret_digest):
            cause = "has joined already, and only the secret that it joined with can repeat that"
            raise Refused("conflict", f"{quoted(row.party)} {cause}")
        if row.playbook not in (None, digest):
            raise Refused("conflict", f"{quoted(row.party)} has joined with another playbook")
        if row.approval not in (None, approval):
            how = f"`approval: {'true' if row.approval else 'false'}`"
            raise Refused("conflict", f"{quoted(row.party)} has joined with {how}, which stays")
        self._require_joined_here(row)
        if not row.is_guest:
            await self._take_seat(row, digest, strategy, approval)

        def has_joined(now: SeatRow) -> bool:
            if nonce:
                return bool(now.joined and index.seen(now, now.joined).command.nonce == nonce)
            joined_with = now.playbook, now.approval, now.secret_digest
            return joined_with == (digest, approval, secret_digest)

        def has_strategy(now: SeatRow) -> bool:
            return (now.strategy or "manual") == strategy or now.tender or not _is_bargaining(now)

        join: dict[str, Any] = {"playbook": data, "strategy": strategy, "approval": approval}
        if row.is_guest:
            join |= {"secret_digest": secret_digest, "nonce": nonce}
        await self._send(row, "join", join, trace, has_joined)
        await self._send(row, "set_strategy", {"strategy": strategy}, trace, has_strategy)

    async def _take_seat(self, row: SeatRow, digest: str, strategy: str, approval: bool) -> None:
        """An agent may also play over Kafka, so it is noted that a gateway answers for this one."""
        if not (ticket := await self._ticket(row, lambda now: not _is_bargaining(now))):
            return
        seat = JoinedSeat(row.id, row.opening, row.reader, digest, ticket=ticket)
        if self.replica.seats.of(row, digest) != seat:
            await self.producer.send(seat.record(self.topics))
            await self.replica.catch_up_on(row.id)
        if strategy == "manual":
            await self._hold(row, ticket, "rounds")
        if approval:
            await self._hold(row, ticket, "approving")

    async def hold_invitations(self, opening: str) -> None:
        """Of the parties that have a token. Once it returns, this instance may stop."""
        with_token = self.replica.agents_with_token()
        invited = [
            (row, await self._ticket(row, lambda now: now.owes != "join"))
            for row in self.replica.index.owing(opening)
            if row.reader in with_token
        ]
        await asyncio.gather(*(self._hold(row, each, "joining") for row, each in invited if each))

    async def _hold(self, row: SeatRow, ticket: Ticket, phase: str) -> None:
        record = command_record(self.topics, row.reader, ticket, "keep_time", {"phase": phase})
        await self.producer.send(record)

    async def _check(self, row: SeatRow, playbook: Playbook, size: int) -> tuple[Deal, PointDeal]:
        deal, points = await self.stories.deal(row)
        with inside("playbook"):
            require_clear_playbook(deal, playbook)
            await aside_if_large(size, lambda: point_playbook(points, playbook))
        return deal, points

    async def propose(self, row: SeatRow, proposal: Proposal, trace: str | None) -> None:
        async with self.stories.room_for(row):
            offers = await self._as_recorded(row, proposal)

        def is_done(now: SeatRow) -> bool:
            return bool(self.replica.index.offers(now, proposal.round) == offers)

        self._require_joined_here(row)
        await self._send(row, "propose", dict(proposal), trace, is_done)

    async def _as_recorded(self, row: SeatRow, proposal: Proposal) -> dict[str, list[str]]:
        """The offers as the journal spells them."""
        deal, points = await self.stories.deal(row)
        require_clear_offers(deal, proposal.offers)
        offers = [(points.clauses[n], ends) for n, ends in points.offers(proposal.offers).items()]
        return {clause.id: [clause.value(end) for end in ends] for clause, ends in offers}

    async def answer_draft(
        self,
        row: SeatRow,
        type: DraftAnswerKind,
        answer: DraftAnswer,
        credential: str,
        trace: str | None,
        *,
        may_know_playbook: bool,
    ) -> None:
        if not row.approval:
            raise Refused("conflict", f"{quoted(row.party)} has not joined subject to approval")
        self._require_joined_here(row)
        async with self.stories.room_for(row):
            content = await self._answer_as_recorded(row, answer)
        if type == "counter" and not may_know_playbook:
            content["nonce"] = _nonce()

        def is_done(now: SeatRow) -> bool:
            if not (entry := self.replica.index.answer(now, answer.draft)):
                return False
            given = entry.command
            if given.type == type and all(getattr(given, k) == v for k, v in content.items()):
                return True
            which = "an answer already" if "nonce" in content else "another answer"
            cause = f"has given draft {answer.draft} {which}, which stands"
            raise Refused("conflict", f"{quoted(row.party)} {cause}")

        signed_in = {"credential": credential} if type == "accept" else {}
        await self._send(row, type, content | signed_in, trace, is_done)

    async def _answer_as_recorded(self, row: SeatRow, answer: DraftAnswer) -> dict[str, Any]:
        content: dict[str, Any] = {"draft": answer.draft}
        if isinstance(answer, Acceptance):
            content["signature"] = await self._detached(row, answer)
        elif isinstance(answer, Countering):
            data = answer.playbook.as_data()
            _, points = await self._check(row, answer.playbook, len(text := encode(data)))
            ids = enumerate(answer.reopen or ())
            reopened = sorted({points.clause_ids.index(id, ("reopen", at)) for at, id in ids})
            content["playbook"] = decode(text)
            content["reopen"] = answer.reopen and [points.clauses[each].id for each in reopened]
        return content

    async def _detached(self, row: SeatRow, acceptance: Acceptance) -> str | None:
        """Its signature, with the payload left out. The coordinator checks the rest."""
        match (acceptance.signature or "").split(".", 3):
            case [header, payload, value] if payload:
                if sent := self.replica.index.draft(row, acceptance.draft):
                    document = (await self.stories.draft(row, sent.number))["document"]
                    signed = await aside_if_large(row.size, lambda: canonical(document))
                    if payload != urlsafe_b64encode(signed).decode().rstrip("="):
                        cause = "has a payload that is not the RFC 8785 form of `draft.document`"
                        raise BadInput.at(("signature",), cause)
                return f"{header}..{value}"
        return acceptance.signature

    async def keep_seats(self) -> None:
        """Drops those that have ended, and delegates the built-in ones of version 1."""
        replica, seats = self.replica, self.replica.seats
        while await replica.notifier.until(
            seats, lambda: replica.is_ready and replica.changed_seats
        ):
            openings, replica.changed_seats = replica.changed_seats, set()
            for seat in [s for each in openings for s in seats.by_opening.get(each, {}).values()]:
                row = replica.index.find(seat.agent, seat.negotiation, seat.opening)
                ticket = replica.inboxes.ticket(seat.opening, seat.agent)
                if row.phase == "closed" if row else await self._is_erased(seat):
                    self.producer.post(seat.record(self.topics, ended=True), log_failure)
                elif row and ticket and _has_yet_to_delegate(seat, row):
                    command = "set_strategy", {"strategy": "built_in"}
                    record = command_record(self.topics, seat.agent, ticket, *command)
                    self.producer.post(record, log_failure)

    async def _is_erased(self, seat: JoinedSeat) -> bool:
        if not self.replica.index.is_shortened:
            return False
        with suppress(*PASSING_FAULTS):
            await self.replica.catch_up_on(seat.negotiation)
            return not self.replica.index.find(seat.agent, seat.negotiation, seat.opening)
        return False

    async def leave(
        self,
        row: SeatRow,
        type: Literal["decline", "withdraw"],
        reason: str | None,
        trace: str | None,
    ) -> None:
        self._require_joined_here(row, type)
        content = {"reason": reason} if reason else {}
        await self._send(row, type, content, trace, lambda now: now.left_by == type)

    def _require_joined_here(self, row: SeatRow, type: str = "") -> None:
        is_ours = row.is_guest or self.replica.seats.of(row)
        if row.playbook and _is_taken(type, row) and not is_ours:
            cause = "joined over Kafka, and a gateway answers only for those who joined through one"
            raise Refused("conflict", f"{quoted(row.party)} {cause}")

    async def _ticket(self, row: SeatRow, is_settled: Callable[[SeatRow], bool]) -> Ticket | None:
        """Waits for it, until it is no longer needed."""
        replica = self.replica
        while not is_settled(now := replica.index.row(row.reader, row.serial)):
            if ticket := replica.ticket(now):
                return ticket
            try:
                async with asyncio.timeout(_REMIND_AFTER_S):
                    await replica.notifier.next_change(row.opening).wait()
            except TimeoutError:  # the invitation has expired from the inbox
                await self.producer.send(reminder_for(self.topics, replica.partitions, row))
        return None

    async def _send(
        self,
        row: SeatRow,
        type: str,
        content: dict[str, Any],
        trace: str | None,
        is_done: Callable[[SeatRow], bool],
    ) -> None:
        inboxes, until = self.replica.inboxes, self.replica.notifier.until
        opening, agent = row.opening, row.player
        command = secrets.token_hex(12)
        refusals: list[Refusal] = []

        def now() -> SeatRow:
            return self.replica.index.row(row.reader, row.serial)

        def is_settled() -> bool:
            return is_done(latest := now()) or not _is_taken(type, latest)

        if ticket := await self._ticket(row, lambda _: is_settled()):
            trace = tracing.current() or trace
            record = command_record(self.topics, agent, ticket, type, content, trace, command)
            if record.size > self.max_bytes:
                cause = f"takes {record.size:,} bytes, and the bus carries {self.max_bytes:,}"
                raise Refused("too_large", f"the command {cause}")
            inboxes.awaited[command] = opening, refusals
            try:
                await self.producer.send(record)
                await until(opening, lambda: bool(refusals) or is_settled())
            finally:
                del inboxes.awaited[command]
        if refusals and refusals[0].code == "late":  # perhaps a repeat, whose first try went in
            await self.replica.catch_up_on(row.id)
            with suppress(TimeoutError):
                await asyncio.wait_for(until(opening, is_settled), MARKER_LAG_S)
        if is_done(now()):
            return
        if refusals:
            raise Refused(refusals[0].code, refusals[0].cause)
        state = "waits for nothing from this party"
        if now().phase == "closed":
            state = "has ended"
        elif type == "withdraw" and not now().left_by:
            state = "is being decided, so it is too late to withdraw"
        raise Refused("late", f"the negotiation {quoted(row.id)} {state}")


def _nonce() -> str:
    """It makes a command unlike any other, whatever its playbook."""
    return secrets.token_hex(16)


def _is_bargaining(row: SeatRow) -> bool:
    return row.phase in ("joining", "rounds")


def _is_taken(type: str, row: SeatRow) -> bool:
    """Whether the coordinator may still take such a command. A candidate that has joined is not
    shown whether others still do, though until then it may withdraw."""
    may_withdraw = type == "withdraw" and row.is_joining and not row.left_by
    return _is_bargaining(row) or row.phase == "approving" or may_withdraw


def reminder_for(topics: Topics, partitions: int, row: SeatRow) -> Outgoing:
    """Asks for the ticket of that one seat again."""
    return reminder_record(topics, row.player, partition_of(row.id.encode(), partitions), row.id)


def _has_yet_to_delegate(seat: JoinedSeat, row: SeatRow) -> bool:
    has_joined = row.playbook == seat.playbook and _is_bargaining(row)
    return has_joined and seat.strategy == "built_in" and row.strategy is None


def log_failure(error: BusError | None) -> None:
    if error:
        log.error("cannot send", cause=str(error))
