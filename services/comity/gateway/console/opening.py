"""Opening a deal, a tender or a campaign from its files."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from msgspec import json
from pydantic import Field

from comity.bus.connection import PASSING_FAULTS
from comity.errors import BusError, ComityError
from comity.files.load import load_deal, load_playbook
from comity.gateway.campaigns import Progress, Sheet
from comity.gateway.campaigns.access import CallerCampaigns
from comity.gateway.campaigns.opening import require_campaign_names
from comity.gateway.console.campaigns import OwnCampaigns
from comity.gateway.console.drawing import drawn
from comity.gateway.console.uploads import Upload, most_upload_bytes
from comity.gateway.core.shapes import Opening
from comity.gateway.http.access import SignedInCaller
from comity.gateway.http.bodies import read_body
from comity_contracts.limits import MAX_PARTIES
from comity_contracts.model import Model, validate
from comity_contracts.problems import BadInput

router = APIRouter(prefix="/open")

Kind = Literal["deal", "tender", "campaign"]

_MOST_NOTES = 50


class _NegotiationForm(Model):
    id: str
    deal: Upload
    agents: dict[str, str] = Field(max_length=MAX_PARTIES)
    candidates: dict[str, list[str]] = {}


class _CampaignForm(Model):
    id: str
    deal: Upload
    playbook: Upload
    sheet: Upload
    party: str
    inviter: str | None = None


@router.get("")
async def form(session: SignedInCaller, request: Request, kind: Kind = "deal") -> Response:
    session.require_opener()
    most_bytes = most_upload_bytes(request.app.state.gateway.settings.gateway_max_body_bytes)
    reference = f"{kind}-{datetime.now(UTC).date()}-{secrets.token_hex(2)}"
    return await drawn("open", kind=kind, most_bytes=most_bytes, reference=reference)


@router.post("/players")
async def players(session: SignedInCaller, request: Request, kind: Kind) -> Response:
    session.require_opener()
    upload = await read_body(request, Upload)
    deal = await asyncio.to_thread(upload.loaded, load_deal)
    if kind != "deal" and len(deal.parties) != 2:
        raise BadInput.at(
            ("parties",), f"a {kind} needs two, and this deal has {len(deal.parties)}"
        )
    # A campaign has a default of its own, which the check of its sheet tells.
    is_known = kind != "campaign" or "join_timeout" in deal.settings.model_fields_set
    return await drawn(
        "players",
        kind=kind,
        deal=deal,
        parties=list(enumerate(deal.parties)),
        join_timeout=deal.settings.join_timeout if is_known else None,
        caller_agent=session.caller.agent or "",
    )


@router.post("/negotiation", status_code=204)
async def open_negotiation(session: SignedInCaller, request: Request) -> None:
    session.require_opener()
    typed = await read_body(request, _NegotiationForm)
    deal = await asyncio.to_thread(typed.deal.loaded, load_deal)
    fields = {"deal": deal, "agents": typed.agents, "candidates": typed.candidates}
    await session.open(typed.id, validate(Opening, fields))


@router.post("/campaign/check")
async def check_campaign(
    session: SignedInCaller, campaigns: OwnCampaigns, request: Request
) -> dict[str, object]:
    session.require_opener()
    sheet = await _checked(campaigns, await read_body(request, _CampaignForm))
    return {"rows": len(sheet), "notes": sheet.notes}


@router.post("/campaign")
async def open_campaign(
    session: SignedInCaller, campaigns: OwnCampaigns, request: Request
) -> Response:
    session.require_opener()
    typed = await read_body(request, _CampaignForm)
    steps = _steps(campaigns, typed.id, await _checked(campaigns, typed), typed.inviter)
    lines = (json.encode(step) + b"\n" async for step in steps)
    return StreamingResponse(lines, media_type="application/jsonl")


async def _checked(campaigns: CallerCampaigns, typed: _CampaignForm) -> Sheet:
    require_campaign_names(typed.id, typed.inviter)
    deal = await asyncio.to_thread(typed.deal.loaded, load_deal)
    playbook = await asyncio.to_thread(typed.playbook.loaded, lambda p: load_playbook(p, deal))
    return await campaigns.check(typed.sheet.content, typed.sheet.name, deal, typed.party, playbook)


async def _steps(
    campaigns: CallerCampaigns, id: str, sheet: Sheet, inviter: str | None
) -> AsyncIterator[dict[str, object]]:
    """The last has `done` or a `fault`. Opening stops if nobody reads on."""
    told, notes = asyncio.Queue[Progress | None](), 0

    async def open_all() -> None:
        async for _ in campaigns.open(id, sheet, inviter=inviter, progress=told.put_nowait):
            pass

    opening = asyncio.create_task(open_all())
    opening.add_done_callback(lambda _: told.put_nowait(None))
    try:
        while progress := await told.get():
            notes += bool(progress.note)
            yield {"opened": progress.done, "note": progress.note if notes <= _MOST_NOTES else None}
        await opening
        if notes > _MOST_NOTES:
            yield {"opened": len(sheet), "note": f"And {notes - _MOST_NOTES:,} more."}
        yield {"done": True}
    except (BusError, *PASSING_FAULTS):
        yield {"fault": "the gateway cannot use Kafka"}
    except ComityError as error:
        yield {"fault": str(error)}
    finally:
        opening.cancel()
