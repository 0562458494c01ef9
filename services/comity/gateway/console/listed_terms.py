"""Agreed terms as a list shows them: with the deal's labels and units."""

from itertools import islice

from msgspec.json import decode

from comity.errors import BadInput
from comity.gateway.core.index import SeatRow
from comity.gateway.core.listings import Listings
from comity.report.wording import Wording
from comity_engine import read_deal

_SHOWN_TERMS = 8
_LARGEST_WORDED_BYTES = 32 * 1024
"""A page reads a deal for each row, so a larger deal keeps its clauses' ids."""


def listed_terms(listings: Listings, row: SeatRow) -> list[tuple[str, str]]:
    """The first few, each with its clause's label."""
    if row.terms is None:
        return []
    terms = list(islice(decode(row.terms, type=dict[str, str]).items(), _SHOWN_TERMS))
    if (text := listings.deal(row, _LARGEST_WORDED_BYTES)) is None:
        return terms
    try:
        wordings = Wording.by_id(*read_deal(text))
    except BadInput:  # a later release's deal must not take the whole list away
        return terms
    pairs = ((wordings[id], term) for id, term in terms)
    return [(each.label, each.with_unit(each.line.point(term, ()))) for each, term in pairs]
