"""Gateways, tokens and callers that reach them over HTTP."""

import asyncio
import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import quote

import httpx

from comity.bus.connection import Bus
from comity.bus.settings import BusSettings
from comity.gateway.core import tokens
from comity.gateway.core.mandate_file import load_mandate
from tests.rig.parties import DEAL, PLAYBOOKS
from tests.rig.processes import wait_until


def start_gateway(deployment, *arguments, **settings):
    """A ready gateway's process, with its `url`."""
    return with_url(deployment.start("gateway", "--port", 0, *arguments, **settings))


def with_url(process):
    process.wait_ready()
    process.url = f"http://{process.events('started')[0]['metrics']}"
    return process


def on_bus(deployment, work):
    """In a thread, so that a test's own event loop is left alone."""
    bus = Bus(BusSettings.given(**deployment.connection))
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work(bus)).result()


def issue(deployment, name, **rights):
    """A token for an agent, or for the operator if the name is None."""
    return on_bus(deployment, lambda bus: tokens.issue(bus, name, **rights))[0]


def revoke(deployment, token):
    grant = tokens.Grant(tokens.digest_of(token), None, False, 0)
    on_bus(deployment, lambda bus: tokens.revoke(bus, [grant]))


def fresh(name):
    return f"{name}-{secrets.token_hex(4)}"


def path(id, step=""):
    return f"/v1/negotiations/{quote(id, safe='')}{step}"


class Event(NamedTuple):
    type: str
    id: str
    data: dict


def events_in(response):
    """Whole events only: one that was cut off is never given."""
    rest = b""
    for chunk in response.iter_bytes():
        *frames, rest = (rest + chunk).split(b"\n\n")
        for frame in frames:
            if not frame.startswith(b":"):
                fields = dict(line.split(": ", 1) for line in frame.decode().split("\n"))
                yield Event(fields["event"], fields["id"], json.loads(fields["data"]))


class Caller(httpx.Client):
    def __init__(self, gateway, token=None, name=None, secret=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        headers |= {"Comity-Link-Secret": secret} if secret else {}
        super().__init__(
            base_url=gateway.url,
            headers=headers,
            timeout=60,
            trust_env=False,
            verify=False,  # there is no TLS here, and loading the certificates takes time
            limits=httpx.Limits(keepalive_expiry=2),
        )
        self.token, self.name, self.secret = token, name, secret

    @classmethod
    def new(cls, deployment, gateway, name, **rights):
        caller = cls(gateway, issue(deployment, name, **rights), name)
        wait_until(lambda: caller.get("/v1/me").is_success, "the token to be known")
        return caller

    def at(self, gateway):
        return Caller(gateway, self.token, self.name, self.secret)

    def link(self, id, guest):
        """Issues one, and gives its holder."""
        url = self.post(path(id, "/links"), json={"guest": guest}).raise_for_status().json()["link"]
        return Caller(SimpleNamespace(url=self.base_url), url.partition("#token=")[2], guest)

    def with_secret(self, secret=None):
        """The same link, in the hands of somebody who adds a secret."""
        gateway = SimpleNamespace(url=self.base_url)
        return Caller(gateway, self.token, self.name, secret or secrets.token_hex(16))

    def read(self, id, step=""):
        return self.get(path(id, step)).raise_for_status().json()

    def join(self, id, playbook=None, **fields):
        own = {} if playbook is None else {"playbook": playbook}
        return self.post(path(id, "/join"), json=own | fields)

    def propose(self, id, round, **offers):
        return self.post(path(id, "/proposals"), json={"round": round, "offers": offers})

    def answer(self, id, type, draft, **fields):
        return self.post(path(id, f"/{type}"), json={"draft": draft, **fields})

    def draft(self, id, number):
        """Waits for it."""
        with self.following(id) as events:
            drafts = (each.data["draft"] for each in events if each.type == "draft")
            return next(each for each in drafts if each["number"] == number)

    @property
    def token_id(self):
        return tokens.digest_of(self.token)[:12]

    @contextmanager
    def following(self, id=None, last_id=None):
        url = "/v1/events" if id is None else path(id, "/events")
        headers = {} if last_id is None else {"Last-Event-ID": last_id}
        with self.stream("GET", url, headers=headers) as response:
            yield events_in(response.raise_for_status())

    def all_events(self, id, last_id=None):
        with self.following(id, last_id) as events:
            return list(events)

    def result(self, id):
        self.all_events(id)
        return self.read(id)["result"]


class Table:
    """An operator and two parties, under names that no other test uses."""

    def __init__(self, deployment, gateway):
        self.deployment, self.gateway = deployment, gateway
        self.operator = Caller.new(deployment, gateway, None)
        self.buyer = Caller.new(deployment, gateway, fresh("buyer"))
        self.vendor = Caller.new(deployment, gateway, fresh("vendor"))
        self.agents = {"buyer": self.buyer.name, "vendor": self.vendor.name}

    def opening(self, deal=DEAL, **fields):
        return {"deal": deal, "agents": self.agents, **fields}

    def open(self, deal=DEAL, id=None, **fields):
        id = id or fresh("order")
        self.operator.put(path(id), json=self.opening(deal, **fields)).raise_for_status()
        return id

    def joined(self, deal=DEAL, playbooks=PLAYBOOKS, strategy="built_in", **fields):
        id = self.open(deal, **fields)
        self.buyer.join(id, playbooks["buyer"], strategy=strategy).raise_for_status()
        self.vendor.join(id, playbooks["vendor"], strategy=strategy).raise_for_status()
        return id

    def drafted(self, deal=DEAL, approvers=("buyer", "vendor"), **fields):
        """At its first draft. The buyer must be among the approvers."""
        id = self.open(deal, **fields)
        for party, playbook in PLAYBOOKS.items():
            getattr(self, party).join(id, playbook, approval=party in approvers).raise_for_status()
        self.buyer.draft(id, 1)
        return id


def holder(table, folder, **fields):
    """A new agent, whose token has a mandate to sell to the table's buyer."""
    own = {"party": "vendor", "playbook": PLAYBOOKS["vendor"], "counterparts": [table.buyer.name]}
    fields = {"deal": DEAL, "may_accept": True} | own | fields
    given = {name: value for name, value in fields.items() if value is not None}
    (file := folder / "mandate.json").write_text(json.dumps(given))
    return Caller.new(table.deployment, table.gateway, fresh("seller"), mandate=load_mandate(file))


def problem(response):
    """The status and code of a response that must be an RFC 9457 problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    document = response.json()
    assert document["status"] == response.status_code
    assert document["title"]
    assert document["detail"]
    return response.status_code, document["code"]
