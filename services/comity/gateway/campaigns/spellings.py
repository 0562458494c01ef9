"""Numbers and dates as people and spreadsheets spell them. What could mean two things is refused.

Each function raises a `ValueError` whose text goes after the cell's.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache

from comity.gateway.campaigns.cells import Cell
from comity_contracts.dates import exact_date
from comity_contracts.numbers import ambiguous_point, as_thousands, exact_number

_CURRENCIES = {"€": "eur", "£": "gbp|pound", "$": "usd|cad|aud|nzd|dollar", "¥": "jpy|cny|yen"}
_amount = re.compile(r"([+−-]?)([^\d.,+−-]*)(.*\d\.?)(\D*)").fullmatch
_grouped = re.compile(r"([+−-]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?").fullmatch
_LONGEST = 100
_DATE_ORDERS = "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"
_has_short_year = re.compile(r"\d\d? \w+ \d\d").fullmatch
_MIDNIGHT = re.compile(r"[ T]00?:00(:00)?$")


def number_in(cell: Cell, unit: str | None, *, has_thousandths: bool = False) -> Decimal:
    """`3.125` is taken only where the column `has_thousandths`."""
    if cell.kind == "number" or not (parts := len(cell.text) < _LONGEST and _amount(cell.text)):
        return exact_number(cell.text)
    sign, before, digits, after = parts.groups()
    for mark in filter(None, (before.strip(), after.strip())):
        _require_unit(mark, unit)
    text, grouped = sign + digits, _grouped(digits)
    # One point or comma alone could also mark decimals.
    if grouped and (grouped[3] or grouped[2] not in ".," or digits.count(grouped[2]) > 1):
        decimals = (grouped[3] or "").replace(",", ".")
        return exact_number(sign + grouped[1].replace(grouped[2], "") + decimals)
    if cell.kind == "text" and as_thousands(text) and not has_thousandths:
        raise ValueError(ambiguous_point(text))
    return exact_number(text)


def _require_unit(mark: str, unit: str | None) -> None:
    known = (unit or "").casefold()
    if mark == "%":
        if not re.search("%|per ?cent", known):
            raise ValueError("is a percentage, and this column's unit is not %; write the number")
    elif mark in _CURRENCIES:
        if known and mark not in known and not re.search(_CURRENCIES[mark], known):
            raise ValueError("is in a currency that is not the clause's unit")
    elif mark.casefold() not in (known, *known.split()[:1]):
        raise ValueError("is not a number; write it like 1250.5")


@lru_cache(maxsize=4096)
def date_in(text: str) -> date:
    readings = set()
    words = " ".join(re.findall(r"[^\s,./-]+", _MIDNIGHT.sub("", text[:_LONGEST])))
    for order in _DATE_ORDERS:
        with suppress(ValueError):
            readings.add(datetime.strptime(words, order).date())
    if len(readings) > 1:
        ways = " or ".join(map(str, sorted(readings)))
        raise ValueError(f"is ambiguous: the day or the month could come first; write {ways}")
    if not readings and _has_short_year(words):
        raise ValueError("has no year of four digits; write it like 2027-04-01")
    return readings.pop() if readings else exact_date(text)
