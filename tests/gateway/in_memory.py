"""A gateway with no Kafka, whose journal a test writes."""

import json
from types import SimpleNamespace

import comity
from comity.bus.connection import Bus
from comity.bus.topics import Topics
from comity.embedded import play
from comity.gateway.core.links import link_record
from comity.gateway.core.service import Gateway
from comity.gateway.core.session import CallerSession
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.tokens import Grant, digest_of, new_token
from comity_contracts.events import Layout
from tests.engine.drafts import begun
from tests.rig.callers import Event
from tests.rig.parties import DEAL, PLAYBOOKS


def journal(id, deal=DEAL, playbooks=PLAYBOOKS, agents=None, metadata=None):
    story = play(comity.load(deal | {"playbooks": playbooks}), id=id)
    story.metadata = metadata or {}
    story.agents = agents or {party: party for party in deal["parties"]}
    return lines_of(story)


def drafted(approvers=("buyer", "vendor"), deal=DEAL, playbooks=PLAYBOOKS):
    """A story at its first draft."""
    agents = {party: party for party in deal["parties"]}
    return begun(deal | {"playbooks": playbooks}, approvers, agents=agents)


def lines_of(story):
    return list(story.journal("salt"))


class InMemory(Gateway):
    """Each party's token is its name."""

    def __init__(self, **settings):
        settings, layout = GatewaySettings(**settings), Layout(partitions=1, max_record_bytes=2**22)
        super().__init__(settings, Bus(settings), layout, None, None)
        self.replica.is_ready, self.index, self.offset = True, self.replica.index, 0
        self.replica.copies.keys.append(b"k" * 32)
        for name in DEAL["parties"]:
            self.grant(name)

    def read(self, lines):
        numbered = enumerate(lines, self.offset)
        self.replica._take_entries(
            [SimpleNamespace(value=v, partition=0, offset=n, headers=()) for n, v in numbered]
        )
        self.replica.notifier.notify_all()
        self.offset += len(lines)
        return self

    def start_at(self, offset):
        self.offset = offset
        self.replica.indexer.skip_to(0, offset, [])
        return self

    def session(self, token):
        return CallerSession(self, self.replica.tokens.find(token))

    def grant(self, name, mandate=None):
        """Gives the session of a new token, which is its holder's name."""
        self.replica.tokens.grants[digest_of(str(name))] = Grant(
            digest_of(str(name)), name, False, 0, mandate=mandate
        )
        return self.session(str(name))

    def link(self, guest, id="n"):
        """Issues one for the latest negotiation of that id, and gives its token."""
        seat = {"guest": guest, "negotiation": id, "opening": self.index.find("", id).opening}
        token = new_token()
        self.take_token(link_record(Topics("comity"), token, **seat, issued_at=0, inviter="Acme"))
        return token

    def take_token(self, record):
        self.replica._take_own([record])

    def stream(self, last_id, reader="buyer"):
        return self.streams.of_all(self.replica.tokens.find("buyer"), reader, last_id)


async def next_event(stream):
    frame = b""
    while not frame.endswith(b"\n\n"):
        frame += await anext(stream)
    lines = frame.decode().strip().splitlines()
    type, id, data = (line.partition(": ")[2] for line in lines)
    return Event(type, id, json.loads(data))


async def until_ready(stream):
    """The messages of an inbox or of agreements, until it has caught up."""
    messages = []
    async for frame in stream:
        fields = dict(line.split(": ", 1) for line in frame.decode().strip().splitlines())
        if fields["event"] == "ready":
            return messages
        messages += [json.loads(fields["data"])] * (fields["event"] != "start")
    raise AssertionError("the stream has ended")


async def until_closed(stream):
    events = [await next_event(stream)]
    while events[-1].type != "closed":
        events.append(await next_event(stream))
    return events
