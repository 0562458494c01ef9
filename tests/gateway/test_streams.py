import asyncio
from pathlib import Path
from types import SimpleNamespace

from comity.bus.connection import Bus
from comity.gateway.core.index import OPERATOR
from comity.gateway.core.indexer import Indexer
from comity.gateway.core.replica import Replica
from comity.gateway.core.responses import Responses
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.stories import Stories
from comity.gateway.core.streams import Streams
from comity.gateway.core.tokens import Grant

LOG = min((Path(__file__).parents[1] / "fixtures/logs/v1").glob("*.jsonl"))


async def test_a_reader_that_catches_up_lets_other_work_run_between_its_events():
    settings, lines = GatewaySettings(), LOG.read_bytes().splitlines()
    replica, grant = Replica(Bus(settings), 1), Grant("digest", None, True, 0)
    Indexer(replica.index).take(SimpleNamespace(value=line, partition=0) for line in lines)
    replica.is_ready, replica.tokens.grants[grant.digest] = True, grant
    streams = Streams(settings, replica, Responses(replica, Stories(replica.index)))
    frames = streams.of_all(grant, OPERATOR, "0")
    await anext(frames)

    for line in lines:
        other_work = asyncio.create_task(asyncio.Event().wait())
        other_work.cancel()
        assert line in await anext(frames)
        assert other_work.done()
