"""The same table through a gateway, and on the bus in memory."""

import asyncio
from contextlib import asynccontextmanager

import comity
from comity.bus.namespace import ensure_gateway_topics, ensure_inboxes
from comity.bus.sending import send_all
from comity.gateway.core.tokens import Grant, digest_of, grant_record, new_token
from comity.testing import MemoryBus
from tests.rig.callers import Caller, fresh
from tests.rig.parties import Table


async def issue_many(bus, count):
    """Names with their tokens. One by one, this would take longer than the tests do."""
    agents = [(fresh("agent"), new_token()) for _ in range(count)]
    async with bus.client() as client, bus.producer() as producer:
        layout = await ensure_gateway_topics(bus, client)
        await ensure_inboxes(bus, client, [name for name, _ in agents], layout)
        grants = [Grant(digest_of(token), name, False, 0) for name, token in agents]
        await send_all(producer, [grant_record(bus.topics, grant) for grant in grants])
    return agents


class HttpTable(Table):
    """Its client is the operator's."""

    def __init__(self, services, gateway):
        super().__init__(services, None)
        self.gateway, self.tokens = gateway, {None: gateway.operator}
        for party in self.names:
            self.names[party], self.tokens[party] = gateway.unused_agents.pop()

    def connection_of(self, player):
        return {"gateway": self.gateway.url, "token": self.tokens[player]}

    async def new_name(self, player, **rights):
        """A player that has a name gets another token."""
        name = await super().new_name(player)
        caller = await asyncio.to_thread(Caller.new, self.services, self.gateway, name, **rights)
        self.tokens[player] = caller.token
        caller.close()
        return name


class MemoryTable(Table):
    def __init__(self):
        super().__init__(None, None)
        self.bus = MemoryBus()

    def connection_of(self, player):
        return {"bus": self.bus}

    async def let_pass(self, seconds):
        await self.bus.advance(seconds + 1, timeout=0.3)


@asynccontextmanager
async def laid(table):
    async with comity.Client(**table.connection_of(None)) as table.client:
        yield table
