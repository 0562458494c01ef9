"""The coordinator in Quix Streams, with State and exactly-once.

As its guide would have it, each record gets its negotiation from State and puts it back. With
`--cached`, live negotiations stay in a dict and State gets only each command, as in comity. That
has no way back from a restart or a rebalance, and shows the most that tuning could give.
"""

import os
import pickle
import sys
import tempfile

from quixstreams import Application

from benchmarks.peers.step import step
from comity.runtime.tasks import collect_garbage_rarely

NAMESPACE = os.environ["COMITY_NAMESPACE"]
live = {}


def coordinate(value, key, timestamp, headers, state):
    stored = state.get_bytes("negotiation")
    negotiation, records = step(stored and pickle.loads(stored), value)
    if negotiation:
        state.set_bytes("negotiation", pickle.dumps(negotiation, 5))
    else:
        state.delete("negotiation")
    return records


def coordinate_cached(value, key, timestamp, headers, state):
    before = live.pop(key, None)
    negotiation, records = step(before, value)
    if negotiation:
        live[key] = negotiation
        state.set_bytes(
            negotiation.journal.chain.length, value if before else negotiation.bare_deal
        )
    else:
        for number in range(1, before.journal.chain.length):
            state.delete(number)
    return records


def main():
    app = Application(
        os.environ["COMITY_KAFKA"],
        consumer_group=f"{NAMESPACE}.quix",
        auto_offset_reset="earliest",
        commit_interval=0.5,
        consumer_poll_timeout=0.02,
        processing_guarantee="exactly-once",
        state_dir=tempfile.mkdtemp(dir=os.environ["BENCHMARK_FOLDER"]),
        loglevel="ERROR",
    )

    def topic(name):
        raw = {"value_serializer": "bytes", "value_deserializer": "bytes"}
        return app.topic(f"{NAMESPACE}.{name}", **raw)

    outputs = {
        name: topic(name)
        for name in ("journal", "receipts", "resolutions", "inbox.buyer", "inbox.vendor")
    }
    # One input topic: joining two makes Quix Streams buffer and sort by time, which is slower.
    records = app.dataframe(topic("proposals")).apply(
        coordinate_cached if "--cached" in sys.argv else coordinate,
        stateful=True,
        metadata=True,
        expand=True,
    )
    routed = records.set_headers(lambda record, *_: [*record[2], ("topic", record[0])])
    routed.apply(lambda record: record[1]).to_topic(lambda *row: outputs[row[3].pop()[1]])
    collect_garbage_rarely()  # as comity does
    app.run()


if __name__ == "__main__":
    main()
