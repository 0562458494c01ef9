"""The links of a negotiation's people. A link is known only as it is issued."""

from typing import Literal

from fastapi import APIRouter, Response

from comity.gateway.campaigns.writing import csv_line
from comity.gateway.http.access import SignedInCaller
from comity_contracts.names import GUEST

router = APIRouter()


@router.post("/link/{action}")
async def change_link(
    session: SignedInCaller, id: str, guest: str, action: Literal["issue", "reissue", "revoke"]
) -> dict[str, str]:
    if action == "revoke":
        await session.revoke_link(id, guest)
        return {"link": ""}
    return {"link": await session.issue_link(id, guest)}


@router.post("/links")
async def issue_missing_links(session: SignedInCaller, id: str) -> Response:
    """As a CSV. Nobody's link stops working."""
    lines = [csv_line(["name", "link"])]
    for guest, has_link in ((await session.detail(id)).links or {}).items():
        if not has_link:
            lines.append(csv_line([guest.removeprefix(GUEST), await session.issue_link(id, guest)]))
    return Response(b"".join(lines), media_type="application/octet-stream")
