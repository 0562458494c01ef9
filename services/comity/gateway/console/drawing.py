"""The console's templates, which build on the report's and escape all that they print."""

import asyncio
from datetime import UTC, datetime
from functools import cache
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader

from comity.gateway.console import players
from comity.gateway.console.unusual_settings import unusual_settings
from comity.report import pages


@cache
def _environment() -> Environment:
    report = pages.environment()
    assert report.loader is not None
    own = PrefixLoader({"console": PackageLoader("comity.gateway.console")})
    jinja = report.overlay(loader=ChoiceLoader([own, report.loader]))
    jinja.filters = {
        **report.filters,
        "player": players.player_name,
        "unprefixed": players.unprefixed,
    }
    jinja.globals = {
        **report.globals,
        "link": link,
        "moment": _moment,
        "players": players.players,
        "candidates": players.candidates,
        "is_candidate": players.is_candidate,
        "is_out": players.is_out,
        "unusual_settings": unusual_settings,
    }
    return jinja


def draw(template: str, **values: object) -> str:
    return _environment().get_template(f"console/{template}.html").render(values)


async def drawn(template: str, **values: object) -> HTMLResponse:
    return HTMLResponse(await asyncio.to_thread(draw, template, **values))


def link(page: str, /, **query: object) -> str:
    """The script fetches `console/PAGE?QUERY` for it."""
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"#/{page}?{given}" if given else f"#/{page}"


def _moment(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds // 1000, UTC).isoformat()
