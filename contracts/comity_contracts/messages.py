"""Every message on the bus, and its JSON Schema, in words that draft 7 and 2020-12 read alike."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from comity_contracts import events
from comity_contracts.commands import (
    OPENERS_COMMANDS,
    TICKETED_COMMANDS,
    Open,
    Propose,
    Remind,
    Tick,
)
from comity_contracts.journal import Entry
from comity_contracts.limits import MAX_FILE_BYTES
from comity_contracts.playbook import Playbook, Position

MESSAGES: dict[str, type[BaseModel]] = {
    "layout": events.Layout,
    "open": Open,
    **OPENERS_COMMANDS,
    "receipt": events.Receipt,
    **TICKETED_COMMANDS,
    "remind": Remind,
    "tick": Tick,
    **events.INBOX_EVENTS,
    "handover": events.Handover,
    "handback": events.Handback,
    "agreement": events.Agreement,
    "entry": Entry,
    "dead_letter": events.DeadLetter,
}
"""By CloudEvents type, without its `comity.`."""

_ANY_TEXT = {"maxLength": MAX_FILE_BYTES}
_NOISE = ("maxLength", MAX_FILE_BYTES), ("propertyNames", _ANY_TEXT)
_POINTS = {
    Position: ("prefer", "min", "max", "acceptable"),
    Playbook: ("positions",),
    Propose: ("offers",),
}


class _AsItTravels(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        return {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """AsyncAPI's own `discriminator` must name schemas. The constant tags say as much."""
        return {"oneOf": super().tagged_union_schema(schema)["oneOf"]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        """A tag has a default in Python alone, and a command's points may be bare numbers."""
        model = super().model_schema(schema)
        fields = model["properties"]
        tags = [name for name, field in fields.items() if "const" in field]
        for tag in tags:
            del fields[tag]["default"]
        if tags:
            model["required"] = [*tags, *model.get("required", ())]
        for kind, names in _POINTS.items():
            if issubclass(schema["cls"], kind):
                fields |= {name: _or_number(fields[name]) for name in names}
        return model


def _or_number(part: Any) -> Any:
    """A schema registry's serializer refuses whatever the schema does not allow."""
    if isinstance(part, list):
        return [_or_number(each) for each in part]
    if not isinstance(part, dict):
        return part
    if part.get("type") == "string":
        return part | {"type": ["string", "number"]}
    return {key: _or_number(value) for key, value in part.items()}


def simplified(part: Any) -> Any:
    """Without the bound that all text has, and without `prefixItems`, which draft 7 lacks."""
    if isinstance(part, list):
        return [simplified(each) for each in part]
    if not isinstance(part, dict):
        return part
    plain = {key: simplified(value) for key, value in part.items() if (key, value) not in _NOISE}
    if pair := plain.pop("prefixItems", None):
        plain["items"] = pair[0] if pair[0] == pair[1] else {"anyOf": pair}
    return plain


def message_schema(type: str) -> JsonSchemaValue:
    """One that stands alone."""
    schema = MESSAGES[type].model_json_schema(schema_generator=_AsItTravels)
    return {"$schema": _AsItTravels.schema_dialect, **simplified(schema)}


def shared_schemas(ref_template: str) -> dict[str, JsonSchemaValue]:
    """By model name, the schemas of all messages and their parts, which refer to each other."""
    _, schema = models_json_schema(
        [(model, "validation") for model in MESSAGES.values()],
        ref_template=ref_template,
        schema_generator=_AsItTravels,
    )
    return dict(simplified(schema["$defs"]))
