"""A small deal, and agents for it under names that no other test uses."""

import asyncio
import secrets
from contextlib import asynccontextmanager

import comity
from tests.rig.processes import wait_until

DEAL = {"parties": ["buyer", "vendor"], "clauses": [{"id": "price", "min": 80, "max": 120}]}
PLAYBOOKS = {
    "buyer": {"positions": {"price": {"prefer": 84, "firmness": 4}}},
    "vendor": {"positions": {"price": {"prefer": 116}}},
}


def with_settings(**settings):
    return DEAL | {"settings": settings}


def in_process(deal=DEAL, **strategies):
    return comity.negotiate(deal | {"playbooks": PLAYBOOKS}, strategies)


async def until(condition, what):
    return await asyncio.to_thread(wait_until, condition, what)


class Table:
    """A client, and a fresh name for each party."""

    def __init__(self, services, client):
        self.services, self.client = services, client
        self.names = {party: f"{party}-{secrets.token_hex(4)}" for party in DEAL["parties"]}

    def agent(self, party, deal=DEAL, **options):
        defaults = {"playbook": PLAYBOOKS[party], "name": self.names[party], "counterparts": "*"}
        defaults |= {"deals": "any", "attempts": "any"}
        return comity.Agent(deal, party=party, **defaults | self.connection_of(party) | options)

    def connection_of(self, player):
        """Keywords for that player's agent, or with None, for a client."""
        return self.services.connection

    async def new_name(self, player):
        return self.names.setdefault(player, f"{player}-{secrets.token_hex(4)}")

    async def let_pass(self, seconds):
        """Here time passes by itself."""

    async def open(self, deal=DEAL, **options):
        return await self.client.open(deal, agents=self.names, **options)

    async def negotiate(self, deal=DEAL, **options):
        return await (await self.open(deal, **options)).result(60)


@asynccontextmanager
async def table_at(services):
    async with comity.Client(**services.connection) as client:
        yield Table(services, client)


def endings(agreements):
    return sorted(each.reason or each.status for each in agreements)


async def results(negotiations):
    return await asyncio.gather(*[each.result(90) for each in negotiations])


@asynccontextmanager
async def left_by(table, vendor):
    """The vendor joins and stops. The negotiation goes on once the event that this gives is set."""
    asked, go_on = asyncio.Event(), asyncio.Event()

    async def held_up(query):
        asked.set()
        await go_on.wait()
        return comity.concede(query)

    async with table.agent("buyer", strategy=held_up):
        async with vendor:
            negotiation = await table.open()
            await asyncio.wait_for(asked.wait(), 60)
        yield negotiation, go_on
