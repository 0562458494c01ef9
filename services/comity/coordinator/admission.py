"""From an opening to a case: the checks, the tickets, the first entry and the invitations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256

from msgspec import Raw
from msgspec.json import encode

from comity.bus.assign_agents import cast
from comity.bus.records import Envelope, Incoming
from comity.bus.topics import RETENTION_MS
from comity.coordinator import announce
from comity.coordinator.budget import playbook_budget
from comity.coordinator.open_negotiations import OpenNegotiations
from comity.coordinator.refusals import Refuse, send_receipt
from comity.coordinator.stored import Case, Entry, OpeningRecord, timeout_ms
from comity.errors import BadInput
from comity.processor.outbox import TooLarge
from comity.processor.stage import Context
from comity_contracts.commands import Open
from comity_contracts.deal import without_wording
from comity_contracts.events import Receipt
from comity_contracts.problems import quoted
from comity_engine.journal.chain import Chain
from comity_engine.negotiation.phases import Negotiation
from comity_engine.points.deal import PointDeal, point_deal

Entropy = Callable[[int], bytes]
"""So many unguessable bytes."""


@dataclass(slots=True)
class Application:
    """An opening whose content is sound."""

    opening: Open
    deal: PointDeal
    deal_json: bytes
    bare_deal_json: bytes
    agents: dict[str, str]
    notes_json: bytes
    fingerprint: str
    """Equal for openings that say the same, however they were spelled."""


class Admission:
    def __init__(
        self, context: Context, docket: OpenNegotiations, max_open: int, entropy: Entropy
    ) -> None:
        self._context, self._docket = context, docket
        self._max_open, self._entropy = max_open, entropy

    async def consider(self, record: Incoming, envelope: Envelope, opening: Open) -> None:
        """Sends a receipt, or raises and writes nothing."""
        context, docket, id = self._context, self._docket, opening.negotiation
        application = _read_application(opening)
        # A repeat that waited out an outage is judged by when it was sent.
        docket.closed.forget(min(context.now(), record.timestamp))
        case = docket.open.get(id.encode())
        earlier = case.charter if case else docket.closed.find(id.encode())
        if earlier and earlier.fingerprint != application.fingerprint:
            cause = "is taken by an opening with another deal, other agents or other metadata"
            raise Refuse("conflict", f"the id {quoted(id)} {cause}")
        accepted = earlier or await self._admit(application, envelope.traceparent)
        receipt = Receipt(
            negotiation=id,
            metadata=opening.metadata,
            command=envelope.id,
            opening=accepted.opening,
            state="open" if case else "ended" if earlier else "new",
        )
        send_receipt(context, record, receipt, envelope.traceparent)

    async def _admit(self, application: Application, traceparent: str | None) -> OpeningRecord:
        context, open_count = self._context, len(self._docket.open)
        if open_count >= self._max_open:
            cause = f"has {open_count} open negotiations, the most it takes"
            raise Refuse("busy", f"partition {context.partition} {cause}; try again later")
        inboxes = await _inboxes(context, application.agents.values())
        try:
            case = self._open_case(application, traceparent, _record_limit(context, inboxes))
        except TooLarge as error:
            raise Refuse("too_large", f"the deal is too large for the bus: {error}") from None
        self._docket.add(case)
        context.outbox.note("opened", case.charter.negotiation, parties=len(inboxes))
        return case.charter

    def _open_case(self, application: Application, traceparent: str | None, limit: int) -> Case:
        context, opening, agents = self._context, application.opening, application.agents
        deal, bare_deal = Raw(application.deal_json), application.bare_deal_json
        notes_bytes = len(application.notes_json)
        budget = playbook_budget(application.deal, limit, len(bare_deal), notes_bytes)
        chain = Chain(opening.negotiation)
        line = chain.open(context.now(), self._entropy(16).hex(), deal, agents, opening.metadata)
        charter = OpeningRecord(
            negotiation=opening.negotiation,
            opening=chain.head[:16],
            fingerprint=application.fingerprint,
            opened_at=chain.at,
            deal=Raw(bare_deal),
            agents=agents,
            tickets={party: self._entropy(16).hex() for party in agents},
            metadata=opening.metadata,
            traceparent=traceparent,
            playbook_budget_bytes=budget,
        )
        case = Case(context.store, charter, Negotiation(application.deal))
        deadline = chain.at + timeout_ms(case.negotiation)
        invitations = announce.invitations(context, case, deal, deadline)
        context.outbox.send([announce.journal_entry(context, case, chain, line), *invitations])
        case.keep(Entry(Raw(encode(charter)), chain.head, chain.at, 0, deadline))
        return case


def _read_application(opening: Open) -> Application:
    try:
        deal = point_deal(opening.deal)
    except BadInput as error:
        raise BadInput(error.under("deal")) from None
    for name in "join_timeout", "round_timeout":
        if getattr(deal.settings, name) * 1000 >= RETENTION_MS:
            cause = (
                f"must be under {RETENTION_MS // 1000} seconds, the time that Kafka keeps a query"
            )
            raise BadInput.at(("deal", "settings", name), cause)
    agents = cast(deal, opening.agents)
    data = opening.deal.as_data()
    deal_json, bare_deal_json = encode(data, order="sorted"), encode(without_wording(data))
    notes_json = encode([agents, opening.metadata], order="sorted")
    fingerprint = sha256(deal_json + notes_json).hexdigest()[:16]
    return Application(opening, deal, deal_json, bare_deal_json, agents, notes_json, fingerprint)


async def _inboxes(context: Context, agents: Iterable[str]) -> list[str]:
    inboxes = {context.topics.inbox(agent): agent for agent in agents}
    await context.look_up(inboxes)
    for inbox, agent in inboxes.items():
        if inbox not in context.outbox.limits:
            way_out = f"start it, or run `comity topics --agent {agent}`"
            raise Refuse("no_inbox", f"the agent {quoted(agent)} has no inbox; {way_out}")
    return list(inboxes)


def _record_limit(context: Context, inboxes: list[str]) -> int:
    """The smallest among the topics that a negotiation passes through."""
    topics, most = context.topics, context.layout.max_record_bytes
    passes_through = (
        *(topics.proposals, topics.journal, topics.resolutions, topics.agreements),
        *(topics.state("coordinator"), topics.state("resolver"), *inboxes),
    )
    return min(most, *[context.outbox.limits.get(topic, most) for topic in passes_through])
