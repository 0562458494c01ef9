"""How an agent answers a draft. With a key, it signs nothing on the mediator's word."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from cachetools import LRUCache

from comity.consent.answers import answer_to, own_approval, rejection
from comity.errors import BadInput
from comity.runtime import tracing
from comity.runtime.callbacks import MAX_THREADS, Threads, call
from comity.runtime.logs import get_logger
from comity_contracts.approval import Approve, Draft
from comity_contracts.commands import DraftAnswer
from comity_contracts.events import DraftEvent
from comity_contracts.limits import MAX_REFUSED_ANSWERS
from comity_contracts.playbook import Playbook
from comity_engine import Jwk, OwnCheck, checked_document, point_playbook

log = get_logger("comity.agent")

_MAX_REMEMBERED = 10_000


class _Breach(BadInput):
    """The terms keep to no playbook that this start knows. An earlier one may have countered."""


@dataclass(slots=True, repr=False)
class _Remembered:
    playbooks: list[Playbook] = field(default_factory=list)
    """That of the join, and then each counter's. A counter may have been discarded since."""
    opening: str | None = None


@dataclass(slots=True, repr=False)
class Approving:
    agent: str
    approve: Approve | None
    key: Jwk | None
    _threads: Threads = field(default_factory=partial(Threads, MAX_THREADS))
    _remembered: LRUCache[str, _Remembered] = field(
        default_factory=lambda: LRUCache(_MAX_REMEMBERED)
    )

    def joined(self, negotiation: str, playbook: Playbook) -> None:
        if self.key and negotiation not in self._remembered:
            self._remembered[negotiation] = _Remembered([playbook])

    def closed(self, negotiation: str) -> None:
        self._remembered.pop(negotiation, None)

    async def answer(
        self, event: DraftEvent, own_playbook: Callable[[], Awaitable[Playbook | None]]
    ) -> DraftAnswer:
        """`own_playbook` is asked only if the join is forgotten, as after a restart."""
        draft = Draft.model_construct(**{name: getattr(event, name) for name in Draft.model_fields})
        if draft.refusals >= MAX_REFUSED_ANSWERS:
            draft = draft.model_copy(update={"may_counter": False})
        approval: object = None
        if self.key:
            if draft.negotiation not in self._remembered and (playbook := await own_playbook()):
                self.joined(draft.negotiation, playbook)
            try:
                check = self._passed_check(draft)
            except BadInput as error:
                if isinstance(error, _Breach) and self.approve is not None and draft.number > 1:
                    way_out = "if you have countered, start with the playbook that it keeps to"
                    raise BadInput.at((), f"{error.sealed}; {way_out}") from None
                return rejection(draft, error.sealed)
            approval = own_approval(draft, check)
        if self.approve is not None:
            with tracing.span("agent approve", draft=draft.number):
                approval = await call(self.approve, draft, self._threads)
        answer = answer_to(draft, approval, self.key)
        if answer.type == "counter" and (known := self._remembered.get(draft.negotiation)):
            known.playbooks.append(answer.playbook)
        log.info("answered", negotiation=draft.negotiation, draft=draft.number, answer=answer.type)
        return answer

    def _passed_check(self, draft: Draft) -> OwnCheck:
        """That of a playbook which the draft keeps to. Raises `BadInput` if there is none."""
        document, deal, points, _ = checked_document(draft.document)
        number = min(draft.number, document.draft or 0) if draft.awards else draft.number
        shown = draft.negotiation, draft.metadata, number, draft.terms, self.agent
        signed = document.negotiation, document.metadata, document.draft, document.terms
        if shown != (*signed, document.agents.get(draft.party)) or deal.as_data() != document.deal:
            raise BadInput.at(("document",), "is not that of this draft and this agent")
        if (known := self._remembered.get(draft.negotiation)) is None:
            raise BadInput.at((), "the playbook function has no playbook for it")
        known.opening = known.opening or document.opening
        if known.opening != document.opening:
            raise BadInput.at(("document",), "has another opening than the draft before")
        breach = None
        for playbook in reversed(known.playbooks):
            check = OwnCheck(
                points, point_playbook(points, playbook), draft.party, awards=draft.awards
            )
            if (breach := check.breach(draft.terms)) is None:
                return check
        raise _Breach.at((), str(breach))
