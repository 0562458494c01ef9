"""How an agent answers each message. It needs no memory: every message carries what it takes."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from comity.agent.mandate import Mandate
from comity.agent.redaction import without_values
from comity.errors import BadInput
from comity.files.load import Source, load_playbook
from comity.runtime.callbacks import Threads, call
from comity.runtime.logs import get_logger, whereabouts
from comity_contracts.events import Closing, Invitation, QueryEvent, Refusal
from comity_contracts.playbook import Playbook
from comity_contracts.query import Query
from comity_contracts.strategy import Strategy, Withdraw, concede, proposal_for

log = get_logger("comity.agent")

PlaybookSource = Source | Playbook
PlaybookFunction = Callable[[Invitation], PlaybookSource | Awaitable[PlaybookSource | None] | None]
OnClose = Callable[[Closing], object]

Reply = tuple[str, dict[str, Any]]
"""A command's type, and its own fields."""

MakeWay = Callable[[], bool]
"""Asked after a failure: whether the message has given up its place, to come again later."""

Work = Callable[[MakeWay], Awaitable[Reply | None]]

LONGEST_RETRY_S = 60
MAX_THREADS = 128
"""For each of the owner's functions, so that one that hangs takes none from the others."""

_DECLINE: Reply = "decline", {}


class _Failed(Exception):
    """The owner's function has failed, and the log says why."""


@dataclass(slots=True)
class Handlers:
    """Each method gives its reply at once where it can, and otherwise the work that leads to it."""

    mandate: Mandate
    playbook: Playbook | PlaybookFunction
    strategy: Strategy | None
    on_close: OnClose | None
    _playbook_threads: Threads = field(default_factory=partial(Threads, MAX_THREADS))
    _strategy_threads: Threads = field(default_factory=partial(Threads, MAX_THREADS))
    _on_close_threads: Threads = field(default_factory=partial(Threads, MAX_THREADS))

    def invited(self, invitation: Invitation) -> Reply | Work:
        if objection := self.mandate.objection(invitation):
            log.warning("declined", negotiation=invitation.negotiation, cause=objection)
            return _DECLINE
        if isinstance(self.playbook, Playbook):
            return self._join(invitation, self.playbook)
        choose = partial(self._choose_playbook, self.playbook, invitation)
        return partial(_in_time, invitation, partial(_until_it_works, choose))

    def asked(self, query: QueryEvent) -> Reply | Work:
        """With no strategy, it is asked only by a coordinator that cannot answer for it."""
        if (strategy := self.strategy) is None or strategy is concede:
            return "propose", {"round": query.round, "offers": concede(query)}
        return partial(_in_time, query, lambda _: self._consult(strategy, query))

    def refused(self, refusal: Refusal) -> None:
        write = log.debug if refusal.code == "late" else log.error
        write("refused", negotiation=refusal.negotiation, code=refusal.code, cause=refusal.cause)

    def closed(self, closing: Closing) -> Work | None:
        log.info(
            "closed", negotiation=closing.negotiation, outcome=closing.reason or closing.status
        )
        if self.on_close is None:
            return None
        return partial(_until_it_works, partial(self._hand_over, self.on_close, closing))

    async def _choose_playbook(self, choose: PlaybookFunction, invitation: Invitation) -> Reply:
        """Only the owner's `None` declines. A failure may pass or be mended in time."""
        try:
            if (source := await call(choose, invitation, self._playbook_threads)) is None:
                log.info("declined", negotiation=invitation.negotiation)
                return _DECLINE
            return self._join(invitation, load_playbook(source, invitation.deal))
        except BadInput as error:
            cause = without_values(error, invitation.deal).sealed
        except Exception as error:
            cause = whereabouts(error)
        log.error("no playbook; trying again", negotiation=invitation.negotiation, cause=cause)
        raise _Failed

    async def _hand_over(self, on_close: OnClose, closing: Closing) -> None:
        try:
            await call(on_close, closing, self._on_close_threads)
        except Exception as error:
            cause = _sealed(error)
            log.error("on_close failed; trying again", negotiation=closing.negotiation, cause=cause)
            raise _Failed from None

    async def _consult(self, strategy: Strategy, event: QueryEvent) -> Reply:
        """A strategy that fails concedes nothing, and does not make the others wait for that."""
        offers = {}
        query = Query.model_construct(**{name: getattr(event, name) for name in Query.model_fields})
        try:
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

    def _join(self, invitation: Invitation, playbook: Playbook) -> Reply:
        if cause := playbook.past_budget(invitation.playbook_budget_bytes):
            log.error("declined", negotiation=invitation.negotiation, cause=cause)
            return _DECLINE
        log.info("joined", negotiation=invitation.negotiation, party=invitation.party)
        join: dict[str, Any] = {"playbook": playbook.as_data()}
        if self.strategy is None and invitation.can_delegate:
            join["strategy"] = "built_in"
        if invitation.approval:
            join["approval"] = False
        return "join", join


async def _in_time(seat: Invitation | QueryEvent, work: Work, make_way: MakeWay) -> Reply | None:
    """It counts from now, since this machine's clock may disagree with the `deadline`."""
    try:
        async with asyncio.timeout(seat.timeout_ms / 1000):
            return await work(make_way)
    except TimeoutError:
        log.error("no answer by the deadline", negotiation=seat.negotiation, to=seat.type)
        return None


async def _until_it_works(
    attempt: Callable[[], Awaitable[Reply | None]], make_way: MakeWay
) -> Reply | None:
    pause = 0.25
    while True:
        with suppress(_Failed):
            return await attempt()
        if make_way():
            return None
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_RETRY_S)


def _sealed(error: Exception) -> str:
    return error.sealed if isinstance(error, BadInput) else whereabouts(error)
