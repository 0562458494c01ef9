"""A run with every kind of message. The CloudEvents SDK opens, and plays the vendor."""

import asyncio
from typing import NamedTuple

from cloudevents.core.bindings import kafka as binding
from cloudevents.core.v1.event import CloudEvent

import comity
from comity.consent.keys import new_key
from comity_contracts.asyncapi import CHANNELS
from comity_engine import sign
from tests.rig.outsider import read_topic, read_values, write
from tests.rig.processes import wait_until

DEAL = {
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "price", "min": 80, "max": 120},
        {"id": "support", "options": ["email", "phone", "on-site"]},
    ],
}
PLAYBOOKS = {
    "buyer": {"positions": {"price": {"prefer": 84, "firmness": 4}, "support": "on-site"}},
    "vendor": {
        "positions": {
            "price": {"prefer": 116, "min": 90},
            "support": {"prefer": "email", "firmness": 2, "acceptable": ["email", "on-site"]},
        }
    },
}
AGENTS = {"buyer": "purchasing", "vendor": "supplier"}
MODES = {"binary": binding.to_binary_event, "structured": binding.to_structured_event}
WITH_APPROVAL = "accepted", "rejected"
ENDINGS = "binary", "structured", "declined", "withdrawn", "timeout", "cancelled", *WITH_APPROVAL
"""The ids of the negotiations. The first two are played to the end, in the mode of that name."""
COUNTER = {"positions": PLAYBOOKS["vendor"]["positions"] | {"price": {"prefer": 100, "min": 90}}}
GARBAGE = b"not JSON"


def trace_of(id):
    return f"00-{id.encode().hex():a<32}-00f067aa0ba902b7-01"


def traced(id):
    return {"traceparent": trace_of(id)}


def metadata_of(id):
    return {"order": f"PO-{id}"}


class Record(NamedTuple):
    channel: str
    key: bytes | None
    partition: int
    headers: dict
    value: bytes
    event: CloudEvent

    @property
    def type(self):
        return self.event.get_type().removeprefix("comity.")

    @property
    def data(self):
        return self.event.get_data()

    @property
    def is_ours(self):
        return self.event.get_source() != "/sdk"


def read_channel(services, channel, agent=None):
    """As the SDK reads it."""
    topic = services.topic(CHANNELS[channel].topic.format(agent=agent))
    records = []
    for each in read_topic(services.kafka, topic):
        if each.value() != GARBAGE:
            key, headers, value = each.key(), dict(each.headers()), each.value()
            event = binding.from_kafka_event(binding.KafkaMessage(headers, key, value))
            records.append(Record(channel, key, each.partition(), headers, value, event))
    return records


def every_record(services):
    return [
        record
        for channel in CHANNELS
        for agent in (AGENTS.values() if channel == "inbox" else [None])
        for record in read_channel(services, channel, agent)
    ]


class Outsider:
    def __init__(self, services):
        self.services, self.handled = services, set()

    def send(self, topic, type, id, content, **attributes):
        attributes |= {"type": f"comity.{type}", "source": "/sdk", "partitionkey": id}
        attributes["datacontenttype"] = "application/json"
        data = {"type": type, "version": 1, "negotiation": id, **content}
        message = MODES.get(id, binding.to_binary_event)(CloudEvent(attributes, data))
        topic = self.services.topic(topic)
        write(self.services.kafka, topic, message.value, message.key, headers=message.headers)

    def open(self, id, deal=DEAL):
        content = {"deal": deal, "agents": AGENTS, "metadata": metadata_of(id)}
        self.send("openings", "open", id, content, **traced(id))

    def remind(self):
        data = {"type": "remind", "version": 1, "agent": AGENTS["vendor"]}
        attributes = {"type": "comity.remind", "source": "/sdk"}
        attributes["datacontenttype"] = "application/json"
        message = binding.to_binary_event(CloudEvent(attributes, data))
        topic = self.services.topic("proposals")
        write(self.services.kafka, topic, message.value, partition=0, headers=message.headers)

    def answer(self, seat, type, **content):
        """It passes no trace on, so the services must remember the opening's."""
        ticket = {"agent": AGENTS["vendor"], "party": "vendor", "ticket": seat["ticket"]}
        self.send("proposals", type, seat["negotiation"], ticket | content)

    def play(self):
        """Answers what is new. True once every negotiation has closed."""
        inbox = read_channel(self.services, "inbox", AGENTS["vendor"])
        for record in inbox:
            if record.event.get_id() not in self.handled:
                self.handled.add(record.event.get_id())
                self._handle(record.type, record.data)
        return sum(record.type == "closing" for record in inbox) == len(ENDINGS)

    def _handle(self, type, seat):
        id = seat["negotiation"]
        if type == "invitation" and id == "declined":
            self.answer(seat, "decline", reason="another deal")
        elif type == "invitation" and id == "cancelled":
            self.send("openings", "extend", id, {"seconds": 60, "id": "once"}, **traced(id))
            self.send("openings", "cancel", id, {}, **traced(id))
        elif type == "invitation" and id in WITH_APPROVAL:
            own = {"playbook": PLAYBOOKS["vendor"], "strategy": "built_in"}
            self.answer(seat, "join", **own, approval=True)
        elif type == "draft":
            self._answer_draft(seat)
        elif type == "invitation" and id == "timeout":
            self.answer(seat, "keep_time", phase="joining")
            self.answer(seat, "time_up", round=0)
        elif type == "invitation":
            self.answer(seat, "join", playbook=PLAYBOOKS["vendor"])
        elif type == "query" and id == "withdrawn":
            self.answer(seat, "withdraw")
        elif type == "query" and seat["round"] == 2 and id == "structured":
            self.answer(seat, "set_strategy", strategy="built_in")
        elif type == "query":
            if seat["round"] == 1:
                self.answer(seat, "propose", round=1, offers={"price": ["100", "110"]})
            offers = {ask["clause"]: ask["built_in"] for ask in seat["asks"]}
            self.answer(seat, "propose", round=seat["round"], offers=offers)

    def _answer_draft(self, seat):
        """The first counter changes nothing, and so is refused."""
        number = seat["number"]
        if seat["negotiation"] == "rejected":
            self.answer(seat, "reject", draft=number)
        elif number == 1:
            playbook = COUNTER if seat.get("refusals") else PLAYBOOKS["vendor"]
            self.answer(seat, "counter", draft=number, playbook=playbook, reopen=["price"])
        elif seat["may_hold"]:
            self.answer(seat, "hold", draft=number)
        else:
            signature = sign(seat["document"], "vendor", new_key())
            self.answer(seat, "accept", draft=number, signature=signature)


def _drive(services):
    outsider = Outsider(services)
    write(services.kafka, services.topic("proposals"), GARBAGE)
    for id in ENDINGS:
        outsider.open(id, DEAL | {"settings": {"join_timeout": 1}} if id == "timeout" else DEAL)
    outsider.open("binary", DEAL | {"title": "Another deal under a taken id"})
    wait_until(outsider.play, "every closing", 120)
    outsider.remind()
    wait_until(lambda: read_values(services.kafka, services.topic("dead-letters")), "a dead letter")


async def make_traffic(services):
    def playbook_for(invitation):
        return PLAYBOOKS["buyer"]

    made = services.run("topics", "--agent", AGENTS["vendor"])
    assert made.returncode == 0, made.stderr
    async with comity.Agent(name=AGENTS["buyer"], playbook=playbook_for, **services.connection):
        await asyncio.to_thread(_drive, services)
