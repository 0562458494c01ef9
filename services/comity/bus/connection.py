"""Starting and stopping aiokafka's clients, with comity's defaults and plain errors."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    KafkaError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)

from comity.bus import aiokafka_patches as patches
from comity.bus.handshake import NoService, first_contact
from comity.bus.security import security_options
from comity.bus.settings import BusSettings
from comity.bus.topics import DEFAULT_LAYOUT, Topics
from comity.errors import BusError
from comity.runtime.logs import get_logger

log = get_logger(__name__)

CONNECT_TIMEOUT_S = 6
REQUEST_TIMEOUT_MS = 10_000
BRIEF_FETCH_MS = 10
_STOP_TIMEOUT_S = 3
_RECONNECT_S = 1

NOT_ALLOWED = (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)


class Unreachable(BusError):
    """Kafka does not answer. Whoever was already running waits and tries again."""


PASSING_FAULTS = (KafkaError, Unreachable, TimeoutError, OSError)


def not_allowed(error: Exception, kafka: str | None = None) -> BusError:
    who = f"Kafka at {kafka}" if kafka else "Kafka"
    return BusError(f"{who} denies access ({error}); `comity topics --acls` prints what is needed")


async def reconnecting(work: Callable[[], Awaitable[object]], **log_fields: str) -> None:
    """Runs the work to its end, and starts it again whenever Kafka was away."""
    while True:
        try:
            await work()
            return
        except PASSING_FAULTS as error:
            log.warning("reconnecting", **log_fields, cause=repr(error))
            await asyncio.sleep(_RECONNECT_S)


class Bus:
    """One namespace on one cluster."""

    def __init__(self, settings: BusSettings) -> None:
        patches.filter_own_log_lines()
        self.settings = settings
        self.topics = Topics(settings.namespace)
        self.security = security_options(settings)
        self._options = {
            "bootstrap_servers": settings.kafka,
            "client_id": patches.CLIENT_ID,
            "request_timeout_ms": REQUEST_TIMEOUT_MS,
            **self.security,
        }

    def consumer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        """It sees only what is committed, and never jumps over records that are gone."""
        defaults = {
            "isolation_level": "read_committed",
            "enable_auto_commit": False,
            "auto_offset_reset": "none",
            "max_partition_fetch_bytes": DEFAULT_LAYOUT.max_record_bytes,
        }
        consumer = AIOKafkaConsumer(**self._options | defaults | options)
        return self._running(consumer, consumer.start, lambda: patches.close_consumer(consumer))

    def scanner(self) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        """A consumer that jumps about, where a fetch that waits for more holds up the next one."""
        return self.consumer(fetch_max_wait_ms=BRIEF_FETCH_MS)

    def producer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaProducer]:
        """Leaving the block drops whatever is unsent, so await each send first."""
        producer = AIOKafkaProducer(**self._options | {"acks": "all"} | options)
        return self._running(producer, producer.start, lambda: patches.abandon_producer(producer))

    def admin(self) -> AbstractAsyncContextManager[AIOKafkaAdminClient]:
        admin = AIOKafkaAdminClient(**self._options)
        return self._running(admin, admin.start, admin.close)

    def client(self) -> AbstractAsyncContextManager[AIOKafkaClient]:
        client = AIOKafkaClient(**self._options)
        start = partial(first_contact, client, self.settings, self.security)
        return self._running(client, start, client.close)

    @asynccontextmanager
    async def _running(self, client: Any, start: Any, stop: Any) -> AsyncIterator[Any]:
        try:
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT_S):
                    await start()
            except NOT_ALLOWED:
                raise
            except NoService as error:
                raise Unreachable(str(error)) from None
            except (KafkaError, TimeoutError, OSError) as error:
                raise Unreachable(
                    f"cannot reach Kafka at {self.settings.kafka}; check that it runs "
                    "(`comity broker` starts one), and the TLS and SASL settings"
                ) from error
            yield client
        except NOT_ALLOWED as error:
            raise not_allowed(error, self.settings.kafka) from None
        finally:
            # In a task of its own, as aiokafka's clients may raise or swallow a cancellation.
            stopping = asyncio.ensure_future(stop())
            await asyncio.wait([stopping], timeout=_STOP_TIMEOUT_S)
            if not stopping.cancel() and not stopping.cancelled():
                stopping.exception()
