"""The Faust app of a service: its consumer group, its rebalances and its life cycle.

Faust decides which partitions an instance owns, and handles no record. Its tables and its
`exactly_once` lose and double agreements, and its streams drop batches at a rebalance, so each
partition reads and commits for itself. Only Faust's public hooks are used.
"""

import logging
from pathlib import Path
from typing import Any

import faust
from faust.app.base import BootStrategy
from faust.auth import OAuthCredentials, SASLCredentials, SSLCredentials
from faust.transport.consumer import Fetcher
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.auth import CredentialsT

from comity.bus.aiokafka_patches import CLIENT_ID
from comity.bus.connection import Bus
from comity.processor.stage import Service

_NEVER_S = 10**9
_FAUST_LOG = logging.getLogger("faust")
"""A subclass would otherwise log its every start and stop as ours."""


class _NoFetcher(Fetcher):
    logger = _FAUST_LOG

    async def maybe_start(self) -> bool:
        return False


class _Member(driver.Consumer):
    logger = _FAUST_LOG

    def verify_event_path(self, now: float, tp: TP) -> None:
        """It would warn that no stream is moving."""


class _Transport(driver.Transport):
    Consumer = _Member
    Fetcher = _NoFetcher


class _Boot(BootStrategy):
    enable_kafka_producer = False
    enable_web = False  # Faust's server would show itself to every network


class _App(faust.App):
    BootStrategy = _Boot
    logger = _FAUST_LOG


def faust_app(bus: Bus, service: Service, session_timeout: float, scratch: Path) -> faust.App:
    app = _App(
        bus.topics.service_group(service.name),
        broker=[f"kafka://{address}" for address in bus.settings.kafka.split(",")],
        broker_credentials=_credentials(bus.security),
        broker_client_id=CLIENT_ID,
        broker_session_timeout=session_timeout,
        broker_rebalance_timeout=session_timeout,
        broker_request_timeout=session_timeout + 5,
        broker_heartbeat_interval=min(1, session_timeout / 4),
        broker_max_poll_interval=_NEVER_S,
        consumer_auto_offset_reset="latest",
        consumer_max_fetch_size=1024,
        datadir=scratch,
        stream_recovery_delay=0,
        stream_wait_empty=False,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    app.transport = _Transport(app.conf.broker_consumer, app)
    # Whoever is given a partition of the first input owns that partition of every topic.
    app.topics.add(app.topic(service.inputs[0], acks=False))
    return app


def _credentials(options: dict[str, Any]) -> CredentialsT | None:
    context, mechanism = options["ssl_context"], options.get("sasl_mechanism")
    if mechanism == "OAUTHBEARER":
        return OAuthCredentials(oauth_cb=options["sasl_oauth_token_provider"], ssl_context=context)
    if mechanism:
        return SASLCredentials(
            username=options["sasl_plain_username"],
            password=options["sasl_plain_password"],
            ssl_context=context,
            mechanism=mechanism,
        )
    return SSLCredentials(context) if context else None
