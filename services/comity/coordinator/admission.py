"""From an opening to a case: the checks, the tickets, the first entry and the invitations."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

from msgspec import Raw
from msgspec.json import encode

from comity.bus.topics import RETENTION_MS
from comity.casting import cast
from comity.coordinator import announce
from comity.coordinator.budget import playbook_budget
from comity.coordinator.case import Case, Charter, Entry, timeout_ms
from comity.coordinator.refusals import Refuse
from comity.errors import BadInput
from comity.processor.outbox import TooLarge
from comity.processor.stage import Context
from comity_contracts.commands import Open
from comity_contracts.problems import quoted
from comity_engine.deal import PointDeal, point_deal
from comity_engine.journal import Chain
from comity_engine.negotiation import Negotiation

Entropy = Callable[[int], bytes]
"""So many unguessable bytes."""


@dataclass(slots=True)
class Application:
    """An opening whose content is sound."""

    opening: Open
    deal: PointDeal
    deal_json: bytes
    agents: dict[str, str]
    notes_json: bytes
    fingerprint: str
    """Equal for openings that say the same, however they were spelled."""


def read_application(opening: Open) -> Application:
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
    deal_json = encode(opening.deal.as_data(), order="sorted")
    notes_json = encode([agents, opening.metadata], order="sorted")
    fingerprint = sha256(deal_json + notes_json).hexdigest()[:16]
    return Application(opening, deal, deal_json, agents, notes_json, fingerprint)


async def admit(
    context: Context, application: Application, traceparent: str | None, entropy: Entropy
) -> Case:
    """Writes the opening and gives its case, or raises `Refuse` and writes nothing."""
    inboxes = {context.topics.inbox(agent): agent for agent in application.agents.values()}
    await context.look_up(inboxes)
    if missing := [agent for inbox, agent in inboxes.items() if inbox not in context.outbox.limits]:
        raise Refuse(
            "no_inbox",
            f"the agent {quoted(missing[0])} has no inbox; start it, "
            f"or run `comity topics --agent {missing[0]}`",
        )
    topics = context.topics
    passes_through = (
        *(topics.proposals, topics.journal, topics.resolutions, topics.agreements),
        *(topics.state("coordinator"), topics.state("resolver"), *inboxes),
    )
    most = context.layout.max_record_bytes
    limit = min(most, *[context.outbox.limits.get(topic, most) for topic in passes_through])
    try:
        return _open_case(context, application, traceparent, entropy, limit)
    except TooLarge as error:
        raise Refuse("too_large", f"the deal is too large for the bus: {error}") from None


def _open_case(
    context: Context,
    application: Application,
    traceparent: str | None,
    entropy: Entropy,
    limit: int,
) -> Case:
    opening, agents, deal = application.opening, application.agents, Raw(application.deal_json)
    bare_deal = encode(opening.deal.as_data(wording=False))
    budget = playbook_budget(application.deal, limit, len(bare_deal), len(application.notes_json))
    chain = Chain(opening.negotiation)
    line = chain.open(context.now(), entropy(16).hex(), deal, agents, opening.metadata)
    charter = Charter(
        negotiation=opening.negotiation,
        opening=chain.head[:16],
        fingerprint=application.fingerprint,
        opened_at=chain.at,
        deal=Raw(bare_deal),
        agents=agents,
        tickets={party: entropy(16).hex() for party in agents},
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
