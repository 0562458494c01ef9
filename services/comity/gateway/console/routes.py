"""The console's pages that need a gateway."""

from fastapi import APIRouter

from comity.gateway.console import links, lists, negotiations, opening
from comity.gateway.console.campaigns import campaigns_router


def console_router() -> APIRouter:
    router = APIRouter(prefix="/console", include_in_schema=False)
    for part in lists.router, negotiations.router, links.router, opening.router, campaigns_router():
        router.include_router(part)
    return router
