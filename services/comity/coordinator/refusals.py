"""Telling the sender why a command changed nothing."""

from msgspec.json import encode

from comity.bus.records import Envelope, Incoming, partition_of
from comity.processor.stage import Context
from comity_contracts.events import Receipt, Refusal, RefusalCode
from comity_contracts.names import check_negotiation_id, is_agent_name

_MAX_CAUSE_CHARACTERS = 4000


class Refuse(Exception):
    """The cause goes to the sender, and quotes nothing from a playbook but ids."""

    def __init__(
        self, code: RefusalCode, cause: str, *, unreadable: bool = False, agent: str | None = None
    ) -> None:
        """`agent` is set once the ticket has shown who the sender is."""
        self.code, self.cause = code, cause[:_MAX_CAUSE_CHARACTERS]
        self.unreadable, self.agent = unreadable, agent


def check_route(context: Context, record: Incoming, negotiation: str) -> None:
    key, count = negotiation.encode(), context.layout.partitions
    if record.key != key:
        found = "has no key" if record.key is None else "has another key"
        cause = f"the record {found}; its key must be the negotiation's id, as UTF-8"
    elif record.partition != (home := partition_of(key, count)):
        cause = (
            f"the record is on partition {record.partition}, and belongs on {home}: murmur2 of "
            f"the key, modulo {count}, even if partitions were added to the topic since. "
            "With librdkafka, set partitioner=murmur2_random"
        )
    else:
        return
    raise Refuse("misrouted", cause, unreadable=True)


def send_receipt(context: Context, record: Incoming, receipt: Receipt, trace: str | None) -> None:
    key, id = receipt.negotiation.encode(), f"receipt-{record.partition}-{record.offset}"
    value = encode(receipt.model_dump())
    event = context.outbox.event(context.topics.receipts, key, "receipt", id, value, trace)
    if receipt.code == "misrouted":
        event.partition = partition_of(key, context.layout.partitions)
    if context.outbox.fits(event):
        context.outbox.send([event])


async def send_refusal(
    context: Context, record: Incoming, envelope: Envelope | None, refuse: Refuse
) -> None:
    """To the opener or the agent where there is one to tell, and else to the dead letters."""
    data = envelope.data if envelope else {}
    command, trace = (envelope.id, envelope.traceparent) if envelope else (None, None)
    negotiation = _negotiation(data.get("negotiation"), record.key)
    agent = refuse.agent or data.get("agent")
    outbox, told = context.outbox, False
    if negotiation and record.topic == context.topics.openings:
        receipt = Receipt(
            negotiation=negotiation, command=command, code=refuse.code, cause=refuse.cause
        )
        send_receipt(context, record, receipt, trace)
        told = True
    elif negotiation and isinstance(agent, str) and is_agent_name(agent):
        inbox = context.topics.inbox(agent)
        await context.look_up([inbox])
        if inbox in outbox.limits:
            refusal = Refusal(
                negotiation=negotiation, command=command, code=refuse.code, cause=refuse.cause
            )
            id, value = f"refusal-{record.partition}-{record.offset}", encode(refusal.model_dump())
            event = outbox.for_agent(agent, negotiation.encode(), "refusal", id, value, trace)
            if told := outbox.fits(event):
                outbox.send([event])
    if refuse.unreadable or not told:
        outbox.dead_letter(record, refuse.cause)
    outbox.note("refused", negotiation, code=refuse.code)


def _negotiation(named: object, key: bytes | None) -> str | None:
    try:
        return check_negotiation_id(named if isinstance(named, str) else (key or b"").decode())
    except ValueError:
        return None
