"""The pages of campaigns, and their files and links."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict
from tempfile import TemporaryFile
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse

from comity.gateway.campaigns import OpenedRow, write_results
from comity.gateway.campaigns.access import CallerCampaigns
from comity.gateway.campaigns.writing import csv_line
from comity.gateway.console.campaign_table import Asked
from comity.gateway.console.drawing import drawn, link
from comity.gateway.console.live_results import LiveResults
from comity.gateway.http.access import SignedInCaller

_PIECE_BYTES = 2**16


async def _campaigns(request: Request, session: SignedInCaller) -> CallerCampaigns:
    return CallerCampaigns(request.app.state.gateway, session)


OwnCampaigns = Annotated[CallerCampaigns, Depends(_campaigns)]


def campaigns_router() -> APIRouter:
    router, live = APIRouter(), LiveResults()

    @router.get("/campaigns")
    async def listing(session: SignedInCaller, campaigns: OwnCampaigns) -> Response:
        session.require_opener()
        return await drawn("campaigns", campaigns=await campaigns.list())

    @router.get("/campaign")
    async def page(
        campaigns: OwnCampaigns, id: str, asked: Annotated[Asked, Depends()]
    ) -> Response:
        campaign = await campaigns.find(id)
        reading, is_behind = await live.latest(campaigns, campaign)
        if reading is None:
            return await drawn("campaign", campaign=campaign, table=None)

        def here(**changes: object) -> str:
            query = asdict(asked) | {"search": asked.search or None, "page": None} | changes
            return link("campaign", id=id, **query)

        return await drawn(
            "campaign",
            campaign=campaign,
            asked=asked,
            here=here,
            found=await asyncio.to_thread(reading.table.find, asked),
            is_behind=is_behind,
            **reading._asdict(),
        )

    @router.get("/campaign/file")
    async def download(
        campaigns: OwnCampaigns, id: str, kind: Literal["csv", "xlsx", "links"]
    ) -> Response:
        file = TemporaryFile()  # noqa: SIM115 (it outlives this call, and closes once it is sent)
        if kind == "links":
            file.write(csv_line(OpenedRow._fields))
            async for row in await campaigns.links(id):
                file.write(csv_line(row))
        else:
            await asyncio.to_thread(write_results, await campaigns.results(id), kind, file)
        return StreamingResponse(_pieces(file), media_type="application/octet-stream")

    @router.post("/campaign/link/{action}")
    async def row_link(
        campaigns: OwnCampaigns, id: str, row: str, action: Literal["show", "reissue", "revoke"]
    ) -> dict[str, str]:
        if action == "revoke":
            await campaigns.revoke_link(id, row)
            return {"link": ""}
        give = campaigns.link if action == "show" else campaigns.reissue_link
        return {"link": await give(id, row)}

    return router


async def _pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        file.seek(0)
        while piece := file.read(_PIECE_BYTES):
            yield piece
