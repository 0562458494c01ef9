"""Campaigns: one negotiation and one link for each row of a sheet, and their results.

To follow a sheet, read `sheet.py`, `opening.py` and `results.py`.
"""

from comity.gateway.campaigns.links import OpenedRow, links_of, reissue_link, revoke_link
from comity.gateway.campaigns.opening import Progress, open_campaign
from comity.gateway.campaigns.results import Results, campaign_results
from comity.gateway.campaigns.sheet import Sheet, read_sheet
from comity.gateway.campaigns.store import CampaignSummary, list_campaigns
from comity.gateway.campaigns.summary import Change, Summary
from comity.gateway.campaigns.writing import write_results

__all__ = [
    "CampaignSummary",
    "Change",
    "OpenedRow",
    "Progress",
    "Results",
    "Sheet",
    "Summary",
    "campaign_results",
    "links_of",
    "list_campaigns",
    "open_campaign",
    "read_sheet",
    "reissue_link",
    "revoke_link",
    "write_results",
]
