"""A negotiation's certificate: from the journal, verified, or from a gateway."""

from typing import NamedTuple

from comity.audit.verifier import Verifier
from comity.bus.connection import Bus
from comity.bus.reading import bounds, read_backward
from comity.bus.records import Incoming, partition_of
from comity.bus.settings import BusSettings
from comity.client.feeds import layout_partitions
from comity.errors import BadInput, ComityError
from comity.gateway_client.connection import Connection, path_of
from comity.gateway_client.settings import GatewayAccess
from comity_contracts.certificate import Certificate
from comity_contracts.model import validate
from comity_contracts.problems import quoted
from comity_engine import Story, json_value

_CLOSINGS = "a party that approved has the certificate in its closing"


class Ending(NamedTuple):
    phase: str
    reason: str | None
    certificate: Certificate | None


async def ending_of(settings: BusSettings | GatewayAccess, id: str) -> Ending:
    if isinstance(settings, GatewayAccess):
        return await _from_gateway(settings, id)
    story = await journaled_story(Bus(settings), id)
    if story.outcome is None:
        return Ending(story.machine.phase, None, None)
    return Ending("closed", story.outcome.reason, story.certificate())


async def _from_gateway(access: GatewayAccess, id: str) -> Ending:
    async with Connection(access) as connection:
        await connection.caller()
        detail, certificate = (await connection.request("GET", path_of(id))).data, None
        if detail["status"] == "agreed":
            answer = await connection.request("GET", path_of(id, "/certificate"))
            certificate = validate(Certificate, answer.data)
    return Ending(detail["phase"], detail.get("reason"), certificate)


async def journaled_story(bus: Bus, id: str) -> Story:
    """It may still be open. Raises `Damaged` if it does not verify."""
    verifier, verified = Verifier(), None
    for record in await _entries(bus, id):
        verified = verifier.follow(record.value or b"", record.offset)
    assert verified
    return verified.story


async def _entries(bus: Bus, id: str) -> list[Incoming]:
    """Reads one partition, from its end back to the negotiation's opening."""
    partitions, key = await layout_partitions(bus, bus.topics.journal), id.encode()
    partition, found = partitions[partition_of(key, len(partitions))], []
    async with bus.scanner() as consumer:
        async for records in read_backward(consumer, partition):
            for record in records:
                if record.key == key and record.value:
                    found.append(record)
                    if _is_opening(record.value):
                        return found[::-1]
        first_offset, _ = await bounds(consumer, partition)
    if found:
        raise ComityError(f"the journal has erased the start of {quoted(id)}; {_CLOSINGS}")
    maybe = f", or has erased it since; {_CLOSINGS}" if first_offset else ""
    raise BadInput.at((), f"the journal has no negotiation {quoted(id)}{maybe}")


def _is_opening(line: bytes) -> bool:
    entry = json_value(line)
    return isinstance(entry, dict) and entry.get("number") == 0
