"""From an opening to a negotiation: the checks, the tickets, the first entry, the invitations."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from msgspec import Raw
from msgspec.json import encode

from comity.bus.assign_agents import assign_agents
from comity.bus.records import Envelope, Incoming
from comity.coordinator import announce
from comity.coordinator.budget import (
    notes_bytes_of,
    playbook_budget,
    record_limit,
    require_drafts_fit,
    require_steps_fit,
    tender_playbook_budget,
)
from comity.coordinator.memory import Memory, deal_bytes, trimmed
from comity.coordinator.open_negotiations import OpenNegotiations
from comity.coordinator.refusals import Refuse, send_receipt
from comity.coordinator.stored import OpeningRecord, OpenNegotiation
from comity.coordinator.timeouts import require_timeouts_within_bounds
from comity.coordinator.worded_deals import digest_of
from comity.processor.outbox import TooLarge
from comity.processor.stage import Context
from comity_contracts.commands import Open
from comity_contracts.deal import comparable, without_wording
from comity_contracts.events import Receipt
from comity_contracts.names import is_guest
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, inside, quoted
from comity_engine import Chain, Journal, StateMachine, Tender, point_playbook

Entropy = Callable[[int], bytes]
"""So many unguessable bytes."""

_QUICK_TO_READ_BYTES, _QUICK_TO_READ_VALUES = 256 * 2**10, 8000
_NO_ROOM = "the coordinator's memory has no room for a deal of this size; try again later"


def is_slow_to_read(opening: Incoming) -> bool:
    value = opening.value or b""
    return len(value) > _QUICK_TO_READ_BYTES or value.count(b",") > _QUICK_TO_READ_VALUES


class _CheckedOpening:
    """Raises `BadInput` unless its content is sound."""

    def __init__(self, opening: Open, traceparent: str | None) -> None:
        self.id, self.metadata = opening.negotiation, opening.metadata
        self.traceparent, self.opener = traceparent, opening.opener
        self.deal, self.agents = assign_agents(opening.deal, opening.agents, opening.candidates)
        self.tender = Tender.of(self.deal, opening.candidates)
        names = self.deal.parties.names
        self.candidates = {
            names[party]: by_name
            for party, by_name in self.deal.parties.all_indexed(opening.candidates, ()).items()
        }
        self.joins = self._checked_joins(opening.joins) if opening.joins else {}
        with inside("deal"):
            require_timeouts_within_bounds(opening.deal.settings)
        self.deal_data = opening.deal.as_data()
        notes = [self.agents, self.metadata, *filter(None, [self.candidates])]
        self.notes_json = encode(notes, order="sorted")
        joins = {party: each.as_data() for party, each in self.joins.items()}
        self.fingerprint = self._fingerprint(
            comparable(self.deal_data) | ({"joins": joins} if joins else {})
        )

    def _checked_joins(self, joins: Mapping[str, Playbook]) -> dict[str, Playbook]:
        """An opener may bind a guest that it has made up, and never an agent."""
        parties, checked = self.deal.parties, {}
        for index, playbook in parties.all_indexed(joins, ("joins",)).items():
            with inside("joins", party := parties.names[index]):
                if not is_guest(self.agents.get(party, "")):
                    raise BadInput.at((), "is only for a party that a guest plays")
                if self.deal.settings.signatures:
                    raise BadInput.at((), "cannot sign, and the deal has `signatures: true`")
                point_playbook(self.deal, playbook)
            checked[party] = playbook
        return checked

    def repeats(self, fingerprint: str) -> bool:
        """State of version 1 holds fingerprints of deals as they were spelled."""
        return fingerprint == self.fingerprint or fingerprint == self._fingerprint(self.deal_data)

    def _fingerprint(self, deal: dict[str, Any]) -> str:
        return sha256(encode(deal, order="sorted") + self.notes_json).hexdigest()[:16]


class Admission:
    def __init__(
        self,
        context: Context,
        open: OpenNegotiations,
        max_open: int,
        memory: Memory,
        entropy: Entropy,
    ) -> None:
        self._context, self._open = context, open
        self._max_open, self._memory, self._entropy = max_open, memory, entropy

    @contextmanager
    def reading(self, record: Incoming) -> Iterator[None]:
        """A large opening is refused unread if it can be, so that a flood takes little time."""
        key, size, allowance = record.key or b"", len(record.value or b""), self._context.allowance
        if not is_slow_to_read(record):
            yield
            return
        if allowance.is_spent:
            raise Refuse("busy", "the coordinator has had many large deals; try again later")
        is_new = key not in self._open.by_key and not self._open.closed.find(key)
        if is_new and not self._memory.has_room_to_parse(size):
            raise Refuse("busy", _NO_ROOM)
        with allowance.spending():
            yield

    async def consider(
        self, record: Incoming, envelope: Envelope, opening: Open
    ) -> OpenNegotiation | None:
        """Sends a receipt, or raises and writes nothing. Gives the negotiation if it is new."""
        context, closed, id = self._context, self._open.closed, opening.negotiation
        checked = _CheckedOpening(opening, envelope.traceparent)
        held = self._open.by_key.get(id.encode())
        earlier = held.record if held else closed.find(id.encode())
        if earlier and not checked.repeats(earlier.fingerprint):
            cause = "is taken by an opening with another deal, other agents or other metadata"
            raise Refuse("conflict", f"the id {quoted(id)} {cause}")
        accepted = earlier or await self._admit(checked)
        receipt = Receipt(
            negotiation=id,
            metadata=opening.metadata,
            command=envelope.id,
            opening=accepted.opening,
            state="open" if held and not held.is_handed_over else "ended" if earlier else "new",
        )
        send_receipt(context, record, receipt, envelope.traceparent)
        return None if earlier else self._open.by_key[id.encode()]

    async def _admit(self, opening: _CheckedOpening) -> OpeningRecord:
        context, open_count = self._context, len(self._open.by_key)
        if open_count >= self._max_open:
            cause = f"has {open_count} open negotiations, the most it takes"
            raise Refuse("busy", f"partition {context.partition} {cause}; try again later")
        players = [
            *opening.agents.values(),
            *(a for c in opening.candidates.values() for a in c.values()),
        ]
        inboxes = await _inboxes(context, players)
        try:
            negotiation = self._begin(opening, record_limit(context, inboxes))
        except TooLarge as error:
            raise Refuse("too_large", f"the deal is too large for the bus: {error}") from None
        context.outbox.note("opened", opening.id, parties=len(players))
        return negotiation.record

    def _require_room(self, size: int) -> None:
        if size > (most := self._memory.largest_deal_bytes):
            raise TooLarge(f"it would take {size:,} bytes of memory, and the limit is {most:,}")
        if not self._memory.has_room_for_deal(size):
            raise Refuse("busy", _NO_ROOM)

    def _begin(self, opening: _CheckedOpening, limit: int) -> OpenNegotiation:
        context, agents, now = self._context, opening.agents, self._context.now()
        deal = trimmed(encode(opening.deal_data, order="sorted"))
        bare_deal = trimmed(encode(without_wording(opening.deal_data)))
        notes = notes_bytes_of(agents, opening.metadata, opening.candidates)
        budget = playbook_budget(opening.deal, limit, len(bare_deal), notes)
        candidates = opening.tender.names if opening.tender else ()
        if candidates:
            budget = tender_playbook_budget(opening.deal, limit, len(bare_deal), notes)
        for party, playbook in opening.joins.items():
            if cause := playbook.past_budget(budget):
                raise Refuse("too_large", f"joins.{party}.{cause}")
        require_steps_fit(opening.deal, limit, len(deal), len(opening.notes_json), len(candidates))
        if opening.deal.settings.signatures:
            require_drafts_fit(opening.deal, limit, len(deal), notes)
        self._require_room(deal_bytes(bare_deal, len(candidates)) + len(deal))
        machine, chain = (
            StateMachine(opening.id, opening.deal, now, None, opening.tender),
            Chain(opening.id),
        )
        rules, salt = machine.rules.version, self._entropy(16).hex()
        line = chain.open(
            now,
            salt,
            rules,
            Raw(deal),
            agents,
            opening.metadata,
            opening.opener,
            opening.candidates,
            list(opening.joins),
        )
        record = OpeningRecord(
            negotiation=opening.id,
            opening=chain.opening,
            fingerprint=opening.fingerprint,
            opened_at=now,
            deal=Raw(bare_deal),
            agents=agents,
            tickets={},
            metadata=opening.metadata,
            traceparent=context.begin_trace(opening.id, opening.traceparent),
            playbook_budget_bytes=budget,
            rules=rules,
            worded_deal=digest_of(deal),
            candidates=opening.candidates,
        )
        record.tickets = {seat: self._entropy(16).hex() for seat in record.players()}
        negotiation = OpenNegotiation(
            context.store, record, Journal(machine, chain, trusts_resolver=True)
        )
        entry = announce.journal_entry(context, negotiation, line)
        context.outbox.send(
            [entry, *announce.invitations(context, negotiation, deal, record.tickets)]
        )
        self._open.add(negotiation, deal)
        return negotiation


async def _inboxes(context: Context, agents: Iterable[str]) -> list[str]:
    inboxes = {context.topics.inbox(agent): agent for agent in agents}
    await context.look_up(inboxes)
    for inbox, agent in inboxes.items():
        if inbox not in context.outbox.limits:
            if is_guest(agent):
                raise Refuse("no_inbox", f"guests need the topic {inbox}; run `comity topics`")
            way_out = f"start it, or run `comity topics --agent {agent}`"
            raise Refuse("no_inbox", f"the agent {quoted(agent)} has no inbox; {way_out}")
    return list(inboxes)
