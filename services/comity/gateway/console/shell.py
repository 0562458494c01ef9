"""What anybody may load: the empty page, and its scripts and styles. None of it holds data."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from comity.errors import Refused
from comity.gateway.console.drawing import draw
from comity.report import stylesheet
from comity_contracts.limits import MAX_DECLINE_REASON_CHARACTERS

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types drawn"
)
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def shell_router(*, on_gateway: bool) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    page = draw("shell", on_gateway=on_gateway, reason_characters=MAX_DECLINE_REASON_CHARACTERS)
    folder = files("comity.gateway.console") / "assets"
    assets = {
        file.name: file.read_bytes()
        for file in folder.iterdir()
        if PurePath(file.name).suffix in _MEDIA_TYPES
    }
    assets["report.css"] = stylesheet().encode()

    @router.get("/")
    async def shell() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY})

    @router.get("/console/assets/{name}")
    async def asset(name: str) -> Response:
        if name not in assets:
            raise Refused("unknown", "the console has no such file")
        return Response(assets[name], media_type=_MEDIA_TYPES[PurePath(name).suffix])

    return router
