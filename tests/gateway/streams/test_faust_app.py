import json
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

import comity
from tests.rig.outsider import read_values, write
from tests.rig.parties import DEAL, PLAYBOOKS, in_process, until

APP = Path(__file__).parents[3] / "examples" / "faust-app" / "orders.py"


@contextmanager
def running_app(served, topic, folder):
    """On a new topic of orders, and so with no offsets."""
    admin = AdminClient({"bootstrap.servers": served.kafka})
    admin.create_topics([NewTopic(topic, 1)])[topic].result()
    environment = served.environment() | {"ORDERS_TOPIC": topic}
    with subprocess.Popen([sys.executable, APP, "worker"], cwd=folder, env=environment) as app:
        try:
            yield
        finally:
            app.kill()


def rows_with(folder, number):
    with closing(sqlite3.connect(folder / "orders.db")) as database, suppress(sqlite3.Error):
        rows = database.execute("SELECT number, status, reason, price FROM results").fetchall()
        return sorted(rows) if number in [row[0] for row in rows] else None


def abort_an_agreement(served):
    never = {"negotiation": "order-0", "metadata": {"order": "0"}, "status": "agreed", "terms": {}}
    never["agents"] = {"buyer": "purchasing"}
    producer = Producer({"bootstrap.servers": served.kafka, "transactional.id": served.topic("x")})
    producer.init_transactions()
    producer.begin_transaction()
    for partition in range(4):
        producer.produce(served.topic("agreements"), json.dumps(never), partition=partition)
    producer.flush()
    producer.abort_transaction()


def agent(served, party, name):
    own = {"playbook": PLAYBOOKS[party], "counterparts": "*", "deals": "any", "attempts": "any"}
    return comity.Agent(DEAL, party=party, name=name, **own | served.connection)


def order(number, **fields):
    return {"number": number, "supplier": "acme", "seats": 120} | fields


async def test_each_order_gets_one_row_through_repeats_bad_orders_and_a_kill(served, tmp_path):
    abort_an_agreement(served)
    bad = b"not JSON", None, order("8", supplier="Acme Ltd"), order("1", seats=5)
    lives = {"2": [order("1"), order("1"), *bad, order("2")], "3": [order("1"), order("3")]}

    async with agent(served, "buyer", "purchasing"), agent(served, "vendor", "acme"):
        for last, orders in lives.items():
            with running_app(served, topic := served.topic(f"orders-{last}"), tmp_path):
                for each in orders:
                    write(served.kafka, topic, each)
                await until(lambda last=last: rows_with(tmp_path, last), f"order {last}'s row")

    price = in_process().terms["price"]
    assert rows_with(tmp_path, "3") == [(number, "agreed", None, price) for number in "123"]
    agreements = read_values(served.kafka, served.topic("agreements"), "order-1")
    assert [each["metadata"] for each in agreements] == [{"order": "1", "seats": "120"}]
