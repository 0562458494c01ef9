"""The parts of the OpenAPI document that FastAPI cannot see: bodies, events and problems."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from comity.gateway.core.shapes import (
    Acceptance,
    Bookmark,
    Countering,
    Declining,
    DraftAnswer,
    Extending,
    Guest,
    Joining,
    Opening,
    PartyEvent,
    Proposal,
)
from comity.gateway.http.problems import MEDIA_TYPE, ProblemDocument
from comity_contracts.journal import Entry
from comity_contracts.messages import simplified

_SCHEMAS = "#/components/schemas/"
_BODIES = (
    *(Opening, Joining, Proposal, Declining, DraftAnswer, Acceptance, Countering),
    *(Extending, Guest, Bookmark),
)
_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": f"{_SCHEMAS}ProblemDocument"}}}

Responses = dict[int | str, dict[str, Any]]

PROBLEMS: Responses = {
    "4XX": {"description": "The request changed nothing.", "content": _PROBLEM},
    "5XX": {"description": "The request is safe to send again.", "content": _PROBLEM},
}
_EVENT_DATA = {
    "anyOf": [
        {"$ref": f"{_SCHEMAS}PartyEvent"},
        {"$ref": f"{_SCHEMAS}JournalEntry"},
        {"title": "Ready", "type": "object", "additionalProperties": False},
    ]
}
EVENTS: Responses = {
    200: {
        "description": "Server-sent events. The schema is that of each event's data.",
        "content": {"text/event-stream": {"schema": _EVENT_DATA}},
    }
}


class _WithoutDefaults(GenerateJsonSchema):
    """Generators of clients take a field that has a `default` for one that is always there."""

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return _without_default(super().default_schema(schema))


def _without_default(field: JsonSchemaValue) -> JsonSchemaValue:
    if (default := field.pop("default", None)) is not None:
        field["x-default"] = default
    return field


class _AsBodiesAreRead(_WithoutDefaults):
    """A body may give a number where a model has text, as in `"prefer": 84`."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number"]}


def takes(model: type[BaseModel], *, optional: bool = False) -> dict[str, Any]:
    schema = {"$ref": f"{_SCHEMAS}{model.__name__}Input"}
    content = {"application/json": {"schema": schema}}
    return {"requestBody": {"required": not optional, "content": content}}


def gives_file(media_type: str) -> Responses:
    return {200: {"description": "A file to save.", "content": {media_type: {}}}}


def complete_openapi(app: FastAPI) -> dict[str, Any]:
    document = app.openapi()
    schemas = document["components"]["schemas"]
    for schema in schemas.values():  # a response leaves out some fields that have their default
        for field in schema.get("properties", {}).values():
            _without_default(field)
    _, inputs = models_json_schema(
        [(model, "validation") for model in _BODIES],
        ref_template=f"{_SCHEMAS}{{model}}Input",
        schema_generator=_AsBodiesAreRead,
    )
    _, outputs = models_json_schema(
        [(model, "serialization") for model in (ProblemDocument, PartyEvent)],
        ref_template=f"{_SCHEMAS}{{model}}",
        schema_generator=_WithoutDefaults,
    )
    _, journal = models_json_schema(
        [(Entry, "validation")],
        ref_template=f"{_SCHEMAS}Journal{{model}}",
        schema_generator=_WithoutDefaults,
    )
    schemas |= {f"Journal{name}": schema for name, schema in journal["$defs"].items()}
    schemas |= {f"{name}Input": schema for name, schema in inputs["$defs"].items()}
    schemas |= outputs["$defs"] | schemas
    # Clients such as openapi-fetch read a tuple as a list, and could then not send it back.
    document["components"]["schemas"] = simplified(schemas)
    return document
