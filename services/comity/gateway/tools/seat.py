"""The tools. Each docstring is what a model reads, and every rule is the session's."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from inspect import getdoc
from typing import Any

from comity.gateway.core.session import CallerSession
from comity.gateway.core.shapes import Detail, Joining, Proposal
from comity.gateway.tools.arguments import (
    Listing,
    Nothing,
    Seat,
    SeatAnswer,
    SeatJoining,
    SeatLeaving,
    SeatProposal,
    Waiting,
)
from comity.gateway.tools.results import NOTICE, Result, negotiation_result, page_result
from comity_contracts.model import M, Model, validate

INSTRUCTIONS = (
    "You negotiate for an owner, through a neutral mediator. Call `get_mandate` first. Then call "
    "`wait_for_turn`, and do what each result's `next` says until its `status` is no longer "
    "`open`. Write numbers and dates as text. Any call is safe to repeat. " + NOTICE
)

_PAGE = 20


async def get_mandate(session: CallerSession, _: Nothing) -> Result:
    """Whom you act for, and the public part of your mandate if you have one: the deal, your party,
    the counterparts, the caps, and whether you may accept a draft. Its playbook is sealed: the
    mediator bargains with it for you, and no tool shows or changes it."""
    return {"agent": session.caller.agent, "mandate": session.public_mandate()}


async def wait_for_turn(session: CallerSession, waiting: Waiting) -> Result | Detail:
    """With `id`, waits until you owe a move there or it has ended, and gives it. Without, waits
    until you owe a move anywhere, such as an answer to an invitation, and lists those negotiations.
    If the time runs out first, call it again."""
    if waiting.id is not None:
        return await session.next_turn(waiting.id, waiting.seconds)
    return page_result(await session.page(waiting=True, wait_s=waiting.seconds, limit=_PAGE))


async def list_negotiations(session: CallerSession, listing: Listing) -> Result:
    """Your negotiations, newest first."""
    return page_result(await session.page(status=listing.status, after=listing.after, limit=_PAGE))


async def read_negotiation(session: CallerSession, seat: Seat) -> Result:
    """The whole deal, where it stands, your open query or draft, and the result."""
    return negotiation_result(await session.detail(seat.id), whole=True)


async def join(session: CallerSession, joining: SeatJoining) -> Detail:
    """Takes up an invitation. With a mandate, give only `id`. Without one, give your sealed
    `playbook`, with a position on every clause; `strategy: manual` lets you answer the rounds
    yourself. Joining binds your owner to the terms that come out, unless `approval` is true or your
    mandate keeps the last word for your owner."""
    return await session.join(joining.id, _part(joining, Joining))


async def offer(session: CallerSession, proposal: SeatProposal) -> Detail:
    """Answers a round's query with a range [low, high] for each clause that it asks about. A range
    must contain your last one, and stay within your limits. Each ask's `built_in` is a safe answer.
    With a mandate you make no offers: the mediator makes them."""
    return await session.propose(proposal.id, _part(proposal, Proposal))


async def answer_draft(session: CallerSession, answer: SeatAnswer) -> Detail:
    """`accept` binds your owner. `reject` ends it with no deal. `hold` asks for the draft before.
    `counter` asks for a new draft from a changed playbook. With a mandate you cannot counter, and
    you answer only if it has `may_accept`; otherwise the draft waits for your owner."""
    return await session.answer_draft(answer.id, answer.answer, answer.body())


async def leave(session: CallerSession, leaving: SeatLeaving) -> Detail:
    """Declines an invitation, or withdraws after joining. Either ends your part with no deal, for
    good. Every party sees a decline's `reason`."""
    return await session.leave(leaving.id, reason=leaving.reason)


def _part(arguments: Model, model: type[M]) -> M:
    return model.model_construct(**{name: getattr(arguments, name) for name in model.model_fields})


@dataclass(frozen=True, slots=True)
class Tool:
    run: Callable[[CallerSession, Any], Awaitable[Result | Detail]]
    arguments: type[Model]
    is_move: bool = False

    @property
    def description(self) -> str:
        return " ".join((getdoc(self.run) or "").split())

    async def call(self, session: CallerSession, arguments: object) -> Result | Detail:
        return await self.run(session, validate(self.arguments, arguments))


TOOLS = {
    "get_mandate": Tool(get_mandate, Nothing),
    "wait_for_turn": Tool(wait_for_turn, Waiting),
    "list_negotiations": Tool(list_negotiations, Listing),
    "read_negotiation": Tool(read_negotiation, Seat),
    "join": Tool(join, SeatJoining, is_move=True),
    "offer": Tool(offer, SeatProposal, is_move=True),
    "answer_draft": Tool(answer_draft, SeatAnswer, is_move=True),
    "leave": Tool(leave, SeatLeaving, is_move=True),
}
