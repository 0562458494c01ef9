"""The bus as an AsyncAPI 3 document, seen from comity's services."""

from inspect import cleandoc
from typing import Any, Literal, NamedTuple

from comity_contracts.commands import OPENERS_COMMANDS, TICKETED_COMMANDS
from comity_contracts.events import INBOX_EVENTS
from comity_contracts.messages import MESSAGES, shared_schemas
from comity_contracts.versions import WIRE_VERSION


class Channel(NamedTuple):
    topic: str
    action: Literal["send", "receive"]
    types: tuple[str, ...]
    description: str


CHANNELS = {
    "layout": Channel("layout", "send", ("layout",), "Its first record fixes the partitions."),
    "openings": Channel(
        "openings", "receive", ("open", *OPENERS_COMMANDS), "From openers to the coordinator."
    ),
    "receipts": Channel(
        "receipts", "send", ("receipt",), "The answer to each command of an opener."
    ),
    "proposals": Channel(
        "proposals",
        "receive",
        (*TICKETED_COMMANDS, "remind", "tick"),
        "From agents to the coordinator. It holds sealed playbooks.",
    ),
    "inbox": Channel(
        "inbox.{agent}",
        "send",
        (*INBOX_EVENTS,),
        "For one agent's eyes alone. The topic inbox._guests is no agent's: gateways alone read "
        "it, and its records are short forms of these, with the guest's name as `agent`.",
    ),
    "resolutions": Channel(
        "resolutions",
        "send",
        ("handover",),
        "From the coordinator to the resolver. It holds sealed playbooks.",
    ),
    "handbacks": Channel(
        "handbacks", "send", ("handback",), "From the resolver back to the coordinator."
    ),
    "agreements": Channel(
        "agreements", "send", ("agreement",), "One public event for each negotiation. Kept forever."
    ),
    "journal": Channel(
        "journal",
        "send",
        ("entry",),
        "Every accepted command and decision. Kept forever. It holds sealed playbooks.",
    ),
    "deadLetters": Channel(
        "dead-letters",
        "send",
        ("dead_letter",),
        "What could not be read or delivered. It may hold sealed playbooks.",
    ),
}

_PARAMETERS = {
    "namespace": {"description": "The prefix of every topic.", "default": "comity"},
    "agent": {"description": "The agent's name."},
}
_TRACEPARENT = {"type": "string", "pattern": "^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$"}
_KEY = {"type": "string", "description": "The negotiation's id as UTF-8, partitioned by murmur2."}


def asyncapi_document() -> dict[str, Any]:
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "comity",
            "version": str(WIRE_VERSION),
            "description": (
                "Negotiations on Apache Kafka. Records are CloudEvents 1.0 in binary mode; "
                "commands may also come in structured mode. Read with "
                "isolation.level=read_committed."
            ),
            "license": {"name": "Apache-2.0"},
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "localhost:9092", "protocol": "kafka"}},
        "channels": {name: _channel(channel) for name, channel in CHANNELS.items()},
        "operations": {
            channel.action + name[0].upper() + name[1:]: _operation(name, channel)
            for name, channel in CHANNELS.items()
        },
        "components": {
            "messages": {type: _message(type) for type in MESSAGES},
            "schemas": shared_schemas("#/components/schemas/{model}"),
        },
    }


def _channel(channel: Channel) -> dict[str, Any]:
    address = f"{{namespace}}.{channel.topic}"
    return {
        "address": address,
        "description": channel.description,
        "parameters": {k: v for k, v in _PARAMETERS.items() if f"{{{k}}}" in address},
        "messages": {type: {"$ref": f"#/components/messages/{type}"} for type in channel.types},
    }


def _operation(name: str, channel: Channel) -> dict[str, Any]:
    return {
        "action": channel.action,
        "channel": {"$ref": f"#/channels/{name}"},
        "messages": [{"$ref": f"#/channels/{name}/messages/{type}"} for type in channel.types],
    }


def _message(type: str) -> dict[str, Any]:
    model = MESSAGES[type]
    message = {
        "name": f"comity.{type}",
        "summary": cleandoc(model.__doc__ or "").splitlines()[0],
        "headers": _headers(type),
        "payload": {"$ref": f"#/components/schemas/{model.__name__}"},
    }
    if "negotiation" not in model.model_fields:
        return message
    return message | {
        "correlationId": {"location": "$message.payload#/negotiation"},
        "bindings": {"kafka": {"key": _KEY, "bindingVersion": "0.5.0"}},
    }


def _headers(type: str) -> dict[str, Any]:
    return {
        "type": "object",
        "required": ["ce_specversion", "ce_id", "ce_source", "ce_type"],
        "properties": {
            "ce_specversion": {"type": "string", "const": "1.0"},
            "ce_id": {"type": "string", "minLength": 1},
            "ce_source": {"type": "string", "minLength": 1},
            "ce_type": {"type": "string", "const": f"comity.{type}"},
            "content-type": {"type": "string", "const": "application/json"},
            "ce_traceparent": _TRACEPARENT,
            "traceparent": _TRACEPARENT,
        },
    }
