"""How an agent answers each message. It needs no memory: every message carries what it takes."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from comity.agent.mandate import Mandate
from comity.agent.redaction import without_values
from comity.errors import BadInput
from comity.files.load import Source, load_playbook
from comity.runtime.callbacks import call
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

_DECLINE: Reply = "decline", {}
_LONGEST_RETRY_S = 60


@dataclass(slots=True)
class Handlers:
    """Each method gives its reply at once where it can, and otherwise something to await."""

    mandate: Mandate
    playbook: Playbook | PlaybookFunction
    strategy: Strategy | None
    on_close: OnClose | None

    def invited(self, invitation: Invitation) -> Reply | Awaitable[Reply | None]:
        if objection := self.mandate.objection(invitation):
            log.warning("declined", negotiation=invitation.negotiation, cause=objection)
            return _DECLINE
        if isinstance(self.playbook, Playbook):
            return self._join(invitation, self.playbook)
        return _in_time(invitation, self._choose_playbook(self.playbook, invitation))

    def asked(self, query: QueryEvent) -> Reply | Awaitable[Reply | None]:
        """With no strategy, it is asked only by a coordinator that cannot answer for it."""
        if self.strategy is None or self.strategy is concede:
            return "propose", {"round": query.round, "offers": concede(query)}
        return _in_time(query, self._consult(self.strategy, query))

    def refused(self, refusal: Refusal) -> None:
        write = log.debug if refusal.code == "late" else log.error
        write("refused", negotiation=refusal.negotiation, code=refusal.code, cause=refusal.cause)

    def closed(self, closing: Closing) -> Awaitable[None] | None:
        log.info(
            "closed", negotiation=closing.negotiation, outcome=closing.reason or closing.status
        )
        return None if self.on_close is None else _until_it_works(self.on_close, closing)

    async def _choose_playbook(self, choose: PlaybookFunction, invitation: Invitation) -> Reply:
        try:
            if (source := await call(choose, invitation)) is not None:
                return self._join(invitation, load_playbook(source, invitation.deal))
            log.info("declined", negotiation=invitation.negotiation)
        except BadInput as error:
            cause = without_values(error, invitation.deal).sealed
            log.error("declined", negotiation=invitation.negotiation, cause=cause)
        except Exception as error:
            log.error("declined", negotiation=invitation.negotiation, cause=_sealed(error))
        return _DECLINE

    async def _consult(self, strategy: Strategy, event: QueryEvent) -> Reply:
        """A strategy that fails concedes nothing, and does not make the others wait for that."""
        offers = {}
        query = Query.model_construct(**{name: getattr(event, name) for name in Query.model_fields})
        try:
            offers = proposal_for(query, await call(strategy, query)).offers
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
        if self.strategy is None and invitation.can_delegate:
            return "join", {"playbook": playbook.as_data(), "strategy": "built_in"}
        return "join", {"playbook": playbook.as_data()}


async def _in_time(seat: Invitation | QueryEvent, reply: Awaitable[Reply]) -> Reply | None:
    try:
        return await asyncio.wait_for(reply, seat.timeout_ms / 1000)
    except TimeoutError:
        log.error("no answer by the deadline", negotiation=seat.negotiation, to=seat.type)
        return None


async def _until_it_works(on_close: OnClose, closing: Closing) -> None:
    pause = 0.25
    while True:
        try:
            await call(on_close, closing)
            return
        except Exception as error:
            cause = _sealed(error)
            log.error("on_close failed; trying again", negotiation=closing.negotiation, cause=cause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_RETRY_S)


def _sealed(error: Exception) -> str:
    return error.sealed if isinstance(error, BadInput) else whereabouts(error)
