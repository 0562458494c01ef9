"""What a service is to the processor: records in; changes to a store and an outbox out.

A stage touches neither Kafka nor the clock, so the same code runs in a simulation. After any
fault it is thrown away, and a new one is made from what was committed.
"""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from comity.bus.records import Incoming, read_event
from comity.bus.topics import Topics
from comity.errors import BadInput
from comity.processor.absence import Absence
from comity.processor.allowance import Allowance
from comity.processor.outbox import Outbox
from comity.processor.store import Store
from comity_contracts.events import Layout
from comity_contracts.model import M, validate
from comity_contracts.versions import HANDOVER_VERSION, require_readable


class Interrupted(Exception):
    """The partition must start again from what is committed."""


@dataclass(slots=True)
class Context:
    topics: Topics
    layout: Layout
    partition: int
    store: Store
    outbox: Outbox
    now: Callable[[], int]
    """Milliseconds, by the broker's clock."""
    look_up: Callable[[Collection[str]], Awaitable[None]]
    """Call it before sending to inboxes. It brings the outbox up to date on these topics, and
    waits while the instance has much on its way to Kafka. Raises `Interrupted`."""
    absence: Absence
    held_bytes: Callable[[], int]
    """The memory that the stages of all this instance's partitions hold."""
    allowance: Allowance
    begin_trace: Callable[[str, str | None], str | None]
    """From a new negotiation's id and its opener's traceparent, the one that its records carry."""


class Stage(Protocol):
    @property
    def open_count(self) -> int:
        """The negotiations in its hands."""

    @property
    def held_bytes(self) -> int:
        """About how much memory they take."""

    def recall(self, archived: Sequence[bytes]) -> None:
        """At the start, the values on this partition of the `archive` topic, a batch at a time."""

    def lost(self, topic: str) -> None:
        """Some unread records of this input are gone, and the operator has said to go on."""

    async def handle(self, record: Incoming) -> bool:
        """False if it did other work first, and must be handed the same record again."""

    async def wake(self) -> int | None:
        """Does what time alone calls for, and says when to be woken next."""

    def committed(self) -> None:
        """Everything so far is on the bus."""


@dataclass(frozen=True)
class Service:
    name: str
    inputs: Sequence[str]
    """In the order in which a fetched batch is worked through."""
    outputs: Sequence[str]
    stage: Callable[[Context], Stage]
    archive: str | None = None
    """A topic that is read whole at each start."""
    skips_lost_input: bool = False


def read_from_service(context: Context, model: type[M], record: Incoming) -> M | None:
    """Junk is a dead letter. A newer message raises, and waits for a release that can read it."""
    try:
        envelope = read_event(record)
        if envelope.type == model.model_fields["type"].default:
            require_readable(f"a {envelope.type}", envelope.data.get("version"), HANDOVER_VERSION)
        return validate(model, envelope.data)
    except BadInput as error:
        context.outbox.dead_letter(record, error.sealed)
        return None
