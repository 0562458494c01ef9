"""Bearer tokens. Kafka holds what each one grants, under its SHA-256, and never the token."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from math import inf
from typing import Literal, get_args

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from comity.bus.connection import NOT_ALLOWED, Bus
from comity.bus.namespace import ensure_gateway_topics, ensure_inboxes, ensure_topics
from comity.bus.reading import records_of
from comity.bus.records import Incoming, Outgoing, passed_over_if_unreadable
from comity.bus.sending import send_all
from comity.bus.topics import KEPT_FOREVER, Topics
from comity.errors import BadInput, BusError
from comity.gateway.core.clock import BrokerClock
from comity.gateway.core.index import Index
from comity.gateway.core.mandate_file import StoredMandate
from comity.gateway.core.readers import reader_of
from comity.runtime.logs import get_logger

log = get_logger("comity.gateway")

USUAL_LIFETIME_S = 90 * 86_400

_LINK_LIFETIME_MS = 1000 * USUAL_LIFETIME_S
_MARKED = b"{}"
_LINK_KEY = "link/"
SCRAPER = "_metrics"
"""The `agent` of a grant that reads metrics alone. It is no valid name, so it has no seat."""

Mark = Literal["signed-on", "mandated"]
"""What is kept for good about an agent: that it has signed on, or has had a mandate's token."""

_ID_CHARACTERS = 12
_PATIENCE_S = 30
_HEADROOM_BYTES = 1024


class Grant(msgspec.Struct, frozen=True, omit_defaults=True):
    digest: str
    agent: str | None
    """None for the operator."""
    opener: bool
    issued_at: int
    expires_at: int | None = None
    """By the broker's clock."""
    mandate: StoredMandate | None = None
    negotiation: str | None = None
    """With it the grant is a link: good for the seat of the guest `agent` there, and no other."""
    opening: str | None = None
    """A link's, since an id can be used again."""
    inviter: str | None = None
    """Who invites a link's holder, if that is not the opener's own name."""
    secret_digest: str | None = None
    """That of the secret which one request brought with a link. It is never stored here."""

    @property
    def reader(self) -> str:
        return reader_of(self.agent, self.opening)

    @property
    def credential(self) -> str:
        """As a certificate names it."""
        return f"{'link' if self.opening else 'token'}:{self.id}"

    def has_expired(self, now: int) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    @property
    def id(self) -> str:
        """Names the token in lists and logs, and is of no use for signing in."""
        return self.digest[:_ID_CHARACTERS]


class SignOnGrant(Grant, frozen=True, kw_only=True):
    """What a JWT grants. It is never stored."""

    subject: str
    """With its issuer, as `ISSUER#SUBJECT`."""
    is_owner: bool

    @property
    def credential(self) -> str:
        return f"oidc:{self.subject}"


class Tokens:
    """The grants that are not revoked, as far as their topic has been read."""

    def __init__(self, clock: BrokerClock, index: Index) -> None:
        self.grants: dict[str, Grant] = {}
        """By digest. A campaign has very many links, so those are in the index's file instead."""
        self.marked: dict[str, set[str]] = {mark: set() for mark in get_args(Mark)}
        self._clock, self._index, self._run = clock, index, index.db.execute

    def find(self, token: str) -> Grant | None:
        digest = digest_of(token)
        grant = self.grants.get(digest) or self._link("digest", digest)
        return grant if grant and self.holds(grant) else None

    def passes_over_mandate(self, grant: SignOnGrant) -> bool:
        """Also after that token is revoked, since the journal still has the mandate's playbook."""
        return grant.agent in self.marked["mandated"] and not grant.is_owner

    def holds(self, grant: Grant) -> bool:
        if isinstance(grant, SignOnGrant):
            return not (self.passes_over_mandate(grant) or grant.has_expired(self._clock.now()))
        is_kept = grant.digest in self.grants or self._link("digest", grant.digest) is not None
        return is_kept and self._clock.now() < (self.expires_at(grant) or inf)

    def expires_at(self, grant: Grant) -> int | None:
        if grant.opening is None:
            return grant.expires_at
        if self._index.closed_at(grant.opening) is None:  # it is erased, or has yet to be read
            return grant.issued_at + _LINK_LIFETIME_MS
        return self.links_expire_at(grant.opening)

    def links_expire_at(self, opening: str) -> int | None:
        closed_at = self._index.closed_at(opening)
        return closed_at + _LINK_LIFETIME_MS if closed_at else None

    def link_of(self, opening: str, guest: str) -> Grant | None:
        return self._link("key", link_key(opening, guest))

    def links_after(self, key: str, limit: int) -> dict[str, Grant]:
        """By key, in order."""
        query = "SELECT key, grant FROM links WHERE key > ? ORDER BY key LIMIT ?"
        return {each: _read_grant(grant) for each, grant in self._run(query, (key, limit))}

    def _link(self, column: str, value: str) -> Grant | None:
        found = self._run(f"SELECT grant FROM links WHERE {column} = ?", (value,)).fetchone()
        return _read_grant(found[0]) if found else None

    def take(self, record: Incoming) -> bool:
        """Whether it has ended a grant."""
        key, grant = (record.key or b"").decode(errors="replace"), _grant_in(record)
        mark, _, agent = key.partition(":")
        if mark in self.marked:
            self.marked[mark].add(agent)
            return mark == "mandated"
        if key.startswith(_LINK_KEY):
            has_ended = self._run("DELETE FROM links WHERE key = ?", (key,)).rowcount > 0
            if grant:
                self._run("INSERT INTO links VALUES (?, ?, ?)", (key, grant.digest, record.value))
        else:
            has_ended = self.grants.pop(key, None) is not None
            if grant:
                self.grants[key] = grant
        return has_ended


_read_grant = msgspec.json.Decoder(Grant).decode


def _grant_in(record: Incoming) -> Grant | None:
    if record.value is not None and record.value != _MARKED:
        with passed_over_if_unreadable(record):
            return _read_grant(record.value)
    return None


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a fast hash is as safe as a slow one."""
    return sha256(token.encode(errors="replace")).hexdigest()


def new_token() -> str:
    return f"comity_{secrets.token_hex(32)}"


def link_key(opening: str, guest: str) -> str:
    return f"{_LINK_KEY}{opening}/{digest_of(guest)}"


def grant_record(topics: Topics, grant: Grant, revoked: bool = False) -> Outgoing:
    key = link_key(grant.opening, grant.agent or "") if grant.opening else grant.digest
    return Outgoing(topics.tokens, 0, key.encode(), None if revoked else msgspec.json.encode(grant))


def mark_record(topics: Topics, mark: Mark, agent: str) -> Outgoing:
    return Outgoing(topics.tokens, 0, f"{mark}:{agent}".encode(), _MARKED)


async def issue(
    bus: Bus,
    agent: str | None,
    *,
    opener: bool = False,
    lifetime_s: int | None = USUAL_LIFETIME_S,
    mandate: StoredMandate | None = None,
) -> tuple[str, Grant]:
    token = new_token()
    async with bus.client() as client:
        layout = await ensure_gateway_topics(bus, client)
        if agent and agent != SCRAPER:
            with suppress(*NOT_ALLOWED):  # the coordinator says so if the inbox is missing
                await ensure_inboxes(bus, client, [agent], layout)
        if mandate:
            configs = {bus.topics.token_mandates: KEPT_FOREVER}
            await ensure_topics(bus, client, configs, layout, single=True)
    now = await broker_time(bus)
    expires_at = None if lifetime_s is None else now + 1000 * lifetime_s
    grant = Grant(digest_of(token), agent, opener or agent is None, now, expires_at, mandate)
    if len(value := msgspec.json.encode(grant)) > layout.max_record_bytes - _HEADROOM_BYTES:
        cause = f"takes {len(value):,} bytes, and the bus carries {layout.max_record_bytes:,}"
        raise BadInput.at(("--mandate",), cause)
    marks = [mark_record(bus.topics, "mandated", agent)] if agent and mandate else []
    await _write(bus, [*marks, grant_record(bus.topics, grant)])
    return token, grant


async def revoke(bus: Bus, grants: Iterable[Grant]) -> None:
    await _write(bus, [grant_record(bus.topics, grant, revoked=True) for grant in grants])


@asynccontextmanager
async def temporary_operator_token(bus: Bus) -> AsyncIterator[str]:
    """It is revoked when the block ends."""
    token, grant = await issue(bus, None, lifetime_s=None)
    try:
        yield token
    finally:
        try:
            await revoke(bus, [grant])
        except BusError:
            log.error("the token still holds", remedy=f"comity token --revoke {grant.id}")


async def valid_grants(bus: Bus) -> list[Grant]:
    """All that are not revoked, even if they have expired."""
    async with bus.client() as client:
        await ensure_gateway_topics(bus, client)
    latest = {record.key: record for record in await records_of(bus, bus.topics.tokens)}
    return [grant for record in latest.values() if (grant := _grant_in(record))]


async def broker_time(bus: Bus) -> int:
    async with _producer(bus) as producer:
        await (clock := BrokerClock()).set(producer, bus.topics.tokens)
    return clock.now()


async def _write(bus: Bus, records: list[Outgoing]) -> None:
    async with _producer(bus) as producer:
        await send_all(producer, records)


@asynccontextmanager
async def _producer(bus: Bus) -> AsyncIterator[AIOKafkaProducer]:
    try:
        async with bus.producer() as producer, asyncio.timeout(_PATIENCE_S):
            yield producer
    except (KafkaError, TimeoutError) as error:
        raise BusError(f"Kafka did not take the record ({type(error).__name__})") from None
