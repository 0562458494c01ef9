"""A deal whose playbooks hold values that can be searched for, and ways to play it."""

import asyncio
import json

import comity
from tests.rig.outsider import read_values, write
from tests.rig.processes import wait_until
from tests.security.secured import TOPICS

DEAL = {
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "price", "min": 0, "max": 10**9},
        {"id": "law", "ordered": False, "options": ["Delaware", "Spain"]},
    ],
}
PLAYBOOKS = {
    "buyer": {
        "walk_away": "7.1357913",
        "require": ["price <= 853197531", {"if": "law == 'Spain'", "then": "price <= 842086420"}],
        "positions": {
            "price": {"prefer": 300_000_000, "max": 864_209_753, "priority": "3.9182736"},
            "law": {"scores": {"Delaware": "91.2468024", "Spain": "13.5791357"}},
        },
    },
    "vendor": {
        "walk_away": "6.8642086",
        "require": ["price >= 158147036"],
        "positions": {
            "price": {"prefer": 700_000_000, "min": 147_036_925, "priority": "2.5647382"},
            "law": {"scores": {"Delaware": "22.9753197", "Spain": "88.6420864"}},
        },
    },
}
MARKERS = {
    "buyer": [
        "7.1357913",
        "864209753",
        "3.9182736",
        "91.2468024",
        "13.5791357",
        "853197531",
        "842086420",
    ],
    "vendor": ["6.8642086", "147036925", "2.5647382", "22.9753197", "88.6420864", "158147036"],
}
EXPECTED = comity.negotiate(DEAL | {"playbooks": PLAYBOOKS})


def agent(secured, party, way="SCRAM-SHA-512", **keywords):
    keywords = {"playbook": PLAYBOOKS[party], **secured.settings(f"agent.{party}", way), **keywords}
    return comity.Agent(DEAL, party=party, **{"deals": "any", "attempts": "any"} | keywords)


def saved(folder, name, content):
    path = folder / f"{name}.json"
    path.write_text(json.dumps(content))
    return path


async def send_as(secured, role, command, topic=TOPICS.proposals):
    key, config = command["negotiation"], secured.librdkafka(role)
    await asyncio.to_thread(write, None, topic, command, key, config=config)


async def message_for(secured, name, negotiation, type):
    def arrived():
        inbox = read_values(secured.at["open"], TOPICS.inbox(name), negotiation)
        return [each for each in inbox if each["type"] == type]

    return (await asyncio.to_thread(wait_until, arrived, f"a {type}"))[0]
