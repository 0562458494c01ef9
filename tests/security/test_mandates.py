import asyncio

import pytest

import comity
from tests.security.deals import DEAL, agent


async def test_an_agents_acls_cover_the_mandates_of_its_own_name_and_no_others(secured, services):
    buyer = agent(secured, "buyer", deals=1, mandate="buyer.order-17")
    async with comity.Client(**secured.settings("opener")) as client, agent(secured, "vendor"):
        await client.open(DEAL)
        await asyncio.wait_for(buyer.run(), 60)
    assert buyer.mandate_used == "1 deal made"

    with pytest.raises(comity.BusError, match=r"denies access to \S+mandate\.buyer.*'vendor\."):
        await agent(secured, "vendor", mandate="buyer.order-17").run()
