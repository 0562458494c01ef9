"""Views as HTML. The templates are given views and nothing else, and escape all that they print."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from string import ascii_uppercase
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from comity.report import consent, geometry, sentences, tenders
from comity.report.sentences import counted, listed, no_deal_in_brief, rule_in_brief, short_name
from comity.report.summary import SummaryView
from comity.report.views import NegotiationView


@cache
def environment() -> Environment:
    """Other pages can build on it with `overlay`, and import `components.html`."""
    jinja = Environment(
        loader=PackageLoader("comity.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.globals.update(consent=consent, geometry=geometry, sentences=sentences, tenders=tenders)
    jinja.filters.update(
        short=_short,
        named=short_name,
        whole_dates=_whole_dates,
        with_code=_with_code,
        counted=counted,
        listed=listed,
        no_deal_in_brief=no_deal_in_brief,
        meaning=rule_in_brief,
        letter=ascii_uppercase.__getitem__,
    )
    return jinja


def components() -> Any:
    """The macros, as functions from a view to an HTML fragment: `components().terms(view)`."""
    return environment().get_template("components.html").module


def stylesheet() -> str:
    """Styles what lies inside an element of the class `comity`, and nothing else."""
    return _css("report.css")


def _css(name: str) -> str:
    return files("comity.report").joinpath("templates", name).read_text("utf-8")


def page(
    views: Sequence[NegotiationView], summary: SummaryView | None, note: str | None
) -> Iterator[str]:
    """A whole document, piece by piece. Its own policy lets it load nothing and run nothing."""
    style = stylesheet() + _css("page.css")
    style_hash = b64encode(sha256(style.encode()).digest()).decode()
    values = {"views": views, "summary": summary, "note": note, "style_hash": style_hash}
    return environment().get_template("page.html").generate(values, style=Markup(style))


def _whole_dates(text: str) -> Markup:
    """In a narrow cell, a browser would break a date at its hyphens."""
    escaped = str(escape(text))
    return Markup(re.sub(r"\b\d{4}-\d\d-\d\d\b", r'<span class="date">\g<0></span>', escaped))


def _with_code(sentence: str) -> Markup:
    """A requirement stands in backticks, and reads better as code. It may have some of its own."""
    start, stop = sentence.find("`"), sentence.rfind("`")
    if start == stop:
        return escape(sentence)
    parts = sentence[:start], sentence[start + 1 : stop], sentence[stop + 1 :]
    return Markup("{}<code>{}</code>{}").format(*parts)


def _short(text: str, most: int = 120) -> str:
    """For a phrase. A name takes `named`, which keeps it apart from other names."""
    return text if len(text) <= most else text[: most - 1] + "…"
