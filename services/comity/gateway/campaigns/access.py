"""What one caller of a gateway may do with campaigns.

A campaign belongs to the agent that opened it, and the operator has them all. To anybody else it
does not exist. A token with a mandate, and a link, have none.
"""

import asyncio
from collections.abc import AsyncIterator, Callable

from comity.errors import Refused
from comity.gateway.campaigns.links import OpenedRow, link_of, links_of, reissue_link, revoke_link
from comity.gateway.campaigns.opening import Progress, open_campaign
from comity.gateway.campaigns.results import Results, campaign_results
from comity.gateway.campaigns.sheet import Sheet, read_sheet
from comity.gateway.campaigns.store import CampaignSummary, list_campaigns
from comity.gateway.core.service import Gateway
from comity.gateway.core.session import CallerSession
from comity_contracts.deal import Deal
from comity_contracts.playbook import Playbook
from comity_contracts.problems import quoted


class CallerCampaigns:
    def __init__(self, gateway: Gateway, session: CallerSession) -> None:
        self._gateway, self._session, self._caller = gateway, session, session.caller
        self._bus, self._public_url = gateway.bus, gateway.settings.links_url

    @property
    def may_open(self) -> bool:
        return self._caller.opener and not self._caller.mandate

    async def list(self) -> list[CampaignSummary]:
        """The newest first."""
        if not self.may_open:
            return []
        found, caller = await list_campaigns(self._bus), self._caller
        return [each for each in found if caller.operator or each.opener == caller.agent]

    async def find(self, id: str) -> CampaignSummary:
        for campaign in await self.list():
            if campaign.id == id:
                return campaign
        raise Refused("unknown", f"you have no campaign {quoted(id)}")

    async def check(
        self, data: bytes, file_name: str, deal: Deal, party: str, playbook: Playbook
    ) -> Sheet:
        """Opens nothing. Raises `BadInput` with each fault's row and column."""
        self._session.require_opener()
        return await asyncio.to_thread(read_sheet, data, file_name, deal, party, playbook)

    def open(
        self,
        id: str,
        sheet: Sheet,
        *,
        inviter: str | None = None,
        progress: Callable[[Progress], object] = lambda progress: None,
    ) -> AsyncIterator[OpenedRow]:
        """The rows open as this is gone through. Only the operator invites in another's name."""
        self._session.require_opener()
        agent = self._caller.agent
        return open_campaign(
            self._bus,
            self._gateway.opener,
            id,
            sheet,
            inviter=agent or inviter,
            opener=agent,
            public_url=self._public_url,
            progress=progress,
        )

    async def results(self, id: str) -> Results:
        await self.find(id)
        return await campaign_results(self._bus, id)

    async def links(self, id: str) -> AsyncIterator[OpenedRow]:
        await self.find(id)
        return links_of(self._bus, id, self._public_url)

    async def link(self, id: str, row: str) -> str:
        """That of the row of that name, or nothing if it is revoked."""
        await self.find(id)
        return await link_of(self._bus, id, row, self._public_url)

    async def reissue_link(self, id: str, row: str) -> str:
        await self.find(id)
        return await reissue_link(self._bus, id, row, self._public_url)

    async def revoke_link(self, id: str, row: str) -> None:
        await self.find(id)
        await revoke_link(self._bus, id, row)
