"""Kafka's IncrementalAlterConfigs request, which aiokafka lacks.

The older request that it has would reset every setting that it does not name.
"""

from collections.abc import Mapping
from typing import Any

from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.protocol.admin import AlterConfigsResponse_v0
from aiokafka.protocol.api import Request, RequestStruct
from aiokafka.protocol.types import Array, Boolean, Int8, Schema, String

_API_KEY = 44
_SET = 0
_TEXT = String("utf-8")


class _Version0(RequestStruct):  # type: ignore[misc]
    API_KEY = _API_KEY
    API_VERSION = 0
    RESPONSE_TYPE = AlterConfigsResponse_v0  # the two answers are laid out alike
    SCHEMA = Schema(
        (
            "resources",
            Array(
                ("resource_type", Int8),
                ("resource_name", _TEXT),
                ("configs", Array(("name", _TEXT), ("operation", Int8), ("value", _TEXT))),
            ),
        ),
        ("validate_only", Boolean),
    )


class SetConfigRequest(Request[_Version0]):  # type: ignore[misc]
    """Gives one setting a value for each of the topics."""

    API_KEY = _API_KEY

    def __init__(self, key: str, values: Mapping[str, str]) -> None:
        self._resources = [
            (ConfigResourceType.TOPIC, topic, [(key, _SET, value)])
            for topic, value in values.items()
        ]

    def build(self, request_struct_class: type[_Version0]) -> Any:
        return request_struct_class(self._resources, False)
