"""A gateway's metrics. Labels are fixed words, never callers' text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comity.gateway.core.service import Gateway
from comity.gateway.webhooks import metrics as webhooks

_RESPONSES = Counter("comity_gateway_responses", "Responses begun", ["status"], registry=None)


def exposition(gateway: Gateway) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    streams = Gauge("comity_gateway_streams", "Open event streams", registry=registry)
    streams.set(gateway.streams.open_count)
    for counter in _RESPONSES, webhooks.DELIVERIES:
        registry.register(counter)
    return generate_latest(registry)


class CountedResponses:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def count_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                _RESPONSES.labels(message["status"]).inc()
            await send(message)

        await self._app(scope, receive, count_and_send)
