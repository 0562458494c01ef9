"""The pages that list negotiations."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Response

from comity.gateway.console.drawing import drawn
from comity.gateway.console.listed_terms import listed_terms
from comity.gateway.core.index import ListedStatus
from comity.gateway.core.listings import PAGE_ROWS, Group, cursor
from comity.gateway.core.responses import summary
from comity.gateway.core.session import CallerSession
from comity.gateway.http.access import SignedInCaller

router = APIRouter()

_RECENT = 10
_CURSOR = "[0-9]{1,16}-[0-9a-f]{16}"

Cursors = Annotated[str, Query(pattern=f"^({_CURSOR}( |$)){{0,{PAGE_ROWS}}}$")]


@dataclass(slots=True)
class _Asked:
    search: Annotated[str, Query(max_length=200)] = ""
    after: Annotated[str | None, Query(pattern=f"^{_CURSOR}$")] = None
    held: Cursors = ""
    held_recent: Cursors = ""
    """The rows on the reader's screen. If any are named, just those are drawn, so none moves."""


Asked = Annotated[_Asked, Depends()]


@router.get("/negotiations")
async def listing(
    session: SignedInCaller, asked: Asked, status: ListedStatus | None = None
) -> Response:
    values = await _rows(session, status or "all", asked)
    return await drawn("negotiations", status=status, **values)


@router.get("/take-part")
async def invitations(session: SignedInCaller, asked: Asked) -> Response:
    return await drawn("take_part", **await _rows(session, "waiting", asked))


async def _rows(session: CallerSession, group: Group, asked: _Asked) -> dict[str, object]:
    listings = await session.listings()
    page = await listings.page(group, asked.search, asked.after)
    rows, recent = page.rows, []
    if group == "waiting" and not asked.search:
        recent = [row for row in listings.newest("all", _RECENT) if not row.owes]
    latest = list(map(cursor, rows)), list(map(cursor, recent))
    shown = latest
    if asked.held or asked.held_recent:
        shown = asked.held.split(), asked.held_recent.split()
        rows, recent = map(listings.again, shown)
    return {
        "caller": session.caller,
        "search": asked.search or None,
        "after": asked.after,
        "rows": list(map(summary, rows)),
        "recent": list(map(summary, recent)),
        "terms_by_id": {row.id: listed_terms(listings, row) for row in [*recent, *rows]},
        "older": cursor(rows[-1]) if rows and page.has_older else None,
        "counts": page.counts,
        "held": urlencode({"held": " ".join(shown[0]), "held_recent": " ".join(shown[1])}),
        "is_behind": shown != latest,
        "new": len({*latest[0]} - {*shown[0]}),
    }
