"""Negotiations as web pages: a story becomes a view for one reader, and only views are drawn."""

from comity.report.file import Report
from comity.report.pages import components, stylesheet
from comity.report.readers import operator_view, party_view

__all__ = ["Report", "components", "operator_view", "party_view", "stylesheet"]
