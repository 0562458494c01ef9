"""Negotiations for people: as sentences, as text for a terminal, and as web pages."""

from typing import TYPE_CHECKING

from comity.runtime.lazy_names import load_on_first_use

if TYPE_CHECKING:
    from comity.report.file import Report as Report
    from comity.report.pages import components as components
    from comity.report.pages import stylesheet as stylesheet
    from comity.report.readers import operator_view as operator_view
    from comity.report.readers import party_view as party_view

_NAMES = {
    "comity.report.file": ["Report"],
    "comity.report.pages": ["components", "stylesheet"],
    "comity.report.readers": ["operator_view", "party_view"],
}
load_on_first_use(__name__, _NAMES)
