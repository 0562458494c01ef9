"""The results of the campaigns that people are looking at, read once and then kept up to date."""

import asyncio
from copy import deepcopy
from typing import NamedTuple

from cachetools import TTLCache

from comity.gateway.campaigns import CampaignSummary, Results, Summary
from comity.gateway.campaigns.access import CallerCampaigns
from comity.gateway.console.campaign_table import CampaignTable

_MOST_CAMPAIGNS = 16
_IDLE_S = 600
_PATIENCE_S = 1.5


class Reading(NamedTuple):
    table: CampaignTable
    summary: Summary


class LiveResults:
    def __init__(self) -> None:
        self._followed: TTLCache[tuple[str, int], _Followed] = TTLCache(_MOST_CAMPAIGNS, _IDLE_S)

    async def latest(
        self, campaigns: CallerCampaigns, campaign: CampaignSummary
    ) -> tuple[Reading | None, bool]:
        """And whether it is behind. A page waits only briefly, and the reading goes on after it."""
        key = campaign.id, campaign.opened_at
        self._followed[key] = followed = self._followed.get(key) or _Followed()
        if followed.task is None:
            followed.task = asyncio.create_task(followed.catch_up(campaigns, campaign.id))
        await asyncio.wait([task := followed.task], timeout=_PATIENCE_S)
        if task.done():
            if followed.task is task:
                followed.task = None
            if task.exception():  # rows may have been passed over, so the next try starts afresh
                self._followed.pop(key, None)
            task.result()
        return followed.reading, not task.done()


class _Followed:
    def __init__(self) -> None:
        self.reading: Reading | None = None
        self.task: asyncio.Task[None] | None = None
        self._results: Results | None = None

    async def catch_up(self, campaigns: CallerCampaigns, id: str) -> None:
        self._results = results = self._results or await campaigns.results(id)
        rows = await results.catch_up()
        if self.reading and self.reading.table.headings == results.columns:
            table = self.reading.table
        else:
            table, rows = CampaignTable(results.deal, results.columns), results.rows
        await asyncio.to_thread(table.put, rows)
        self.reading = Reading(table, deepcopy(results.summary))
