"""Whether a deal will fit on the bus at every later step, and what that leaves for playbooks."""

from msgspec.json import encode

from comity.bus.records import RECORD_OVERHEAD_BYTES
from comity.processor.outbox import TooLarge
from comity_contracts.limits import MAX_DIGITS
from comity_engine.clause import Choice
from comity_engine.deal import PointDeal

_FIELDS_BYTES = 3 * 1024 + RECORD_OVERHEAD_BYTES
"""The id, as key and in the value, with a message's fixed fields."""


def playbook_budget(deal: PointDeal, limit: int, bare_deal_bytes: int, notes_bytes: int) -> int:
    """The bytes each party's playbook may take. `notes_bytes` is for the cast and the metadata.

    Each sum is an upper bound: a few dozen bytes of field names, and the longest values.
    """
    parties = len(deal.parties.names)
    names = len(encode(deal.parties.names))
    query = asks = proposal = outcome = least_playbook = 0
    for clause in deal.clauses:
        name = len(encode(clause.id))
        if isinstance(clause, Choice):
            options = [len(encode(option)) + 1 for option in clause.options.names]
            value, listing = max(options), sum(options)
        else:
            ends = len(clause.value(0)), len(clause.value(clause.last)), len(clause.step)
            value, listing = max(ends) + clause.decimals + 4, 0
        if clause.ordered:
            offers = names + parties * (2 * value + 4)
            query += 2 * MAX_DIGITS + 200 + name + 2 * listing + 12 * value + offers
            asks += offers + parties * (60 + name)
            proposal += name + 2 * value + 4
        outcome += 120 + 3 * name + value + 3 * names + 8 * parties
        least_playbook += 45 + name + value
    fixed = _FIELDS_BYTES + notes_bytes + 2 * names
    handover = bare_deal_bytes + 40 * len(deal.clauses)
    needs = {
        "a query": query,
        "a round's journal entry": asks + max(proposal, least_playbook),
        "the outcome": outcome,
        "the deal with its playbooks": handover + parties * least_playbook,
    }
    for what, size in needs.items():
        if fixed + size > limit:
            raise TooLarge(f"{what} could take {fixed + size:,} bytes, and the limit is {limit:,}")
    return min((limit - fixed - handover) // parties, limit - fixed - asks)
