"""How an agent answers each message. It needs no memory but its mandate's count."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from comity.agent.approving import Approving
from comity.agent.counting import Counting
from comity.agent.limits import LONGEST_RETRY_S
from comity.agent.redaction import without_values
from comity.consent.answers import rejection
from comity.errors import BadInput
from comity.files.load import Source, load_playbook
from comity.mandates.mandate import MANDATE_USED, Mandate, Objection
from comity.runtime import tracing
from comity.runtime.callbacks import MAX_THREADS, Threads, call
from comity.runtime.logs import get_logger, whereabouts
from comity_contracts.commands import DraftAnswer
from comity_contracts.events import Closing, DraftEvent, Invitation, QueryEvent, Refusal
from comity_contracts.playbook import Playbook
from comity_contracts.query import Query
from comity_contracts.strategy import Strategy, Withdraw, concede, proposal_for

log = get_logger("comity.agent")

T = TypeVar("T")

PlaybookSource = Source | Playbook
PlaybookFunction = Callable[[Invitation], PlaybookSource | Awaitable[PlaybookSource | None] | None]
OnClose = Callable[[Closing], object]

Reply = tuple[str, dict[str, Any]]
"""A command's type, and its own fields."""

MakeWay = Callable[[], bool]
"""Asked of work that is stuck: whether its message has made room, to come again later."""

Work = Callable[[MakeWay], Awaitable[Reply | None]]

_NO_KEY = Objection("no key to sign with", "the deal asks for signatures; give a key")


class _Failed(Exception):
    """The owner's function has failed, and the log says why."""


@dataclass(slots=True)
class Handlers:
    """Each method gives its reply at once where it can, and otherwise the work that leads to it."""

    mandate: Mandate
    playbook: Playbook | PlaybookFunction | None
    """None if a gateway holds it, and decides what is joined."""
    strategy: Strategy | None
    on_close: OnClose | None
    counting: Counting | None = None
    """None if there are no caps and no named mandate."""
    approving: Approving | None = None
    """None if the agent is bound by joining."""
    _playbook_threads: Threads = field(default_factory=partial(Threads, MAX_THREADS))
    _strategy_threads: Threads = field(default_factory=partial(Threads, MAX_THREADS))
    _on_close_threads: Threads = field(default_factory=partial(Threads, MAX_THREADS))

    def invited(self, invitation: Invitation) -> Reply | Work:
        if self.playbook is None:
            return "join", {}
        if objection := self.mandate.objection(invitation) or self._cannot_consent(invitation):
            return decline(invitation, objection)
        if isinstance(self.playbook, Playbook):
            return self._join(invitation, self.playbook)
        return partial(self._choose_and_join, invitation)

    def asked(self, query: QueryEvent) -> Reply | Work:
        """With no strategy, it is asked only by a coordinator that cannot answer for it."""
        if (strategy := self.strategy) is None or strategy is concede:
            return "propose", {"round": query.round, "offers": concede(query)}
        return lambda _: self._consult_in_time(strategy, query)

    def drafted(self, draft: DraftEvent) -> Work:
        """It has no timeout, as its owner may take days. The closing cancels it."""
        return lambda make_way: _until_it_works(
            partial(self._answer_draft, draft, make_way), make_way
        )

    def refused(self, refusal: Refusal) -> None:
        write = log.debug if refusal.code == "late" else log.error
        write("refused", negotiation=refusal.negotiation, code=refusal.code, cause=refusal.cause)
        if self.counting and refusal.code == "late":
            self.counting.refused_as_late(refusal.negotiation)

    def closed(self, closing: Closing) -> Work | None:
        log.info(
            "closed", negotiation=closing.negotiation, outcome=closing.reason or closing.status
        )
        if self.approving:
            self.approving.closed(closing.negotiation)
        if self.on_close is None and self.counting is None:
            return None
        return partial(self._count_and_hand_over, closing)

    def _cannot_consent(self, invitation: Invitation) -> Objection | None:
        if self._lacks_key(invitation):
            return _NO_KEY
        if self.approving and invitation.approval is None:
            return Objection("no approval", "the coordinator sends no drafts; upgrade it")
        return None

    def _lacks_key(self, invitation: Invitation) -> bool:
        return invitation.deal.settings.signatures and not (self.approving and self.approving.key)

    async def _answer_draft(self, draft: DraftEvent, make_way: MakeWay) -> Reply | None:
        """Only a start that is told how to approve may answer for one that joined so."""
        try:
            if self.approving is None:
                raise BadInput.at((), "this start has neither an approval function nor a key")
            invitation = draft.invitation()
            objection = self.mandate.objection(invitation)
            if not objection and self._lacks_key(invitation):
                raise BadInput.at((), _NO_KEY.cause)
            # Its invitation may have expired, or the mediator may never have sent one.
            if self.counting and not objection:
                if (verdict := await self.counting.take_place(invitation, make_way)) == "wait":
                    return None
                objection = MANDATE_USED if verdict == "decline" else None
            if objection:
                return _as_reply(rejection(draft, objection.cause))
            own_playbook = partial(self._playbook_for, invitation)
            return _as_reply(await self.approving.answer(draft, own_playbook))
        except Exception as error:
            cause = _sealed(error, draft)
        log.error("no answer to a draft; trying again", negotiation=draft.negotiation, cause=cause)
        raise _Failed

    async def _playbook_for(self, invitation: Invitation) -> Playbook | None:
        if not callable(self.playbook):
            return self.playbook
        with tracing.span("agent playbook"):
            source = await call(self.playbook, invitation, self._playbook_threads)
        return None if source is None else load_playbook(source, invitation.deal)

    async def _count_and_hand_over(self, closing: Closing, make_way: MakeWay) -> None:
        """The closing stays owed until it is counted, so that a crash loses no ending."""
        if self.counting:
            await self.counting.closed(closing)
        if self.on_close:
            await _until_it_works(partial(self._hand_over, self.on_close, closing), make_way)

    async def _choose_and_join(self, invitation: Invitation, make_way: MakeWay) -> Reply | None:
        """It has no timeout, as an opener may extend the deadline. The closing cancels it."""
        answer = await _until_it_works(partial(self._choose_playbook, invitation), make_way)
        return await answer(make_way) if callable(answer) else answer

    async def _choose_playbook(self, invitation: Invitation) -> Reply | Work:
        """A failure declines nothing, as it may pass or be mended in time."""
        if self.counting and self.counting.would_decline(invitation):
            return decline(invitation, MANDATE_USED)
        try:
            playbook = await self._playbook_for(invitation)
            return self._join(invitation, playbook) if playbook else decline(invitation, None)
        except Exception as error:
            cause = _sealed(error, invitation)
        log.error("no playbook; trying again", negotiation=invitation.negotiation, cause=cause)
        raise _Failed

    async def _hand_over(self, on_close: OnClose, closing: Closing) -> None:
        try:
            with tracing.span("agent on_close"):
                await call(on_close, closing, self._on_close_threads)
        except Exception as error:
            cause = _sealed(error)
            log.error("on_close failed; trying again", negotiation=closing.negotiation, cause=cause)
            raise _Failed from None

    async def _consult_in_time(self, strategy: Strategy, query: QueryEvent) -> Reply | None:
        """It counts from now, since this machine's clock may disagree with the `deadline`."""
        try:
            async with asyncio.timeout(query.timeout_ms / 1000):
                return await self._consult(strategy, query)
        except TimeoutError:
            log.error("no answer by the deadline", negotiation=query.negotiation, to=query.type)
            return None

    async def _consult(self, strategy: Strategy, event: QueryEvent) -> Reply:
        """A strategy that fails concedes nothing, and does not make the others wait for that."""
        offers = {}
        query = Query.model_construct(**{name: getattr(event, name) for name in Query.model_fields})
        try:
            with tracing.span("agent strategy", round=query.round):
                answer = await call(strategy, query, self._strategy_threads)
                offers = proposal_for(query, answer).offers
        except Withdraw:
            log.info("withdrew", negotiation=query.negotiation, round=query.round)
            return "withdraw", {}
        except Exception as error:
            cause = _sealed(error)
            log.error(
                "strategy failed", negotiation=query.negotiation, round=query.round, cause=cause
            )
        return "propose", {"round": query.round, "offers": offers}

    def _join(self, invitation: Invitation, playbook: Playbook) -> Reply | Work:
        if cause := playbook.past_budget(invitation.playbook_budget_bytes):
            return decline(invitation, Objection("playbook too large", cause))
        if self.counting:
            return partial(self._join_with_a_place, self.counting, invitation, playbook)
        return self._join_now(invitation, playbook)

    async def _join_with_a_place(
        self, counting: Counting, invitation: Invitation, playbook: Playbook, make_way: MakeWay
    ) -> Reply | None:
        if (verdict := await counting.take_place(invitation, make_way)) == "join":
            return self._join_now(invitation, playbook)
        return decline(invitation, MANDATE_USED) if verdict == "decline" else None

    def _join_now(self, invitation: Invitation, playbook: Playbook) -> Reply:
        log.info("joined", negotiation=invitation.negotiation, party=invitation.party)
        join: dict[str, Any] = {"playbook": playbook.as_data()}
        if self.strategy is None and invitation.can_delegate:
            join["strategy"] = "built_in"
        if invitation.approval:
            join["approval"] = self.approving is not None
        if self.approving:
            self.approving.joined(invitation.negotiation, playbook)
        return "join", join


def decline(invitation: Invitation, objection: Objection | None) -> Reply:
    """With no objection, the owner's function has declined."""
    if objection is None:
        log.info("declined", negotiation=invitation.negotiation)
        return "decline", {}
    log.warning("declined", negotiation=invitation.negotiation, cause=objection.cause)
    # A coordinator that offers no approval refuses a reason too.
    return "decline", {} if invitation.approval is None else {"reason": objection.reason}


async def _until_it_works(attempt: Callable[[], Awaitable[T]], make_way: MakeWay) -> T | None:
    pause = 0.25
    while True:
        with suppress(_Failed):
            return await attempt()
        if make_way():
            return None
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_RETRY_S)


def _as_reply(answer: DraftAnswer) -> Reply:
    fields = answer.model_dump(
        mode="json", exclude={"type", "party", "playbook"}, exclude_none=True
    )
    if answer.type == "counter":
        fields["playbook"] = answer.playbook.as_data()
    return answer.type, fields


def _sealed(error: Exception, about: Invitation | DraftEvent | None = None) -> str:
    """An error `about` one of these may be in a playbook."""
    if not isinstance(error, BadInput):
        return whereabouts(error)
    return (without_values(error, about.deal) if about else error).sealed
