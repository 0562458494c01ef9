"""The published contracts. `python -m comity_contracts.schemas [DIR]` writes them again."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from comity_contracts.asyncapi import asyncapi_document
from comity_contracts.deal import Deal
from comity_contracts.messages import MESSAGES, message_schema
from comity_contracts.playbook import Playbook, ScenarioFile

FILES: dict[str, type[BaseModel]] = {"deal": Deal, "playbook": Playbook, "scenario": ScenarioFile}


class _AsEditorsRead(GenerateJsonSchema):
    """An editor takes `30` for a number and `true` for a boolean, where comity takes text."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def file_schema(model: type[BaseModel]) -> JsonSchemaValue:
    schema = model.model_json_schema(schema_generator=_AsEditorsRead)
    schema["properties"]["$schema"] = {"type": "string", "description": "Where this schema is."}
    return {"$schema": _AsEditorsRead.schema_dialect, **schema}


def file_schemas() -> dict[str, str]:
    """By file name, the text of the schemas for the files that people write."""
    return {f"{name}.schema.json": _text(file_schema(model)) for name, model in FILES.items()}


def published() -> dict[str, str]:
    """By its path under contracts/, every generated file."""
    files = {f"schemas/{name}": text for name, text in file_schemas().items()}
    for type in MESSAGES:
        files[f"schemas/messages/{type}.schema.json"] = _text(message_schema(type))
    return files | {"asyncapi.json": _text(asyncapi_document())}


def _text(schema: JsonSchemaValue) -> str:
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1]
    for file_name, text in published().items():
        (folder / file_name).parent.mkdir(parents=True, exist_ok=True)
        (folder / file_name).write_text(text, encoding="utf-8", newline="\n")
