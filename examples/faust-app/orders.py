"""Opens a negotiation for each order, and keeps a row for each result: `python orders.py worker`"""

import asyncio
import json
import logging
import os
import sqlite3
from contextlib import suppress

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.errors import CommitFailedError
from pydantic import BaseModel, PositiveInt, ValidationError

import comity

KAFKA = os.environ.get("COMITY_KAFKA", "localhost:9092")
NAMESPACE = os.environ.get("COMITY_NAMESPACE", "comity")
ORDERS = os.environ.get("ORDERS_TOPIC", "orders")
BUYER = "purchasing"
DEAL = {"parties": ["buyer", "vendor"], "clauses": [{"id": "price", "min": 80, "max": 120}]}

log = logging.getLogger("orders")
app = faust.App(
    f"{ORDERS}-to-deals",
    broker=[f"kafka://{address}" for address in KAFKA.split(",")],
    consumer_auto_offset_reset="earliest",
    stream_recovery_delay=0,
    topic_disable_leader=True,
    web_enabled=False,
)


class Order(BaseModel):
    number: str
    supplier: str
    seats: PositiveInt


@app.agent(app.topic(ORDERS, key_serializer="raw", value_serializer="raw"))
async def open_negotiations(orders: faust.Stream) -> None:
    async with comity.Client() as client:
        # By itself, Faust would acknowledge an order even if the code below failed on it.
        async for event in orders.noack().events():
            try:
                await open_for(client, Order.model_validate_json(event.value or b""))
            except (ValidationError, comity.BadInput, comity.Refused) as error:
                log.error("passed over %s:%s: %s", event.message.tp, event.message.offset, error)
            event.ack()


async def open_for(client: comity.Client, order: Order) -> None:
    """The whole opening follows from the order, so sending it again changes nothing."""
    while True:
        try:
            await client.open(
                DEAL,
                id=f"order-{order.number}",
                agents={"buyer": BUYER, "vendor": order.supplier},
                metadata={"order": order.number, "seats": str(order.seats)},
            )
            return
        except (comity.BusError, comity.Refused) as error:
            if isinstance(error, comity.Refused) and error.code != "busy":
                raise
            log.warning("trying order %r again: %s", order.number, error)
            await asyncio.sleep(5)


@app.task
async def keep_results() -> None:
    """A Faust stream would also show aborted records, such as an agreement that was never made."""
    database = sqlite3.connect("orders.db")
    database.execute(
        "CREATE TABLE IF NOT EXISTS results (id PRIMARY KEY, number, status, reason, price)"
    )
    async with AIOKafkaConsumer(
        f"{NAMESPACE}.agreements",
        bootstrap_servers=KAFKA,
        group_id=f"{ORDERS}-to-rows",
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        enable_auto_commit=False,
    ) as agreements:
        async for record in agreements:
            result = json.loads(record.value)
            number = result["metadata"].get("order")
            if number and result["agents"].get("buyer") == BUYER:
                outcome = result["status"], result.get("reason"), result["terms"].get("price")
                with database:  # the key makes a repeat harmless
                    insert = "INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?, ?)"
                    database.execute(insert, (result["negotiation"], number, *outcome))
            with suppress(CommitFailedError):  # after a rebalance, the new owner reads it again
                await agreements.commit()  # only now, so that a crash loses no row


if __name__ == "__main__":
    app.main()
