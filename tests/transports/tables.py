"""The same table through a gateway, and on the bus in memory."""

import asyncio
from contextlib import asynccontextmanager

import comity
from comity.testing import MemoryBus
from tests.rig.callers import Caller
from tests.rig.parties import Table


class HttpTable(Table):
    """Its client is the operator's."""

    def __init__(self, services, gateway, operator):
        super().__init__(services, None)
        self.gateway, self.tokens = gateway, {None: operator}

    def connection_of(self, player):
        return {"gateway": self.gateway.url, "token": self.tokens[player]}

    async def new_name(self, player, **rights):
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
    await asyncio.gather(*map(table.new_name, list(table.names)))
    async with comity.Client(**table.connection_of(None)) as table.client:
        yield table
