"""Dates, which are written as 2027-04-01 and count days."""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from comity_contracts.numbers import Exact, number_text

DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
LAST_DAY = date.max.toordinal()

_is_date = re.compile(DATE).fullmatch
_is_like_a_date = re.compile(
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{4}-[0-9].*"
    r"|[0-9]{1,2}\.?[ -][^\W\d]{3,9}[.,]?[ -][0-9]{2,4}|[^\W\d]{3,9}\.? [0-9]{1,2},? [0-9]{4}"
).fullmatch


def exact_date(text: str) -> date:
    """The date that a text spells. A `ValueError` gives the cause and never quotes the text."""
    if not _is_date(text := text.strip()):
        raise ValueError("is not a date; write the year, month and day, like 2027-04-01")
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError("is not a day of the calendar") from None


def date_text(day: int) -> str:
    return date.fromordinal(day).isoformat()


def date_as_text(value: object) -> object:
    """Lets a program give a `date` wherever a file spells one."""
    if not isinstance(value, date):
        return value
    is_midnight = isinstance(value, datetime) and value.time() == time()
    return value.isoformat()[:10] if is_midnight else value.isoformat()


class ExactOrDate(Exact):
    """Marks a field as an exact number or a date."""

    def _check(self, text: str) -> Any:
        return exact_date(text) if _is_like_a_date(text.strip()) else super()._check(text)

    def __get_pydantic_core_schema__(
        self, source: type, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        return core_schema.no_info_before_validator_function(
            date_as_text,
            super().__get_pydantic_core_schema__(source, handler),
            serialization=core_schema.plain_serializer_function_ser_schema(_text, when_used="json"),
        )

    def __get_pydantic_json_schema__(
        self, schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        numbers = super().__get_pydantic_json_schema__(schema, handler)["anyOf"]
        return {"anyOf": [*numbers, {"type": "string", "pattern": f"^{DATE}$"}]}


def _text(value: Decimal | date) -> str:
    return value.isoformat() if isinstance(value, date) else number_text(value)
