"""The playground's routes. They keep nothing, and need no broker."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, Request, Response

from comity.errors import Refused
from comity.gateway.console.trials import Example, Trial, draw_playground, draw_trial, scenario_file
from comity.gateway.http.bodies import read_body

MAX_WAITING = 16


class _Turns:
    """A thread of its own, so that play never takes the threads that real negotiations use."""

    def __init__(self) -> None:
        self._thread, self._waiting = ThreadPoolExecutor(1, "playground"), 0

    async def take(self, draw: Callable[[], str], media_type: str = "text/html") -> Response:
        if self._waiting >= MAX_WAITING:
            raise Refused("busy", "the playground has too much to work out; try again")
        self._waiting += 1
        try:
            text = await asyncio.wrap_future(self._thread.submit(draw))
            return Response(text, media_type=media_type)
        finally:
            self._waiting -= 1


def playground_router() -> APIRouter:
    router = APIRouter(prefix="/console", include_in_schema=False)
    pages, trials = _Turns(), _Turns()  # so that somebody's hard trial keeps no page from opening

    @router.get("/playground")
    async def page(example: Example = "one-clause") -> Response:
        return await pages.take(lambda: draw_playground(example))

    @router.post("/playground")
    async def result(request: Request, example: Example = "one-clause") -> Response:
        trial = await read_body(request, Trial)
        return await trials.take(lambda: draw_trial(example, trial))

    @router.post("/playground/scenario")
    async def download(request: Request, example: Example) -> Response:
        trial = await read_body(request, Trial)
        return await pages.take(lambda: scenario_file(example, trial), "application/yaml")

    return router
