"""The coordinator as Faust's guide would have it: agents, a Record, and a Table.

It keeps Faust's default of at-least-once, which is about twice as fast as its `exactly_once`.
"""

import os
import pickle
import tempfile
from base64 import b64encode

import faust

from benchmarks.peers.step import step
from comity.runtime.tasks import collect_garbage_rarely

NAMESPACE = os.environ["COMITY_NAMESPACE"]
PARTITIONS = 4

app = faust.App(
    f"{NAMESPACE}.faust",
    broker=f"kafka://{os.environ['COMITY_KAFKA']}",
    broker_max_poll_records=1000,
    consumer_auto_offset_reset="earliest",
    datadir=tempfile.mkdtemp(dir=os.environ["BENCHMARK_FOLDER"]),
    producer_linger=0.005,
    producer_max_batch_size=1_000_000,
    store="memory://",
    stream_buffer_maxsize=100_000,  # a full buffer makes Faust sleep for a second
    topic_disable_leader=True,
    topic_partitions=PARTITIONS,
    web_enabled=False,
)


class Stored(faust.Record, serializer="json"):
    """The table keeps the live object, so only the changelog pays for serialising it."""

    state: object

    def to_representation(self):
        return {"state": b64encode(pickle.dumps(self.state, 5)).decode()}


def raw_topic(*names):
    topics = [f"{NAMESPACE}.{name}" for name in names]
    return app.topic(*topics, key_serializer="raw", value_serializer="raw")


negotiations = app.Table("negotiations", key_type=str, value_type=Stored, partitions=PARTITIONS)
outputs = {
    name: raw_topic(name)
    for name in ("journal", "receipts", "resolutions", "inbox.buyer", "inbox.vendor")
}


@app.agent(raw_topic("openings", "proposals"))
async def coordinate(stream):
    async for key, value in stream.items():
        stored = negotiations.get(id := key.decode())
        state, records = step(stored and stored.state, value)
        if state:
            negotiations[id] = Stored(state)
        else:
            del negotiations[id]
        for topic, output, headers in records:
            await outputs[topic].send(key=key, value=output, headers=headers)


if __name__ == "__main__":
    collect_garbage_rarely()  # as comity does
    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
