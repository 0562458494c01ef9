"""The first contact with a cluster. aiokafka keeps to itself why one failed, so we ask again."""

import asyncio
import ssl
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.client import CoordinationType
from aiokafka.conn import create_conn
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    IllegalSaslStateError,
    KafkaConnectionError,
    KafkaError,
    SaslAuthenticationFailed,
    UnsupportedSaslMechanismError,
)
from aiokafka.protocol.metadata import MetadataRequest

from comity.bus.aiokafka_patches import CLIENT_ID
from comity.bus.cluster import topic_configs
from comity.bus.security import require_privacy, uses_tls
from comity.bus.settings import BusSettings
from comity.bus.topics import Topics
from comity.errors import BusError
from comity.runtime.network import address
from comity.runtime.tasks import first_to_finish
from comity_contracts.problems import printable


class NoService(ConnectionError):
    """A fault that may pass, such as a broker that hangs up, with its likely cause."""


async def first_contact(
    client: AIOKafkaClient, settings: BusSettings, security: Mapping[str, Any]
) -> None:
    """Bootstraps the client. Raises `BusError` for a fault that waiting will not mend."""
    with suppress(KafkaConnectionError):
        await client.bootstrap()
    if not (brokers := client.cluster.brokers()):
        await _explain([(host, port) for host, port, _ in client.hosts], settings, security)
        raise KafkaConnectionError
    # All further connections go to the addresses that the brokers give for themselves.
    require_privacy(settings, [broker.host for broker in brokers])
    if not await first_to_finish(*[client.ready(broker.nodeId) for broker in brokers]):
        addresses = [(broker.host, broker.port) for broker in brokers]
        if not await _explain(addresses, settings, security):
            first = printable(address(*addresses[0]))
            raise NoService(
                f"Kafka at {settings.kafka} sends its clients to {first}, "
                "which does not answer; check the brokers' advertised.listeners"
            )


async def require_service_acls(client: AIOKafkaClient, topics: Topics, service: str) -> None:
    """Raises for the two ACLs whose lack would stall a service rather than stop it."""
    await topic_configs(client, [topics.inbox("any")])
    group = topics.service_group(service)
    try:
        await client.coordinator_lookup(CoordinationType.GROUP, group)
    except GroupAuthorizationFailedError:
        raise GroupAuthorizationFailedError(group) from None
    except KafkaError:
        pass  # a new cluster has no home for groups yet


async def _explain(
    addresses: Iterable[tuple[str, int]], settings: BusSettings, security: Mapping[str, Any]
) -> bool:
    """True if one of them serves us after all, and false if none is there. Else it raises."""
    faults = await asyncio.gather(*[_fault(*each, settings, security) for each in addresses])
    if not all(faults):
        return True
    for kind in BusError, NoService:
        for fault in faults:
            if isinstance(fault, kind):
                raise fault
    return False


async def _fault(
    host: str, port: int, settings: BusSettings, security: Mapping[str, Any]
) -> BaseException | None:
    kafka, mechanism = f"Kafka at {printable(address(host, port))}", settings.sasl_mechanism
    try:
        connection = await create_conn(host, port, client_id=CLIENT_ID, **security)
    except SaslAuthenticationFailed:
        return BusError(f"{kafka} refuses {_credentials(settings)}")
    except UnsupportedSaslMechanismError:
        return BusError(f"{kafka} does not offer {mechanism}; check COMITY_SASL_MECHANISM")
    except IllegalSaslStateError:
        return BusError(f"{kafka} does not use SASL on that port; check COMITY_SASL_MECHANISM")
    except ssl.SSLCertVerificationError as error:
        return BusError(
            f"the certificate of {kafka} is not trusted: {error.verify_message.rstrip('.')}; "
            "check COMITY_TLS_CA_FILE, and that the certificate names that host"
        )
    except (KafkaError, ssl.SSLError, ConnectionResetError, BrokenPipeError) as error:
        return NoService(f"{kafka} hangs up; {_tls_advice(settings, error)}")
    except OSError as error:
        return error
    try:
        with suppress(KafkaError, TimeoutError):
            if (await connection.send(MetadataRequest([]))).brokers:
                return None
    finally:
        connection.close()
    if mechanism == "OAUTHBEARER":  # aiokafka takes the refusal of a token for a welcome
        return NoService(f"{kafka} refuses {_credentials(settings)}")
    advice = "" if mechanism else "; if it wants SASL, set COMITY_SASL_MECHANISM"
    return NoService(f"{kafka} answers, but serves nothing{advice}")


def _credentials(settings: BusSettings) -> str:
    if settings.sasl_mechanism == "OAUTHBEARER":
        return "the token in COMITY_SASL_TOKEN_FILE; it may have expired"
    return f"the username or password ({settings.sasl_mechanism})"


def _tls_advice(settings: BusSettings, error: BaseException) -> str:
    if not uses_tls(settings):
        return "if it wants TLS, set COMITY_TLS or COMITY_TLS_CA_FILE"
    if isinstance(error, ConnectionResetError) or "WRONG_VERSION" in str(error):
        return "check that it speaks TLS on that port"
    if settings.tls_cert_file:
        return "check that it trusts the client certificate in COMITY_TLS_CERT_FILE"
    return "if it wants a client certificate, set COMITY_TLS_CERT_FILE"
