"""A program with a tracer provider of its own, which opens and plays through a gateway.

It accepts the draft once a file appears.
"""

import asyncio
import sys
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import comity
from tests.rig.processes import wait_until

tracer = trace.get_tracer("purchasing")


async def main(folder, gateway, token):
    def approve(draft):
        with tracer.start_as_current_span("ask the owner"):
            print("asked", flush=True)
            return wait_until(Path(folder, "accept").exists, "the owner", timeout=250)

    deal, playbook = Path(folder, "deal.json"), Path(folder, "buyer.json")
    connection = {"gateway": gateway, "token": token}
    agent = comity.Agent(deal, party="buyer", playbook=playbook, approve=approve, **connection)
    playing = asyncio.create_task(agent.run())
    async with comity.Client(**connection) as client:
        with tracer.start_as_current_span("order"):
            await client.open(deal, id="order-1")
    await playing


if __name__ == "__main__":
    provider = TracerProvider(resource=Resource({"service.name": "purchasing"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    asyncio.run(main(*sys.argv[2:]))
