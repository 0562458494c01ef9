"""The console's templates, which build on the report's and escape all that they print."""

import asyncio
from datetime import UTC, datetime
from functools import cache
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader

from comity.gateway.console.unusual_settings import unusual_settings
from comity.report import pages


@cache
def _environment() -> Environment:
    report = pages.environment()
    assert report.loader is not None
    own = PrefixLoader({"console": PackageLoader("comity.gateway.console")})
    return report.overlay(loader=ChoiceLoader([own, report.loader]))


def draw(template: str, **values: object) -> str:
    page = _environment().get_template(f"console/{template}.html")
    return page.render(values, link=_link, moment=_moment, unusual_settings=unusual_settings)


async def drawn(template: str, **values: object) -> HTMLResponse:
    return HTMLResponse(await asyncio.to_thread(draw, template, **values))


def _link(page: str, **query: str | None) -> str:
    """The script fetches `console/PAGE?QUERY` for it."""
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"#/{page}?{given}" if given else f"#/{page}"


def _moment(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds // 1000, UTC).isoformat()
