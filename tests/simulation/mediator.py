"""Both services on the in-memory bus, for tests that say what happens when."""

from itertools import count

from msgspec.json import decode, encode

from comity.bus.records import Outgoing, event_headers, partition_of
from comity.testing.services import MemoryServices
from comity.testing.topics import MemoryTopics
from comity_contracts.commands import OPENERS_COMMANDS
from tests.rig.parties import DEAL, PLAYBOOKS


class Mediator(MemoryServices):
    """Nothing is handled until `settle`. Methods that give an answer call it themselves."""

    def __init__(self, max_open=1000, max_open_bytes=2**29, here=None, **layout):
        bus, self._ids = MemoryTopics(**layout), count()
        for party in DEAL["parties"]:
            bus.add_inbox(party)
        super().__init__(bus, here, max_open=max_open, max_open_bytes=max_open_bytes)

    def wait(self, ms):
        self.bus.now += ms
        self.settle()

    def outage(self, ms):
        """Kafka is away, or the services are paused. They do not restart."""
        self.bus.now += ms
        for owner in self.coordinators + self.resolvers:
            owner.was_away = True

    def write(self, topic, key, value, headers=(), partition=None):
        if partition is None:
            partition = partition_of(key or b"", self.bus.layout.partitions)
        return self.bus.append(Outgoing(topic, partition, key, value, headers))

    def post(self, data, traceparent=None):
        is_from_opener = data["type"] in ("open", *OPENERS_COMMANDS)
        topic = self.topics.openings if is_from_opener else self.topics.proposals
        headers = event_headers("/test", data["type"], str(next(self._ids)), traceparent)
        return self.write(topic, data["negotiation"].encode(), encode(data), headers)

    def send(self, data, traceparent=None):
        """Gives the receipt or the refusal, or None for a command that was taken."""
        known = len(self.bus.history)
        id = self.post(data, traceparent).header("ce_id")
        self.settle()
        answers = [
            decode(record.value)
            for record in self.bus.history[known:]
            if record.header("ce_type") in ("comity.receipt", "comity.refusal")
        ]
        return next((answer for answer in answers if answer["command"] == id), None)

    def open(self, id="n", deal=DEAL, traceparent=None, **fields):
        return self.send({"type": "open", "negotiation": id, "deal": deal, **fields}, traceparent)

    def events(self, type, id=None, agent=None):
        return [
            decode(record.value)
            for record in self.bus.history
            if record.header("ce_type") == f"comity.{type}"
            and (id is None or record.key == id.encode())
            and (agent is None or record.topic == self.topics.inbox(agent))
        ]

    def command(self, type, party, id="n", **fields):
        """With the ticket of the party's latest invitation."""
        seat = [each for each in self.events("invitation", id) if each["party"] == party][-1]
        ticket = {"negotiation": id, "agent": seat["agents"][party], "ticket": seat["ticket"]}
        return {"type": type, "party": party, **ticket, **fields}

    def join(self, party, id="n", playbooks=PLAYBOOKS, **fields):
        return self.command("join", party, id, playbook=playbooks[party], **fields)

    def answers(self, id="n"):
        """The built-in strategy's, to the latest round."""
        tickets = {each["party"]: each["ticket"] for each in self.events("invitation", id)}
        queries = [each for each in self.events("query", id) if each["ticket"] in tickets.values()]
        return [
            self.command(
                *("propose", query["party"], id),
                round=query["round"],
                offers={ask["clause"]: ask["built_in"] for ask in query["asks"]},
            )
            for query in queries
            if query["round"] == queries[-1]["round"]
        ]

    def begin(self, id="n", deal=DEAL, playbooks=PLAYBOOKS, **fields):
        """Opens and joins."""
        assert self.open(id, deal, **fields)["state"] == "new"
        for party in playbooks:
            assert self.send(self.join(party, id, playbooks)) is None

    def bargain(self, id="n"):
        """Answers every query. Gives the agreement, unless a search holds it back."""
        while (self.events("entry", id)[-1]["decision"] or {}).get("type") not in ("end", "close"):
            for answer in self.answers(id):
                assert self.send(answer) is None
        return next(reversed(self.events("agreement", id)), None)

    def negotiate(self, id="n", deal=DEAL, playbooks=PLAYBOOKS, **fields):
        self.begin(id, deal, playbooks, **fields)
        return self.bargain(id)
