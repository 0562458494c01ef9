"""Telling the sender why a command changed nothing."""

from collections.abc import Mapping

from msgspec.json import encode
from pydantic import TypeAdapter, ValidationError

from comity.bus.records import Envelope, Incoming, partition_of
from comity.coordinator.stored import OpenNegotiation
from comity.processor.stage import Context
from comity_contracts.commands import TicketedCommand
from comity_contracts.events import Receipt, Refusal, RefusalCode
from comity_contracts.limits import MAX_METADATA_ENTRIES
from comity_contracts.model import Model
from comity_contracts.names import Metadata, check_negotiation_id, is_player_name
from comity_contracts.problems import BadInput, quoted

_MAX_CAUSE_CHARACTERS = 4000
_UNREAD = Envelope("", None, None, {})
_METADATA: TypeAdapter[Metadata] = TypeAdapter(Metadata, config=Model.model_config)


class Refuse(Exception):
    """The cause goes to the sender, and quotes nothing from a playbook but ids."""

    def __init__(self, code: RefusalCode, cause: str, *, unreadable: bool = False) -> None:
        """An `unreadable` record goes to the dead letters, even if its sender is told."""
        self.code, self.cause, self.unreadable = code, cause[:_MAX_CAUSE_CHARACTERS], unreadable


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


def check_ticket(negotiation: OpenNegotiation, command: TicketedCommand) -> str:
    """Gives the seat that the ticket is for.

    Kafka does not say who wrote a record. One with no ticket cannot even learn the parties.
    """
    party, record = command.party, negotiation.record
    if (seat := negotiation.holder_of(command.ticket)) is not None:
        if party not in record.agents and party not in record.candidates:
            parties = negotiation.journal.machine.deal.parties
            try:
                party = parties.names[parties.index(party, ("party",))]
            except BadInput as error:
                raise Refuse("invalid", error.sealed) from None
        if party == record.role_of(seat)[0]:
            return seat
    raise Refuse("forbidden", f"ticket: is not one that was issued to {quoted(party)}")


def send_receipt(context: Context, record: Incoming, receipt: Receipt, trace: str | None) -> None:
    key, id = receipt.negotiation.encode(), f"receipt-{record.partition}-{record.offset}"
    value = encode(receipt.model_dump())
    event = context.outbox.event(context.topics.receipts, key, "receipt", id, value, trace)
    if receipt.code:  # the opening may have strayed from its own partition
        event.partition = partition_of(key, context.layout.partitions)
    context.outbox.send_what_fits([event])


def refuse_opening(
    context: Context, record: Incoming, envelope: Envelope | None, refuse: Refuse
) -> None:
    envelope = envelope or _UNREAD
    if negotiation := _negotiation(record, envelope):
        receipt = Receipt(
            negotiation=negotiation,
            metadata=_metadata(envelope),
            command=envelope.id,
            code=refuse.code,
            cause=refuse.cause,
        )
        send_receipt(context, record, receipt, envelope.traceparent)
    # An opening can hold a playbook, in `joins`, and one that cannot be read may hold it anywhere.
    is_sealed = "joins" in envelope.data or b"positions" in (record.value or b"")
    _note(context, record, negotiation, refuse, told=bool(negotiation), sealed=is_sealed)


async def refuse_command(
    context: Context,
    open: Mapping[bytes, OpenNegotiation],
    record: Incoming,
    envelope: Envelope | None,
    refuse: Refuse,
) -> None:
    """Tells the ticket's holder, with the negotiation's metadata; else the agent that is named."""
    envelope, outbox = envelope or _UNREAD, context.outbox
    negotiation, told = _negotiation(record, envelope), False
    agent, metadata, trace = envelope.data.get("agent"), {}, envelope.traceparent
    held, ticket = open.get((negotiation or "").encode()), envelope.data.get("ticket")
    if held and isinstance(ticket, str) and (seat := held.holder_of(ticket)):
        agent, metadata = held.record.players()[seat], held.record.metadata
        trace = held.record.traceparent or trace
    if negotiation and isinstance(agent, str) and is_player_name(agent):
        await context.look_up([inbox := context.topics.inbox(agent)])
        if inbox in outbox.limits:
            refusal = Refusal(
                negotiation=negotiation,
                metadata=metadata,
                command=envelope.id,
                code=refuse.code,
                cause=refuse.cause,
            )
            id, value = f"refusal-{record.partition}-{record.offset}", encode(refusal.model_dump())
            event = outbox.for_agent(agent, negotiation.encode(), "refusal", id, value, trace)
            if told := outbox.fits(event):
                outbox.send([event])
    _note(context, record, negotiation, refuse, told=told)


def _note(
    context: Context,
    record: Incoming,
    negotiation: str | None,
    refuse: Refuse,
    *,
    told: bool,
    sealed: bool = False,
) -> None:
    if refuse.unreadable or not told:
        context.outbox.dead_letter(record, refuse.cause, with_value=not sealed)
    context.outbox.note("refused", negotiation, code=refuse.code)


def _negotiation(record: Incoming, envelope: Envelope) -> str | None:
    """The id that the record names, or else its key, if that is an id at all."""
    named = envelope.data.get("negotiation")
    try:
        return check_negotiation_id(
            named if isinstance(named, str) else (record.key or b"").decode()
        )
    except ValueError:
        return None


def _metadata(envelope: Envelope) -> dict[str, str]:
    given = envelope.data.get("metadata")
    if not isinstance(given, dict) or len(given) > MAX_METADATA_ENTRIES:
        return {}
    try:
        return _METADATA.validate_python(given)
    except ValidationError:
        return {}
