"""Looking up the endings of negotiations that hold a place, in case their closings were missed."""

from collections import defaultdict
from collections.abc import Collection
from itertools import chain

from aiokafka import TopicPartition

from comity.bus.connection import Bus
from comity.bus.reading import bounds, read_between
from comity.bus.records import partition_of, passed_over_if_unreadable, read_event
from comity.mandates.count import Claim, Ending, PlaceKey
from comity_contracts.events import Agreement, Closing
from comity_contracts.model import validate

_CLOCK_SLACK_MS = 60_000
_ENDINGS: dict[str, type[Agreement]] = {"agreement": Agreement, "closing": Closing}


class EndingSearch:
    """In an inbox or in `agreements`. For each claim it reads on from where it last stopped."""

    def __init__(self, bus: Bus, topic: str, partitions: int) -> None:
        self._bus, self._topic, self._partitions = bus, topic, partitions
        self._read_to: dict[PlaceKey, int] = {}

    def partition_of(self, claim: Claim) -> int:
        return partition_of(claim.negotiation.encode(), self._partitions)

    async def find(self, claims: Collection[Claim]) -> dict[PlaceKey, Ending]:
        by_partition: dict[int, list[Claim]] = defaultdict(list)
        for claim in claims:
            by_partition[self.partition_of(claim)].append(claim)
        found: dict[PlaceKey, Ending] = {}
        read_to: dict[PlaceKey, int] = {}
        if not claims:
            return found
        async with self._bus.scanner() as consumer:
            for number, here in by_partition.items():
                partition = TopicPartition(self._topic, number)
                first, end = await bounds(consumer, partition)
                start = min(self._read_to.get(claim.seat, end) for claim in here)
                if new := [each.invited_at for each in here if each.seat not in self._read_to]:
                    since = {partition: max(0, min(new) - _CLOCK_SLACK_MS)}
                    if earliest := (await consumer.offsets_for_times(since))[partition]:
                        start = min(start, earliest.offset)
                keys = {claim.negotiation.encode() for claim in here}
                async for records in read_between(consumer, partition, max(first, start), end):
                    for record in (each for each in records if each.key in keys):
                        with passed_over_if_unreadable(record):
                            if model := _ENDINGS.get((event := read_event(record)).type):
                                found |= _endings(validate(model, event.data))
                read_to |= {claim.seat: end for claim in here if claim.seat not in found}
        self._read_to = read_to
        return {claim.seat: found[claim.seat] for claim in claims if claim.seat in found}


def _endings(agreement: Agreement) -> dict[PlaceKey, Ending]:
    agents = chain(agreement.agents.values(), *map(dict.values, agreement.candidates.values()))
    endings = (Ending.of(agreement, agent) for agent in agents)
    return {ending.seat: ending for ending in endings}
