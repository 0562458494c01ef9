"""Exact decimals, read as people type them and written in one way only."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from comity_contracts.limits import MAX_DIGITS

_DECIMAL = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,6})?"
_is_decimal = re.compile(_DECIMAL).fullmatch
_has_one_comma = re.compile(r"[+-]?[0-9]+,[0-9]+").fullmatch
_may_be_thousands = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}").fullmatch
_point_may_be_thousands = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}").fullmatch
_TOO_LONG = f"has more than {MAX_DIGITS} digits before or after the decimal point"


@lru_cache(maxsize=8192)
def exact_number(text: str) -> Decimal:
    """The number that a text spells. A `ValueError` gives the cause and never quotes the text."""
    if len(text) > 4 * MAX_DIGITS:
        raise ValueError(_TOO_LONG)
    text = text.strip().replace("−", "-")
    if _may_be_thousands(text):
        raise ValueError(
            "is ambiguous: its comma could mark thousands or decimals; write 1500 or 1.5, not 1,500"
        )
    if _has_one_comma(text):
        text = text.replace(",", ".")
    if not _is_decimal(text):
        raise ValueError("is not a number; write it like 1250.5, with no unit or separators")
    number = Decimal(text)
    exponent = number.as_tuple().exponent
    assert isinstance(exponent, int)
    if number.adjusted() >= MAX_DIGITS or exponent < -MAX_DIGITS:
        raise ValueError(_TOO_LONG)
    return number


@lru_cache(maxsize=8192)
def number_text(number: Decimal) -> str:
    """No exponent and no trailing zeros, so that equal numbers are spelled alike."""
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def as_thousands(text: str) -> Decimal | None:
    """What a text such as 3.500 means where a point groups thousands."""
    if "." not in text or not _point_may_be_thousands(text := text.strip().replace("−", "-")):
        return None
    return Decimal(text.replace(".", ""))


def ambiguous_point(text: str = "1.500") -> str:
    """Why such a text is refused, with a way to write each of its readings."""
    small = number_text(exact_number(text))
    ways = f"{as_thousands(text)} or {small}{'0' if as_thousands(small) else ''}"
    return f"is ambiguous: its point could mark thousands or decimals; write it like {ways}"


class Exact:
    """Marks a field as an exact number within bounds. A float counts as the decimal it prints as.

    Decimals travel as strings, which no JSON reader rounds. A field that is often `in_thousands`
    refuses 3.600, but not 3.125, which is how comity itself writes that number.
    """

    def __init__(
        self,
        least: int | None = None,
        most: int | None = None,
        *,
        positive: bool = False,
        whole: bool = False,
        in_thousands: bool = False,
    ) -> None:
        self.least, self.most, self.positive, self.whole = least, most, positive, whole
        self.in_thousands = in_thousands

    def _check(self, text: str) -> Decimal | int:
        number = exact_number(text)
        if self.in_thousands and as_thousands(text) and text != number_text(number):
            raise ValueError(ambiguous_point(text))
        if self.whole and number != int(number):
            raise ValueError("is not a whole number")
        if self.positive and number <= 0:
            raise ValueError("must be above 0")
        if self.least is not None and number < self.least:
            raise ValueError(f"must be at least {self.least}")
        if self.most is not None and number > self.most:
            raise ValueError(f"must be at most {self.most:,}")
        return int(number) if self.whole else number

    def __get_pydantic_core_schema__(
        self, source: type, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        as_text = core_schema.custom_error_schema(
            core_schema.str_schema(coerce_numbers_to_str=True),
            "number_type",
            custom_error_message="is not a number",
            # Otherwise `model_dump()` expects text, and warns with each number, sealed or not.
            serialization=core_schema.simple_ser_schema("any"),
        )
        return core_schema.no_info_after_validator_function(
            lru_cache(maxsize=4096)(self._check),
            as_text,
            serialization=core_schema.simple_ser_schema("int")
            if self.whole
            else core_schema.plain_serializer_function_ser_schema(number_text, when_used="json"),
        )

    def __get_pydantic_json_schema__(
        self, schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        bounds = {
            "minimum": self.least,
            "maximum": self.most,
            "exclusiveMinimum": 0 if self.positive else None,
        }
        number = {name: bound for name, bound in bounds.items() if bound is not None}
        if self.whole:
            return {"type": "integer", **number}
        return {
            "anyOf": [{"type": "number", **number}, {"type": "string", "pattern": f"^{_DECIMAL}$"}]
        }
