"""What only an agent on Kafka does. `tests/transports` has the rest."""

import time

import pytest

import comity
from tests.rig.outsider import read_topic
from tests.rig.parties import DEAL, PLAYBOOKS


async def test_kafka_is_told_to_keep_an_agents_offsets_however_long_it_is_away(table):
    """Kafka's shortest retention is a minute, so this reads the date that it has noted."""
    async with table.agent("buyer") as buyer, table.agent("vendor"):
        await table.negotiate()

    group = table.services.topic(f"agent.{buyer.name}").encode()
    records = read_topic(table.services.kafka, "__consumer_offsets")
    commits = [each for each in records if group in each.key() and b".inbox." in each.key()]
    years = {(int.from_bytes(x.value()[-8:]) / 1000 - time.time()) // 31_557_600 for x in commits}
    assert years == {99}


async def test_an_agent_says_so_when_its_namespace_does_not_exist(deployment, caplog):
    async with comity.Agent(name="early", playbook=print, **deployment.connection):
        assert "no such namespace yet" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"playbook": PLAYBOOKS["buyer"], "name": "acme"}, "needs its `deal` and `party`"),
        ({"playbook": print}, "name: is needed"),
        ({"playbook": print, "name": "Acme Inc"}, "'Acme Inc' is not an agent's name"),
        ({"deal": DEAL, "party": "byer", "playbook": print}, "the nearest is 'buyer'"),
        ({"deal": DEAL, "party": "buyer", "playbook": {"positions": {}}}, "'price'"),
        ({"playbook": print, "name": "acme", "strategy": "mine:eager"}, "strategy: must be a func"),
        ({"playbook": print, "name": "acme", "on_close": []}, "on_close: must be a function"),
        ({"playbook": print, "name": "acme", "deals": 0}, "deals: must be a whole number"),
        ({"playbook": print, "name": "acme", "attempts": "all"}, "attempts: must be .* or 'any'"),
        ({"playbook": print, "name": "acme", "mandate": "a b"}, "'a b' is not a mandate's id"),
        ({"playbook": print, "name": "acme", "kafka": "http://x/"}, "must be HOST:PORT"),
    ],
)
def test_an_agent_that_could_never_work_is_refused_at_once(options, message):
    with pytest.raises(comity.BadInput, match=message):
        comity.Agent(**options)
