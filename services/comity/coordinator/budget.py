"""Whether a deal will fit on the bus at every later step, and what that leaves for playbooks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from msgspec.json import encode

from comity.bus.assign_agents import Candidates
from comity.bus.records import RECORD_OVERHEAD_BYTES
from comity.processor.outbox import TooLarge, step_limit
from comity.processor.stage import Context
from comity_contracts.limits import MAX_CANDIDATES, MAX_DIGITS, MAX_SIGNATURE_CHARACTERS
from comity_engine import Number, PointDeal

_FIELDS_BYTES = 3 * 1024 + RECORD_OVERHEAD_BYTES
"""The id, as key and in the value, with a message's fixed fields."""
_CANDIDATES_BYTES = 2000 * MAX_CANDIDATES
"""Their names and their agents', each time that they occur in a handover."""


@dataclass(slots=True)
class Sizes:
    """The most bytes that each part of a record can take, by field names and longest values."""

    query: int = 0
    asks: int = 0
    """Of all parties in one round, as the journal has them."""
    proposal: int = 0
    outcome: int = 0
    figures: int = 0
    """Of one party, in its closing."""
    least_playbook: int = 0


def record_limit(context: Context, inboxes: Iterable[str]) -> int:
    """The smallest among the topics that a negotiation passes through."""
    topics, most = context.topics, context.layout.max_record_bytes
    passes_through = (
        *(topics.proposals, topics.journal, topics.resolutions, topics.agreements),
        *(topics.state("coordinator"), topics.state("resolver"), *inboxes),
    )
    return min(most, *[context.outbox.limits.get(topic, most) for topic in passes_through])


def sizes_of(deal: PointDeal) -> Sizes:
    parties, names, sizes = len(deal.parties.names), len(encode(deal.parties.names)), Sizes()
    for clause in deal.clauses:
        name = len(encode(clause.id))
        if not isinstance(clause, Number):
            options = list(map(len, map(encode, clause.options.names)))
            value, listing = max(options) + 1, sum(options) + len(options)
        else:
            ends = len(clause.value(0)), len(clause.value(clause.last)), len(clause.step)
            value, listing = max(ends) + clause.decimals + 4, 0
        if clause.ordered:
            offers = names + parties * (2 * value + 4)
            sizes.query += 2 * MAX_DIGITS + 220 + name + 2 * listing + 14 * value + offers
            sizes.asks += offers + parties * (60 + name)
            sizes.proposal += name + 2 * value + 4
        sizes.outcome += 120 + 3 * name + value + 3 * names + 8 * parties
        sizes.figures += 2 * name + 20
        sizes.least_playbook += 45 + name + value
    return sizes


def require_steps_fit(
    deal: PointDeal, limit: int, deal_bytes: int, notes_bytes: int, candidates: int = 0
) -> None:
    """Each party gets a message of its own, and one transaction carries them with the entry."""
    sizes, records, most = (
        sizes_of(deal),
        len(deal.parties.names) + candidates + 1,
        step_limit(limit),
    )
    each = {"invitations": deal_bytes, "queries of a round": sizes.query, "closings": sizes.outcome}
    for what, size in each.items():
        if (total := records * (_FIELDS_BYTES + notes_bytes + size)) > most:
            raise TooLarge(
                f"the {what} could take {total:,} bytes for all parties together, and the limit "
                f"is {most:,}; use fewer parties, fewer clauses or less text"
            )


def playbook_budget(deal: PointDeal, limit: int, bare_deal_bytes: int, notes_bytes: int) -> int:
    """The bytes that each playbook may take. `notes_bytes` is for the agents and the metadata."""
    parties, sizes = len(deal.parties.names), sizes_of(deal)
    fixed = _FIELDS_BYTES + notes_bytes + 2 * len(encode(deal.parties.names))
    handover = bare_deal_bytes + 40 * len(deal.clauses)
    needs = {
        "a query": sizes.query,
        "a round's journal entry": sizes.asks + max(sizes.proposal, sizes.least_playbook),
        "the outcome": sizes.outcome,
        "the deal with its playbooks": handover + parties * sizes.least_playbook,
    }
    for what, size in needs.items():
        if fixed + size > limit:
            raise TooLarge(f"{what} could take {fixed + size:,} bytes, and the limit is {limit:,}")
    return min((limit - fixed - handover) // parties, limit - fixed - sizes.asks)


def notes_bytes_of(
    agents: Mapping[str, str], metadata: Mapping[str, str], candidates: Candidates
) -> int:
    """A tender counts as if it had the most candidates, so that no figure tells one of another."""
    if 3 * len(encode(candidates)) + 100 * MAX_CANDIDATES > _CANDIDATES_BYTES:
        raise TooLarge("its candidates' names are too long")
    return len(encode([agents, metadata])) + (_CANDIDATES_BYTES if candidates else 0)


def tender_playbook_budget(
    deal: PointDeal, limit: int, bare_deal_bytes: int, notes_bytes: int
) -> int:
    sizes, seats = sizes_of(deal), MAX_CANDIDATES + 3  # after a counter, two are sent twice
    fixed = _FIELDS_BYTES + notes_bytes + bare_deal_bytes + 40 * len(deal.clauses)
    if (least := fixed + seats * sizes.least_playbook) > limit:
        raise TooLarge(f"as a tender it could take {least:,} bytes, and the limit is {limit:,}")
    return (limit - fixed) // seats


def require_drafts_fit(deal: PointDeal, limit: int, deal_bytes: int, notes_bytes: int) -> None:
    """A draft holds the whole deal, and so does the certificate, in a handover or a closing."""
    parties, sizes = len(deal.parties.names), sizes_of(deal)
    consents = parties * (MAX_SIGNATURE_CHARACTERS + 400) + len(encode(deal.parties.names))
    each = _FIELDS_BYTES + 2 * notes_bytes + deal_bytes + 2 * sizes.outcome + consents
    if (handover := each + parties * sizes.figures) > limit:
        raise TooLarge(f"its certificate could take {handover:,} bytes, and the limit is {limit:,}")
    if (total := (parties + 1) * each) > (most := step_limit(limit)):
        cause = f"could take {total:,} bytes for all parties together, and the limit is {most:,}"
        raise TooLarge(f"its drafts {cause}")
