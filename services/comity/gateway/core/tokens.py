"""Bearer tokens. Kafka holds what each one grants, under its SHA-256, and never the token."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from hashlib import sha256

import msgspec
from aiokafka.errors import KafkaError

from comity.bus.connection import NOT_ALLOWED, Bus
from comity.bus.namespace import ensure_gateway_topics, ensure_inboxes
from comity.bus.reading import records_of
from comity.bus.records import Incoming, Outgoing, passed_over_if_unreadable
from comity.bus.sending import send_all
from comity.errors import BusError
from comity.runtime.logs import get_logger

log = get_logger("comity.gateway")

_ID_CHARACTERS = 12
_PATIENCE_S = 30


class Grant(msgspec.Struct, frozen=True):
    digest: str
    agent: str | None
    """None for the operator."""
    opener: bool
    issued_at: int

    @property
    def id(self) -> str:
        """Names the token in lists and logs, and is of no use for signing in."""
        return self.digest[:_ID_CHARACTERS]


class Tokens:
    """The grants that stand, as far as their topic has been read."""

    def __init__(self) -> None:
        self.grants: dict[str, Grant] = {}

    def find(self, token: str) -> Grant | None:
        return self.grants.get(digest_of(token))

    def take(self, record: Incoming) -> None:
        digest = (record.key or b"").decode(errors="replace")
        self.grants.pop(digest, None)
        if record.value is not None:
            with passed_over_if_unreadable(record):
                self.grants[digest] = msgspec.json.decode(record.value, type=Grant)


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a fast hash is as safe as a slow one."""
    return sha256(token.encode(errors="replace")).hexdigest()


async def issue(bus: Bus, agent: str | None, *, opener: bool = False) -> tuple[str, Grant]:
    token = f"comity_{secrets.token_hex(32)}"
    grant = Grant(digest_of(token), agent, opener or agent is None, int(time.time() * 1000))
    async with bus.client() as client:
        layout = await ensure_gateway_topics(bus, client)
        if agent:
            with suppress(*NOT_ALLOWED):  # the coordinator says so if the inbox is missing
                await ensure_inboxes(bus, client, [agent], layout)
    await _write(bus, {grant.digest: msgspec.json.encode(grant)})
    return token, grant


async def revoke(bus: Bus, grants: Iterable[Grant]) -> None:
    await _write(bus, {grant.digest: None for grant in grants})


@asynccontextmanager
async def temporary_operator_token(bus: Bus) -> AsyncIterator[str]:
    """It is revoked when the block ends."""
    token, grant = await issue(bus, None)
    try:
        yield token
    finally:
        try:
            await revoke(bus, [grant])
        except BusError:
            log.error("the token still holds", remedy=f"comity token --revoke {grant.id}")


async def valid_grants(bus: Bus) -> list[Grant]:
    async with bus.client() as client:
        await ensure_gateway_topics(bus, client)
    tokens = Tokens()
    for record in await records_of(bus, bus.topics.tokens):
        tokens.take(record)
    return list(tokens.grants.values())


async def _write(bus: Bus, values: dict[str, bytes | None]) -> None:
    topic = bus.topics.tokens
    records = [Outgoing(topic, 0, digest.encode(), value) for digest, value in values.items()]
    try:
        async with bus.producer() as producer, asyncio.timeout(_PATIENCE_S):
            await send_all(producer, records)
    except (KafkaError, TimeoutError) as error:
        raise BusError(f"Kafka did not take the record ({type(error).__name__})") from None
